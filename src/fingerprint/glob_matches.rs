//! Finds the files of a snapshot that each glob covers.
//!
//! Trying every lane's `**/` glob on every file would take quadratic time. So the literal pieces of
//! all globs, their *words*, are searched for in one pass, and a glob is tried only on the files
//! that have its rarest word.

use std::collections::HashMap;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use indexmap::IndexSet;
use rangemap::RangeSet;

use super::inclusion::index_set;
use crate::config::{ConfigPlace, Glob, ShortOrLong};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::sys::git::Snapshot;

/// The word index is built once a glob would have to be tried on this many files.
const MIN_FILES_FOR_INDEX: usize = 256;

/// A compiled glob, and the files that it covers.
pub struct MatchedGlob {
    pub glob: Glob,
    pub files: RangeSet<usize>,
}

/// For each word, the files that have it in their path, in ascending order.
type WordIndex<'a> = HashMap<&'a str, Vec<u32>>;

/// Matches each pattern once, however many lanes use it.
pub struct GlobMatches<'a> {
    snapshot: &'a Snapshot,
    lanes: &'a [Lane],
    by_pattern: HashMap<String, Arc<MatchedGlob>>,
    word_index: Option<WordIndex<'a>>,
}

impl<'a> GlobMatches<'a> {
    pub fn new(snapshot: &'a Snapshot, lanes: &'a [Lane]) -> Self {
        Self {
            snapshot,
            lanes,
            by_pattern: HashMap::new(),
            word_index: None,
        }
    }

    /// `place` is where the config has the pattern, for the error if it is no valid glob.
    pub fn get(&mut self, pattern: &str, place: &ConfigPlace) -> Result<Arc<MatchedGlob>> {
        if let Some(matched) = self.by_pattern.get(pattern) {
            return Ok(matched.clone());
        }
        let glob = place.child(pattern).check(Glob::new(pattern))?;
        let mut files = self.candidates(pattern, &glob);
        files.retain(|index| glob.covers(&self.snapshot.entries[*index].path));
        let matched = Arc::new(MatchedGlob {
            glob,
            files: index_set(&files),
        });
        self.by_pattern.insert(pattern.to_owned(), matched.clone());
        Ok(matched)
    }

    /// Lists the files that the glob has to be tried on.
    fn candidates(&mut self, pattern: &str, glob: &Glob) -> Vec<usize> {
        let with_prefix = self.snapshot.range(glob.prefix());
        if self.word_index.is_none() && with_prefix.len() >= MIN_FILES_FOR_INDEX && !glob.is_plain()
        {
            self.word_index = Some(self.build_word_index().unwrap_or_default());
        }
        match self.files_with_rarest_word(pattern) {
            Some(files) if files.len() < with_prefix.len() => files
                .iter()
                .map(|index| *index as usize)
                .filter(|index| with_prefix.contains(index))
                .collect(),
            _ => with_prefix.collect(),
        }
    }

    fn files_with_rarest_word(&self, pattern: &str) -> Option<&Vec<u32>> {
        let word_index = self.word_index.as_ref()?;
        Glob::required_substrings(pattern)
            .filter_map(|word| word_index.get(word))
            .min_by_key(|files| files.len())
    }

    /// Returns `None` if there are too many words or files to index.
    fn build_word_index(&self) -> Option<WordIndex<'a>> {
        let words: IndexSet<_> = self
            .lanes
            .iter()
            .flat_map(patterns)
            .flat_map(Glob::required_substrings)
            .collect();
        // A path is too short for a prefilter to pay off.
        let searcher = AhoCorasick::builder().prefilter(false).build(&words).ok()?;
        let mut files_by_word = vec![Vec::new(); words.len()];
        // Words are looked for in the path with a `/` in front.
        let mut path = String::from("/");
        for (index, entry) in self.snapshot.entries.iter().enumerate() {
            let index = u32::try_from(index).ok()?;
            path.truncate(1);
            path.push_str(&entry.path);
            for found in searcher.find_overlapping_iter(&path) {
                let files = &mut files_by_word[found.pattern().as_usize()];
                if files.last() != Some(&index) {
                    files.push(index);
                }
            }
        }
        Some(words.into_iter().zip(files_by_word).collect())
    }
}

/// Lists the globs of a lane's `watch` and `ignore`.
fn patterns(lane: &Lane) -> impl Iterator<Item = &str> {
    let ignored = lane.settings.ignore.iter().map(|ignored| match ignored {
        ShortOrLong::Short(pattern) => pattern,
        ShortOrLong::Long(part) => &part.file,
    });
    lane.settings
        .watch
        .iter()
        .chain(ignored)
        .map(String::as_str)
}
