//! Finds the watched files that a trial has left changed in a checkout of its own.

use std::path::Path;

use super::expected::ExpectedCommit;
use crate::config::Glob;
use crate::fingerprint::{FileScope, Fingerprints};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::sys::git::{FreshCheckout, Snapshot};

pub struct PrivateCheckout<'a> {
    expected: &'a ExpectedCommit<'a>,
    lane: &'a Lane,
    files: FreshCheckout<'a>,
}

impl<'a> PrivateCheckout<'a> {
    /// Takes note of the checkout in `folder`, in which no step may have run yet.
    pub fn new(expected: &'a ExpectedCommit, lane: &'a Lane, folder: &Path) -> Result<Self> {
        // The globs were checked when the config was loaded.
        let patterns = lane.settings.rewrites.iter();
        let rewrites: Vec<_> = patterns.filter_map(|text| Glob::new(text).ok()).collect();
        let mut watched = expected
            .fingerprints()?
            .files_in(FileScope::Watched, &[lane])?;
        watched.retain(|entry| !rewrites.iter().any(|glob| glob.covers(&entry.path)));
        Ok(Self {
            expected,
            lane,
            files: FreshCheckout::new(&expected.commit, &watched, folder)?,
        })
    }

    pub fn changed_files(&self) -> Result<Vec<String>> {
        let (paths, now) = self.files.changes()?;
        if paths.is_empty() {
            return Ok(paths);
        }
        // If the lane has made a file of `[vars]` unreadable, no part of a file can be excused.
        Ok(self.without_ignored_parts(&now).unwrap_or(paths))
    }

    /// Leaves out the files that differ only in a part that `ignore` names or that pretag writes.
    fn without_ignored_parts(&self, now: &Snapshot) -> Result<Vec<String>> {
        let mut committed = self.expected.fingerprints()?;
        let mut on_disk = Fingerprints::new(&self.expected.project.runbook, now)?;
        Ok(on_disk.changed_files(&mut committed, self.lane)?.to_vec())
    }
}
