//! Describes what the lanes of one command are meant to test, and what one of them did test.

use std::borrow::Cow;

use super::dirty_paths::DirtyPaths;
use crate::config::Workdir;
use crate::fingerprint::{Fingerprints, Project};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::sys::git::Snapshot;

/// What one lane ran on, as its receipt will state it.
#[derive(Debug, Clone)]
pub struct Tested {
    pub commit: String,
    /// The commit's fingerprint, or for a dirty lane that of what was on disk.
    pub fingerprint: String,
    pub vars: Variables,
    /// Any path in here makes the lane dirty.
    pub dirty_paths: DirtyPaths,
}

/// The commit as it was when the lanes were planned.
pub struct ExpectedCommit<'a> {
    pub project: &'a Project,
    pub commit: Cow<'a, Snapshot>,
}

impl<'a> ExpectedCommit<'a> {
    pub fn new(project: &'a Project) -> Result<Self> {
        let snapshot = &project.snapshot;
        let commit = if snapshot.is_work_tree {
            Cow::Owned(Snapshot::of_commit(&project.repo, &snapshot.commit)?)
        } else {
            Cow::Borrowed(snapshot)
        };
        Ok(Self { project, commit })
    }

    pub fn fingerprints(&self) -> Result<Fingerprints<'_>> {
        Fingerprints::new(&self.project.runbook, &self.commit)
    }

    /// Whether the lane gets a checkout of its own. Every lane does if the project was read from a
    /// commit, and not from the working tree.
    pub fn has_private_checkout(&self, lane: &Lane) -> bool {
        lane.settings.workdir == Some(Workdir::Checkout) || !self.project.snapshot.is_work_tree
    }
}
