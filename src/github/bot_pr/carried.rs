//! Sorts the changes on the bot's branch, which the next proposal carries over to the base's tree.

use std::collections::BTreeMap;

use super::branch::BotBranch;
use crate::evidence::record::Record;
use crate::fingerprint::Project;
use crate::support::error::Result;
use crate::sys::git::{Differences, GitEntry, Snapshot};
use crate::targets::FileEdits;

/// The branch's changes, divided by whether the base has changed the same file.
pub struct CarriedChanges<'a> {
    base: &'a Snapshot,
    /// The new entry of each path that only the branch has changed. `None` is a removal.
    pub clean: BTreeMap<String, Option<GitEntry>>,
    /// The branch's changes to paths that the base has changed in another way.
    pub contested: Differences,
}

impl<'a> CarriedChanges<'a> {
    pub fn new(branch: &BotBranch, base: &'a Project) -> Result<Self> {
        let mut carried = Self {
            base: &base.snapshot,
            clean: BTreeMap::new(),
            contested: Differences::new(),
        };
        let Some(tip) = &branch.tip else {
            return Ok(carried);
        };
        for (path, (old, new)) in tip.changes(&base.repo)? {
            let in_base = base.snapshot.get(&path);
            // Records are never merged. If both sides have changed one, the base's stands.
            if in_base == old.as_ref() {
                carried.clean.insert(path, new);
            } else if in_base != new.as_ref() && !Record::is_path(&path) {
                carried.contested.insert(path, (old, new));
            }
        }
        Ok(carried)
    }

    /// What is at `path` once the clean changes are applied to the base.
    pub fn entry(&self, path: &str) -> Option<&GitEntry> {
        match self.clean.get(path) {
            Some(changed) => changed.as_ref(),
            None => self.base.get(path),
        }
    }

    /// Reads the files that the clean changes add or edit, if `is_wanted` accepts their path.
    pub fn read_clean_files(&self, is_wanted: impl Fn(&str) -> bool) -> Result<FileEdits> {
        let entries = self
            .clean
            .iter()
            .filter(|(path, _)| is_wanted(path))
            .filter_map(|(_, entry)| entry.as_ref());
        read_files(self.base, entries)
    }

    /// Parses each file that [`Self::read_clean_files`] gives.
    pub fn parse_clean_files<T>(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        parse: impl Fn(&str, &[u8]) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.read_clean_files(is_wanted)?
            .iter()
            .map(|(path, content)| parse(path, content.as_deref().unwrap_or_default()))
            .collect()
    }
}

/// Reads those of the entries that are files, all in one go.
pub fn read_files<'a>(
    snapshot: &Snapshot,
    entries: impl IntoIterator<Item = &'a GitEntry>,
) -> Result<FileEdits> {
    let files: Vec<_> = entries
        .into_iter()
        .filter(|entry| entry.is_file())
        .collect();
    let contents = snapshot.read_all(&files)?;
    Ok(files
        .iter()
        .zip(contents)
        .map(|(file, content)| (file.path.clone(), Some(content)))
        .collect())
}

/// The content of an entry, or `None` if it is absent or not a file.
pub fn read_file(snapshot: &Snapshot, entry: Option<&GitEntry>) -> Result<Option<Vec<u8>>> {
    Ok(read_files(snapshot, entry)?.into_values().next().flatten())
}

/// An entry as [`Repo::tree_with`](crate::sys::git::Repo::tree_with) takes it.
pub fn mode_and_id(entry: Option<&GitEntry>) -> Option<(u32, String)> {
    entry.map(|entry| (entry.mode, entry.id.clone()))
}
