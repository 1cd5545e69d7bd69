//! Compares the user's checkout with the commit, for one lane after another.

use std::collections::BTreeSet;

use super::dirty_paths::{DirtyCause, DirtyPaths};
use super::expected::ExpectedCommit;
use crate::fingerprint::{FileScope, Fingerprints};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::sys::git::{DiskGap, Snapshot};

/// How the user's checkout differs from the commit, as far as that matters to one lane.
#[derive(Debug, Clone, Default)]
pub struct LaneComparison {
    /// The paths that make the lane dirty if it starts now.
    pub all: DirtyPaths,
    /// Those of them that git tracks and the lane watches.
    pub watched: DirtyPaths,
    /// The lane's fingerprint on disk, if that is not the commit's.
    pub fingerprint: Option<Result<String>>,
}

/// Shares the work of comparing between lanes.
pub struct CheckoutComparer<'a> {
    commit: &'a Snapshot,
    disk: &'a Snapshot,
    gaps: &'a [(String, DiskGap)],
    committed: Fingerprints<'a>,
    /// `None` if git finds exactly the commit on disk.
    on_disk: Option<Fingerprints<'a>>,
}

impl<'a> CheckoutComparer<'a> {
    pub fn new(
        expected: &'a ExpectedCommit,
        disk: &'a Snapshot,
        gaps: &'a [(String, DiskGap)],
    ) -> Result<Self> {
        let on_disk = if disk.entries == expected.commit.entries {
            None
        } else {
            Some(Fingerprints::new(&expected.project.runbook, disk)?)
        };
        Ok(Self {
            commit: &expected.commit,
            disk,
            gaps,
            committed: expected.fingerprints()?,
            on_disk,
        })
    }

    pub fn compare(&mut self, lane: &Lane) -> Result<LaneComparison> {
        let mut found = LaneComparison::default();
        if let Some(on_disk) = &mut self.on_disk {
            let watched = on_disk.changed_files(&mut self.committed, lane)?;
            if !watched.is_empty() {
                found.fingerprint = Some(on_disk.current(lane));
            }
            let readable =
                on_disk.changed_files_in(FileScope::Readable, &mut self.committed, lane)?;
            for path in watched.iter().chain(readable.iter()) {
                found.all.add(self.cause_at(path), [path]);
            }
            let tracked = watched
                .iter()
                .filter(|path| self.cause_at(path) == DirtyCause::Uncommitted);
            found.watched.add(DirtyCause::Uncommitted, tracked);
        }
        if !self.gaps.is_empty() {
            let watched = self.gaps_in(FileScope::Watched, lane)?;
            found.all.merge(&watched);
            found.all.merge(&self.gaps_in(FileScope::Readable, lane)?);
            found.watched.merge(&watched);
        }
        Ok(found)
    }

    /// Returns those of the `written` paths that matter to the lane.
    pub fn overlap(&mut self, lane: &Lane, written: &BTreeSet<String>) -> Result<LaneComparison> {
        let now = self.compare(lane)?;
        Ok(LaneComparison {
            all: self.written_in(FileScope::Readable, lane, written, &now.all)?,
            watched: self.written_in(FileScope::Watched, lane, written, &now.watched)?,
            fingerprint: None,
        })
    }

    /// A written path counts if the commit has it within `scope`, or if it is `dirty` now.
    fn written_in(
        &mut self,
        scope: FileScope,
        lane: &Lane,
        written: &BTreeSet<String>,
        dirty: &DirtyPaths,
    ) -> Result<DirtyPaths> {
        let paths = written.iter().map(String::as_str);
        let committed = self.committed.covered_among(scope, lane, paths)?;
        let mut overlap = DirtyPaths::default();
        overlap.add(DirtyCause::Overlap, committed);
        overlap.add(
            DirtyCause::Overlap,
            dirty.paths().filter(|path| written.contains(*path)),
        );
        Ok(overlap)
    }

    fn gaps_in(&mut self, scope: FileScope, lane: &Lane) -> Result<DirtyPaths> {
        let paths = self.gaps.iter().map(|(path, _)| path.as_str());
        let covered = self.committed.covered_among(scope, lane, paths)?;
        let mut dirty = DirtyPaths::default();
        for (path, gap) in self.gaps {
            // A sparse checkout is the user's word that they need nothing else of the repository.
            let is_excused = scope == FileScope::Readable && *gap == DiskGap::MissingFile;
            if covered.contains(path.as_str()) && !is_excused {
                dirty.add(DirtyCause::Gap(*gap), [path]);
            }
        }
        Ok(dirty)
    }

    fn cause_at(&self, path: &str) -> DirtyCause {
        DirtyCause::of_difference(path, self.commit, self.disk)
    }
}
