//! Remembers the records that are not committed yet, which a gate's `git clean` would remove.

use std::path::PathBuf;

use crate::config::OWN_FOLDERS;
use crate::fingerprint::Project;
use crate::support::error::{ErrorContext, Remedy, Result};
use crate::support::{console, files};

/// The path and content of each untracked file in pretag's own folders.
pub struct UncommittedRecords(Vec<(PathBuf, Vec<u8>)>);

impl UncommittedRecords {
    pub fn read(project: &Project) -> Result<Self> {
        let snapshot = &project.snapshot;
        let mut records = Vec::new();
        for folder in OWN_FOLDERS {
            for entry in &snapshot.entries[snapshot.range(folder)] {
                if entry.is_tracked() || !entry.is_file() {
                    continue;
                }
                let path = project.repo.root().join(&entry.path);
                let content = std::fs::read(&path)
                    .or_internal(|| format!("cannot read {}", entry.path))
                    .remedy("make it readable")?;
                records.push((path, content));
            }
        }
        Ok(Self(records))
    }

    pub fn put_back_missing(&self) -> Result<()> {
        let missing: Vec<_> = self.0.iter().filter(|(path, _)| !path.exists()).collect();
        for (path, content) in &missing {
            files::write(path, content)?;
        }
        if !missing.is_empty() {
            console::warn("a gate removed uncommitted records; pretag has put them back");
        }
        Ok(())
    }
}
