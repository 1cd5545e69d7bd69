//! A throwaway index, through which git answers questions without touching the user's own.

use std::path::Path;

use tempfile::TempDir;

use super::entry::{Entry, fields};
use super::repo::Repo;
use crate::support::error::{Cause, Remedy, Result};
use crate::support::files::TEMPORARY;

/// Settings that would make git overlook a file, refuse one, or write into the repository.
const PLAIN: [&str; 5] = [
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
];

pub(super) struct Index<'a> {
    repo: &'a Repo,
    folder: TempDir,
}

impl<'a> Index<'a> {
    /// Holds these entries, with no flag and no memory of what was on disk.
    pub fn of<'e>(repo: &'a Repo, entries: impl IntoIterator<Item = &'e Entry>) -> Result<Self> {
        let folder = TempDir::new()
            .or_internal(|| "cannot make a temporary folder")
            .remedy(format!(
                "point {TEMPORARY} at a folder that you can write to"
            ))?;
        let mut request = Vec::new();
        for entry in entries.into_iter().filter(|entry| entry.is_tracked()) {
            request.extend(format!("{:o} {}\t", entry.mode, entry.id).bytes());
            request.extend(entry.bytes().iter().chain(b"\0"));
        }
        let index = Self { repo, folder };
        index.run(&["update-index", "-z", "--index-info"], &request)?;
        Ok(index)
    }

    /// Goes when the index does.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn run(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let no_hooks = format!("core.hooksPath={}", self.folder().join("hooks").display());
        let mut command = (self.repo).command_with(&[&PLAIN[..], &[&no_hooks]].concat(), args);
        let file = self.folder().join("index");
        Repo::finish(command.env("GIT_INDEX_FILE", file), input)
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        let listing = self.run(&["ls-files", "-z", "--stage"], &[])?;
        let entries = fields(&listing).filter_map(|line| Entry::listed(line, 1));
        Ok(entries.collect())
    }
}
