//! What the lanes of one command are meant to test: the commit as it was when they were planned.

use std::borrow::Cow;

use super::difference::Differences;
use crate::config::Workdir;
use crate::fingerprint::{Fingerprints, Project};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::sys::git::Snapshot;

#[derive(Debug, Clone)]
pub struct Tested {
    pub commit: String,
    /// The commit's, or for a dirty lane that of what was on disk.
    pub fingerprint: String,
    pub vars: Variables,
    /// Any of these makes the lane dirty.
    pub differences: Differences,
}

pub struct Expected<'a> {
    pub project: &'a Project,
    pub commit: Cow<'a, Snapshot>,
}

impl<'a> Expected<'a> {
    pub fn of(project: &'a Project) -> Result<Self> {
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

    /// Whether the lane gets a checkout of its own. A project that is a commit has no other.
    pub fn is_private(&self, lane: &Lane) -> bool {
        lane.settings.workdir == Some(Workdir::Checkout) || !self.project.snapshot.is_work_tree
    }
}
