//! The files of a commit or of the working tree, as git would identify them.

use std::fs;
use std::ops::Range;

use super::entry::Entry;
use super::repo::Repo;
use crate::support::error::{Cause, Result};
use crate::support::files::slashed;

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub(super) repo: Repo,
    /// The commit itself, or the one that the working tree is based on.
    pub commit: String,
    pub is_work_tree: bool,
    /// Sorted by path.
    pub entries: Vec<Entry>,
}

impl Repo {
    pub(super) fn each_entry(&self, commit: &str, take: &mut dyn FnMut(Entry)) -> Result<()> {
        let list = ["ls-tree", "-r", "-z", "--full-tree", commit];
        self.each_field(&list, &mut |line| {
            Entry::listed(line, 2).into_iter().for_each(&mut *take);
        })
    }
}

impl Snapshot {
    pub fn of_commit(repo: &Repo, rev: &str) -> Result<Self> {
        let commit = repo.resolve(rev)?;
        let mut entries = Vec::new();
        repo.each_entry(&commit, &mut |entry| entries.push(entry))?;
        Ok(Self::new(repo, commit, false, entries))
    }

    pub(super) fn new(
        repo: &Repo,
        commit: String,
        is_work_tree: bool,
        mut entries: Vec<Entry>,
    ) -> Self {
        entries.sort_by(|a, b| a.order().cmp(&b.order()));
        Self {
            repo: repo.clone(),
            commit,
            is_work_tree,
            entries,
        }
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        let found = self.entries.binary_search_by(|e| e.path.as_str().cmp(path));
        found.ok()
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.position(path).map(|index| &self.entries[index])
    }

    /// The indexes of the entries whose path starts with `prefix`.
    pub fn range(&self, prefix: &str) -> Range<usize> {
        self.range_within(0..self.entries.len(), prefix)
    }

    pub fn range_within(&self, range: Range<usize>, prefix: &str) -> Range<usize> {
        let before = self.entries[range.clone()].partition_point(|e| e.path.as_str() < prefix);
        let start = range.start + before;
        start
            ..start + self.entries[start..range.end].partition_point(|e| e.path.starts_with(prefix))
    }

    /// The contents of files or links as git stores them, in order, with at most one git process.
    pub fn read_stored(&self, entries: &[&Entry]) -> Result<Vec<Vec<u8>>> {
        let in_git = entries.iter().filter(|entry| !entry.on_disk);
        let ids: Vec<_> = in_git.map(|entry| entry.id.as_str()).collect();
        let mut blobs = self.repo.blobs(&ids)?.into_iter();
        let read = |entry: &&Entry| {
            if !entry.on_disk {
                return Ok(blobs.next().unwrap_or_default());
            }
            let whole = self.repo.root().join(entry.name());
            let content = match fs::read_link(&whole) {
                Ok(target) if entry.is_link() && cfg!(windows) => Ok(slashed(&target).into()),
                Ok(target) if entry.is_link() => Ok(target.into_os_string().into_encoded_bytes()),
                _ => fs::read(whole),
            };
            content.or_internal(|| format!("cannot read {}", entry.path))
        };
        entries.iter().map(read).collect()
    }
}
