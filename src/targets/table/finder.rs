//! Finds a table's rows or columns by the text that a reader sees.
//!
//! A cell may decorate its name with a logo, an emoji, a footnote or a trailing remark such as
//! `(as of v2.3)`. It is found without them, unless another cell has exactly the wanted text.

use std::collections::{HashMap, HashSet};

use crate::regions::cell_name::without_signs;
use crate::regions::visible::{VisibleRow, fold_case, without_aside};

/// The ways in which one cell can be named, each having been through [`fold_case`].
#[derive(Clone)]
pub struct CellSpellings {
    whole: String,
    /// The text without its pictures and its small print.
    name: String,
}

impl CellSpellings {
    pub fn new(row: &VisibleRow, column: usize) -> Self {
        let name = fold_case(&row.names[column]);
        let mut whole = fold_case(&row.cells[column]);
        // Otherwise `1.2<sup>1</sup>` would be taken for 1.21.
        if name.ends_with(|c: char| c.is_ascii_digit())
            && let Some(note) = whole.strip_prefix(&name)
            && note.starts_with(|c: char| c.is_ascii_digit())
        {
            whole = format!("{name} {note}");
        }
        Self { whole, name }
    }

    fn fits(&self, wanted: &str) -> bool {
        [&self.whole, &self.name].into_iter().any(|text| {
            let without_signs_and_aside = without_signs(without_aside(without_signs(text)));
            [
                text,
                without_aside(text),
                without_signs(text),
                without_signs_and_aside,
            ]
            .contains(&wanted)
        })
    }
}

/// An index of rows or of columns. A row's key is its text in each key column, and a column's key
/// is its title alone.
#[derive(Default)]
pub struct TextFinder {
    /// The positions of the items that have each key.
    exact: HashMap<Vec<String>, Vec<usize>>,
    /// The position and cells of each item that may be found without its decoration, by [`stems`].
    by_stems: HashMap<Vec<String>, Vec<(usize, Vec<CellSpellings>)>>,
}

impl TextFinder {
    /// `present` gives each item's cells, and `wanted` gives all the keys that will be looked up.
    /// An item that one of those keys names exactly cannot be found by another.
    pub fn new<'w>(
        present: impl Iterator<Item = Vec<CellSpellings>>,
        wanted: impl Iterator<Item = &'w [String]>,
    ) -> Self {
        let wanted: HashSet<_> = wanted.collect();
        let mut finder = Self::default();
        for (position, cells) in present.enumerate() {
            let key: Vec<_> = cells.iter().map(|cell| cell.whole.clone()).collect();
            if !wanted.contains(key.as_slice()) {
                let of_names = stems(cells.iter().map(|cell| &cell.name));
                for stems in HashSet::from([stems(key.iter()), of_names]) {
                    let items = finder.by_stems.entry(stems).or_default();
                    items.push((position, cells.clone()));
                }
            }
            finder.exact.entry(key).or_default().push(position);
        }
        finder
    }

    /// Makes a newly added row or column known.
    pub fn insert(&mut self, key: Vec<String>, position: usize) {
        self.exact.insert(key, vec![position]);
    }

    /// Returns the positions of the items with exactly this key, or else of those that have it once
    /// their decoration is removed.
    pub fn find(&self, wanted: &[String]) -> Vec<usize> {
        if let Some(positions) = self.exact.get(wanted) {
            return positions.clone();
        }
        let Some(candidates) = self.by_stems.get(&stems(wanted.iter())) else {
            return Vec::new();
        };
        candidates
            .iter()
            .filter(|(_, cells)| cells.iter().zip(wanted).all(|(cell, text)| cell.fits(text)))
            .map(|(position, _)| *position)
            .collect()
    }
}

/// Cuts each text down so far that those which differ only in decoration come out equal.
fn stems<'t>(texts: impl Iterator<Item = &'t String>) -> Vec<String> {
    texts
        .map(|text| {
            let before_bracket = text.split(" (").next().unwrap_or(text);
            without_signs(without_aside(before_bracket)).to_owned()
        })
        .collect()
}
