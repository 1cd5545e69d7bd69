//! Which of a snapshot's files each glob covers.

use std::collections::HashMap;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use indexmap::IndexSet;

use super::states::{Stretch, stretches};
use crate::config::{Form, Glob, Place};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::sys::git::Snapshot;

/// In a folder with so many files, a search for the words of all globs is cheaper than one glob's.
const LARGE: usize = 256;

pub struct Matches<'a> {
    snapshot: &'a Snapshot,
    lanes: &'a [Lane],
    known: HashMap<String, Arc<(Glob, Vec<Stretch>)>>,
    /// For each word of the lanes' globs, the entries that have it in their path.
    words: Option<HashMap<&'a str, Vec<u32>>>,
}

impl<'a> Matches<'a> {
    pub fn new(snapshot: &'a Snapshot, lanes: &'a [Lane]) -> Self {
        Self {
            snapshot,
            lanes,
            known: HashMap::new(),
            words: None,
        }
    }

    pub fn of(&mut self, pattern: &str, place: &Place) -> Result<Arc<(Glob, Vec<Stretch>)>> {
        if let Some(known) = self.known.get(pattern) {
            return Ok(known.clone());
        }
        let glob = place.child(pattern).accepts(Glob::new(pattern))?;
        let found = self.find(pattern, &glob);
        let found = Arc::new((glob, found));
        self.known.insert(pattern.into(), found.clone());
        Ok(found)
    }

    fn find(&mut self, pattern: &str, glob: &Glob) -> Vec<Stretch> {
        let snapshot = self.snapshot;
        let range = self.snapshot.range(glob.prefix());
        let covers = |at: &usize| glob.covers(&snapshot.entries[*at].path);
        if self.words.is_none() && range.len() >= LARGE && !glob.is_plain() {
            self.words = Some(self.index().unwrap_or_default());
        }
        let lists = Glob::words(pattern).filter_map(|word| self.words.as_ref()?.get(word));
        match lists.min_by_key(|list| list.len()) {
            Some(rarest) if rarest.len() < range.len() => {
                let candidates = rarest.iter().map(|at| *at as usize);
                stretches(candidates.filter(|at| range.contains(at)).filter(covers))
            }
            _ => stretches(range.filter(covers)),
        }
    }

    fn index(&self) -> Option<HashMap<&'a str, Vec<u32>>> {
        let patterns = self.lanes.iter().flat_map(|lane| {
            let ignored = lane.settings.ignore.iter().map(|ignored| match ignored {
                Form::Short(pattern) => pattern,
                Form::Long(part) => &part.file,
            });
            lane.settings.watch.iter().chain(ignored)
        });
        let words = IndexSet::<_>::from_iter(patterns.flat_map(|pattern| Glob::words(pattern)));
        // A path is too short for a prefilter to pay.
        let searcher = AhoCorasick::builder().prefilter(false).build(&words).ok()?;
        let mut lists = vec![Vec::new(); words.len()];
        let mut path = String::from("/");
        for (at, entry) in self.snapshot.entries.iter().enumerate() {
            let at = u32::try_from(at).ok()?;
            path.truncate(1);
            path.push_str(&entry.path);
            for found in searcher.find_overlapping_iter(&path) {
                let list = &mut lists[found.pattern().as_usize()];
                list.extend((list.last() != Some(&at)).then_some(at));
            }
        }
        Some(words.into_iter().zip(lists).collect())
    }
}
