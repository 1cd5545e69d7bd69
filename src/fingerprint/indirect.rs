//! Finds the files that a lane watches only through a link, or as a submodule that a glob reaches
//! into. `v1` fingerprints miss these.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::cuts::Cut;
use super::glob_matches::GlobMatches;
use super::inclusion::Inclusions;
use super::reach::{Reached, reach};
use crate::config::{ConfigPlace, Glob, ShortOrLong};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::sys::git::{GitEntry, Links, Snapshot};

/// For each file, by its index in the snapshot, what `ignore` cuts out of it.
pub type FilesWithCuts = BTreeMap<usize, Vec<Cut>>;

/// Follows the links for each pattern once, however many lanes use it.
pub struct IndirectFiles<'a> {
    snapshot: &'a Snapshot,
    /// The snapshot's links are read when first needed.
    links: Option<Links<'a>>,
    by_pattern: HashMap<String, Arc<[Reached]>>,
}

impl<'a> IndirectFiles<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            links: None,
            by_pattern: HashMap::new(),
        }
    }

    /// Returns the files that the lane's `watch` reaches, other than those that it includes `directly`.
    pub fn watched_by(
        &mut self,
        lane: &Lane,
        directly: &Inclusions,
        globs: &mut GlobMatches,
        place: &ConfigPlace,
    ) -> Result<FilesWithCuts> {
        let entries = &self.snapshot.entries;
        let mut files = FilesWithCuts::new();
        for pattern in &lane.settings.watch {
            for Reached { index, alias, via } in self.reached_by(pattern, globs, place)?.iter() {
                // The links on the way count along with the file, unless the file is ignored.
                let mut new_files: Vec<_> = via.iter().copied().chain([*index]).collect();
                new_files.retain(|file| !directly.includes(*file));
                if new_files.is_empty() {
                    continue;
                }
                let is_ignored = cuts_in(&entries[*index], alias, lane, globs, place)?.is_none();
                if is_ignored {
                    continue;
                }
                for file in new_files {
                    if let Some(cuts) = cuts_in(&entries[file], alias, lane, globs, place)? {
                        // If two paths lead to one file, only what both ignore is cut.
                        let common = files.entry(file).or_insert_with(|| cuts.clone());
                        common.retain(|cut| cuts.contains(cut));
                    }
                }
            }
        }
        Ok(files)
    }

    /// Returns the submodules, and the files behind links, that a pattern reaches.
    pub fn reached_by(
        &mut self,
        pattern: &str,
        globs: &mut GlobMatches,
        place: &ConfigPlace,
    ) -> Result<Arc<[Reached]>> {
        if let Some(reached) = self.by_pattern.get(pattern) {
            return Ok(reached.clone());
        }
        let matched = globs.get(pattern, place)?;
        let links = match self.links.take() {
            Some(links) => links,
            None => Links::read(self.snapshot)?,
        };
        let reached: Arc<[Reached]> = reach(&matched.glob, self.snapshot, &links).into();
        self.links = Some(links);
        self.by_pattern.insert(pattern.to_owned(), reached.clone());
        Ok(reached)
    }
}

/// Returns what the lane's `ignore` cuts out of an entry, under its own path or under `alias`.
/// Returns `None` if the whole entry is ignored.
fn cuts_in(
    entry: &GitEntry,
    alias: &str,
    lane: &Lane,
    globs: &mut GlobMatches,
    place: &ConfigPlace,
) -> Result<Option<Vec<Cut>>> {
    let mut cuts = Vec::new();
    for ignored in &lane.settings.ignore {
        match ignored {
            ShortOrLong::Short(pattern) => {
                if covers_either_path(&globs.get(pattern, place)?.glob, entry, alias) {
                    return Ok(None);
                }
            }
            // A version in a file that is watched only through a link counts.
            ShortOrLong::Long(part) if part.version_of.is_some() => {}
            ShortOrLong::Long(part) => {
                if covers_either_path(&globs.get(&part.file, place)?.glob, entry, alias) {
                    cuts.push(Cut::Matches(part.matches.clone()));
                }
            }
        }
    }
    Ok(Some(cuts))
}

fn covers_either_path(glob: &Glob, entry: &GitEntry, alias: &str) -> bool {
    [alias, &entry.path]
        .into_iter()
        .any(|path| glob.covers(path) || (entry.is_submodule() && glob.covers_all_in(path)))
}
