//! Makes a throwaway index, through which git answers questions without touching the user's own.

use std::path::Path;

use tempfile::TempDir;

use super::entry::{GitEntry, split_fields};
use super::repo::Repo;
use crate::support::error::{ErrorContext, Remedy, Result};
use crate::support::files::TEMP_FOLDER_VARIABLE;

/// These turn off whatever would make git overlook a file, refuse one, or write to the repository.
const NEUTRAL_SETTINGS: [&str; 5] = [
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
];

pub(super) struct TemporaryIndex<'a> {
    repo: &'a Repo,
    folder: TempDir,
}

impl<'a> TemporaryIndex<'a> {
    /// Makes an index of the tracked ones among `entries`, with no flags and no cached stat data.
    pub fn new<'e>(
        repo: &'a Repo,
        entries: impl IntoIterator<Item = &'e GitEntry>,
    ) -> Result<Self> {
        let folder = TempDir::new()
            .or_internal(|| "cannot make a temporary folder")
            .remedy(format!(
                "point {TEMP_FOLDER_VARIABLE} at a folder that you can write to"
            ))?;
        let mut input = Vec::new();
        for entry in entries.into_iter().filter(|entry| entry.is_tracked()) {
            input.extend(format!("{:o} {}\t", entry.mode, entry.id).bytes());
            input.extend(entry.name_bytes());
            input.push(0);
        }
        let index = Self { repo, folder };
        index.run(&["update-index", "-z", "--index-info"], &input)?;
        Ok(index)
    }

    /// Returns the index's temporary folder, which is removed when the index is dropped.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs git with this index, and returns its stdout.
    pub fn run(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        // That folder does not exist, so none of the user's hooks runs.
        let no_hooks = format!("core.hooksPath={}", self.folder().join("hooks").display());
        let mut settings = NEUTRAL_SETTINGS.to_vec();
        settings.push(&no_hooks);
        let mut command = self.repo.command_with_settings(&settings, args);
        command.env("GIT_INDEX_FILE", self.folder().join("index"));
        Repo::run_command(&mut command, input)
    }

    pub fn entries(&self) -> Result<Vec<GitEntry>> {
        let listing = self.run(&["ls-files", "-z", "--stage"], &[])?;
        Ok(split_fields(&listing)
            .filter_map(GitEntry::from_index_line)
            .collect())
    }
}
