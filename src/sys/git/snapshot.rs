//! Lists the files of a commit or of the working tree, with the ids that git would give them.

use std::ops::Range;
use std::{fs, io};

use super::entry::GitEntry;
use super::repo::Repo;
use crate::support::error::{ErrorContext, Result};
use crate::support::files::slashed;

/// The files of a commit, or of the working tree at one moment. It holds no content.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub(super) repo: Repo,
    /// The commit itself, or the one that the working tree is based on.
    pub commit: String,
    pub is_work_tree: bool,
    /// The entries are sorted by path.
    pub entries: Vec<GitEntry>,
}

impl Repo {
    /// Calls `visit` with each entry of a commit, while git is still listing the others.
    pub(super) fn for_each_entry(
        &self,
        commit: &str,
        visit: &mut dyn FnMut(GitEntry),
    ) -> Result<()> {
        let args = ["ls-tree", "-r", "-z", "--full-tree", commit];
        self.for_each_field(&args, &mut |line| {
            if let Some(entry) = GitEntry::from_tree_line(line) {
                visit(entry);
            }
        })
    }
}

impl Snapshot {
    pub fn of_commit(repo: &Repo, rev: &str) -> Result<Self> {
        let commit = repo.resolve(rev)?;
        let mut entries = Vec::new();
        repo.for_each_entry(&commit, &mut |entry| entries.push(entry))?;
        Ok(Self::from_entries(repo, &commit, entries))
    }

    /// Whether the files differ from those of the commit that they are based on.
    pub fn differs_from_commit(&self) -> Result<bool> {
        Ok(self.entries != Self::of_commit(&self.repo, &self.commit)?.entries)
    }

    /// Makes the snapshot of a commit from entries in any order.
    pub(super) fn from_entries(repo: &Repo, commit: &str, mut entries: Vec<GitEntry>) -> Self {
        entries.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        Self {
            repo: repo.clone(),
            commit: commit.to_owned(),
            is_work_tree: false,
            entries,
        }
    }

    /// Adds entries at paths that the snapshot does not have.
    pub fn add(&mut self, entries: Vec<GitEntry>) {
        self.entries.extend(entries);
        self.entries.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
    }

    /// Returns the index of the entry at `path`.
    pub fn position(&self, path: &str) -> Option<usize> {
        self.entries
            .binary_search_by(|entry| entry.path.as_str().cmp(path))
            .ok()
    }

    pub fn get(&self, path: &str) -> Option<&GitEntry> {
        self.position(path).map(|index| &self.entries[index])
    }

    /// Returns the indexes of the entries whose path starts with `prefix`.
    pub fn range(&self, prefix: &str) -> Range<usize> {
        self.range_within(0..self.entries.len(), prefix)
    }

    /// Like [`Self::range`], but searches only the indexes in `range`.
    pub fn range_within(&self, range: Range<usize>, prefix: &str) -> Range<usize> {
        let entries = &self.entries[range.clone()];
        let skipped = entries.partition_point(|entry| entry.path.as_str() < prefix);
        let matching = entries[skipped..].partition_point(|entry| entry.path.starts_with(prefix));
        let start = range.start + skipped;
        start..start + matching
    }

    /// Reads files or links as git stores them, in order and with at most one git process.
    pub fn read_stored(&self, entries: &[&GitEntry]) -> Result<Vec<Vec<u8>>> {
        let ids: Vec<_> = entries
            .iter()
            .filter(|entry| !entry.is_only_on_disk)
            .map(|entry| entry.id.as_str())
            .collect();
        let mut blobs = self.repo.blobs(&ids)?.into_iter();
        let mut contents = Vec::new();
        for entry in entries {
            let content = if entry.is_only_on_disk {
                self.read_from_disk(entry)
                    .or_internal(|| format!("cannot read {}", entry.path))?
            } else {
                blobs.next().unwrap_or_default()
            };
            contents.push(content);
        }
        Ok(contents)
    }

    /// Git stores a link as the path that it leads to, so that is what this returns for one.
    fn read_from_disk(&self, entry: &GitEntry) -> io::Result<Vec<u8>> {
        let path = self.repo.root().join(entry.name());
        if entry.is_link()
            && let Ok(target) = fs::read_link(&path)
        {
            if cfg!(windows) {
                return Ok(slashed(&target).into_bytes());
            }
            return Ok(target.into_os_string().into_encoded_bytes());
        }
        fs::read(path)
    }
}
