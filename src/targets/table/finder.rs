//! Finds a table's rows or columns by the text that a reader sees.
//!
//! An *aside* is a footnote's star, or a trailing remark such as `(as of v2.3)`.

use std::collections::{HashMap, HashSet};

use crate::regions::visible::{fold_case, without_aside};

/// An index of rows or of columns. A row's key is its text in each key column, and a column's key
/// is its title alone. Every text in a key has been through [`fold_case`].
#[derive(Default)]
pub struct TextFinder {
    /// The positions of the items that have each key.
    exact: HashMap<Vec<String>, Vec<usize>>,
    /// The position and key of each item that may be found without its asides, by [`key_stem`].
    by_stem: HashMap<Vec<String>, Vec<(usize, Vec<String>)>>,
}

impl TextFinder {
    /// `present` gives each item's visible texts, and `wanted` gives all the keys that will be
    /// looked up. An item that one of those keys names exactly cannot be found by another.
    pub fn new<'p, 'w>(
        present: impl Iterator<Item = Vec<&'p String>>,
        wanted: impl Iterator<Item = &'w [String]>,
    ) -> Self {
        let wanted: HashSet<_> = wanted.collect();
        let mut finder = Self::default();
        for (position, texts) in present.enumerate() {
            let key: Vec<_> = texts.iter().map(|text| fold_case(text)).collect();
            finder.exact.entry(key.clone()).or_default().push(position);
            if !wanted.contains(key.as_slice()) {
                finder
                    .by_stem
                    .entry(key_stem(&key))
                    .or_default()
                    .push((position, key));
            }
        }
        finder
    }

    /// Makes a newly added row or column known.
    pub fn insert(&mut self, key: Vec<String>, position: usize) {
        self.exact.insert(key, vec![position]);
    }

    /// Returns the positions of the items with exactly this key, or else of those that have it once
    /// their asides are removed.
    pub fn find(&self, wanted: &[String]) -> Vec<usize> {
        if let Some(positions) = self.exact.get(wanted) {
            return positions.clone();
        }
        let Some(candidates) = self.by_stem.get(&key_stem(wanted)) else {
            return Vec::new();
        };
        candidates
            .iter()
            .filter(|(_, key)| fits_without_asides(key, wanted))
            .map(|(position, _)| *position)
            .collect()
    }
}

fn fits_without_asides(key: &[String], wanted: &[String]) -> bool {
    key.iter()
        .zip(wanted)
        .all(|(text, wanted)| text == wanted || without_aside(text) == wanted)
}

/// Cuts each text before its first aside, so that keys which differ only in asides come out equal.
fn key_stem(key: &[String]) -> Vec<String> {
    key.iter()
        .map(|text| {
            let before_bracket = text.split(" (").next().unwrap_or(text);
            without_aside(before_bracket).to_owned()
        })
        .collect()
}
