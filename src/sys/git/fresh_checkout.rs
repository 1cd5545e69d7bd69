//! Finds what has become of some files in a private checkout since git wrote them.

use std::collections::BTreeMap;
use std::path::Path;

use super::entry::GitEntry;
use super::snapshot::Snapshot;
use super::stat_snapshot::StatSnapshot;
use super::watched_paths::WatchedPaths;
use super::work_tree::files_as_if_added;
use crate::support::error::Result;

pub struct FreshCheckout<'a> {
    commit: &'a Snapshot,
    paths: WatchedPaths,
    stats: StatSnapshot,
}

impl<'a> FreshCheckout<'a> {
    /// Takes note of these entries of `commit`, which has just been checked out in `folder`.
    pub fn new(commit: &'a Snapshot, entries: &[&GitEntry], folder: &Path) -> Result<Self> {
        let paths = WatchedPaths::new(&commit.checked_out_in(folder), entries)?;
        Ok(Self {
            commit,
            stats: paths.stat_all(),
            paths,
        })
    }

    /// Returns the paths of the entries that are no longer the commit's, and the commit with those
    /// changes made.
    pub fn changes(&self) -> Result<(Vec<String>, Snapshot)> {
        // A gate may have removed the checkout's own `.git`, or have put commands into its config.
        let repo = self.commit.repo.with_work_tree(&self.paths.root)?;
        let touched = self
            .paths
            .touched_files(&self.stats, &self.paths.stat_all());
        let old_files: Vec<_> = touched.iter().map(|file| file.to_entry()).collect();
        let old_files: Vec<_> = old_files.iter().collect();
        let new_files = files_as_if_added(&repo, &old_files, self.commit.attribute_files())?;

        let mut changed = BTreeMap::new();
        for ((file, old), new) in touched.iter().zip(old_files).zip(new_files) {
            if new.as_ref().map(GitEntry::identity) != Some(old.identity()) {
                changed.insert(file.entry_path.clone(), new);
            }
        }
        let mut entries = Vec::new();
        for entry in &self.commit.entries {
            match changed.get(&entry.path) {
                None => entries.push(entry.clone()),
                // A submodule with a changed file is no longer there as the commit has it.
                Some(_) if entry.is_submodule() => {}
                Some(new) => entries.extend(new.clone()),
            }
        }
        let now = Snapshot::from_entries(&repo, &self.commit.commit, entries);
        Ok((changed.into_keys().collect(), now))
    }
}
