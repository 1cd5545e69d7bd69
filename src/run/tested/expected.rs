//! Describes what the lanes of one command are meant to test, and what one of them did test.

use std::borrow::Cow;
use std::path::PathBuf;

use super::dirty_paths::DirtyPaths;
use crate::config::Workdir;
use crate::evidence::receipt::ReceiptFolder;
use crate::fingerprint::{Fingerprints, Project};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::files;
use crate::support::template::Variables;
use crate::sys::git::{GitEntry, Snapshot};

/// What one lane ran on, as its receipt will state it.
#[derive(Debug, Clone)]
pub struct Tested {
    pub commit: String,
    /// The commit's fingerprint, or that of the disk if a watched file differed there.
    pub fingerprint: String,
    pub vars: Variables,
    /// Any path in here makes the lane dirty.
    pub dirty_paths: DirtyPaths,
}

/// The commit as it was when the lanes were planned.
pub struct ExpectedCommit<'a> {
    pub project: &'a Project,
    pub commit: Cow<'a, Snapshot>,
    /// The files that a person attaches to the result, as paths from the repository's root.
    attachments: Vec<PathBuf>,
}

impl<'a> ExpectedCommit<'a> {
    pub fn new(project: &'a Project, attachments: &[PathBuf]) -> Result<Self> {
        let snapshot = &project.snapshot;
        let commit = if snapshot.is_work_tree {
            Cow::Owned(Snapshot::of_commit(&project.repo, &snapshot.commit)?)
        } else {
            Cow::Borrowed(snapshot)
        };
        let mut in_repository = Vec::new();
        for attachment in attachments {
            if let Ok(root) = files::real(project.repo.root())
                && let Ok(file) = files::real(attachment)
                && let Ok(path) = file.strip_prefix(root)
            {
                in_repository.push(path.to_owned());
            }
        }
        Ok(Self {
            project,
            commit,
            attachments: in_repository,
        })
    }

    pub fn fingerprints(&self) -> Result<Fingerprints<'_>> {
        Fingerprints::new(&self.project.runbook, &self.commit)
    }

    /// Whether the lane gets a checkout of its own. Every lane does if the project was read from a
    /// commit, and not from the working tree.
    pub fn has_private_checkout(&self, lane: &Lane) -> bool {
        lane.settings.workdir == Some(Workdir::Checkout) || !self.project.snapshot.is_work_tree
    }

    /// Whether this is an untracked part of a result, and so nothing that a lane tests: an
    /// attachment, or a file of a receipt, wherever `--out` or a download has put that.
    pub fn is_evidence(&self, entry: &GitEntry) -> bool {
        if entry.is_tracked() {
            return false;
        }
        let mut folders = entry.path.rsplit('/').skip(1);
        folders.any(ReceiptFolder::is_receipt_name)
            || self.attachments.iter().any(|path| path == entry.name())
    }
}
