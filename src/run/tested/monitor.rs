//! Follows the lanes that share the user's checkout.
//!
//! The monitor checks the disk whenever one of them starts or ends, so the same lanes run between
//! two checks. A write in that time is the lane's own if only one ran, and else may be anyone's.

use std::collections::{BTreeSet, HashMap};

use super::concurrent_runs::ConcurrentRuns;
use super::dirty_paths::{DirtyCause, DirtyPaths};
use super::disk::DiskState;
use super::expected::ExpectedCommit;
use crate::lanes::Lane;
use crate::support::error::Result;

pub struct CheckoutMonitor {
    pub disk: DiskState,
    other_runs: Option<ConcurrentRuns>,
    /// The lanes that are in the checkout now, by id.
    running: HashMap<String, MonitoredLane>,
}

struct MonitoredLane {
    lane: Lane,
    /// The watched paths that were written while this lane was not alone.
    overlapping_writes: DirtyPaths,
}

impl CheckoutMonitor {
    pub fn new(expected: &ExpectedCommit, disk: DiskState) -> Self {
        let folder = expected.project.repo.git_path("pretag-running");
        Self {
            other_runs: folder.ok().and_then(ConcurrentRuns::join),
            disk,
            running: HashMap::new(),
        }
    }

    /// Notes that a lane starts, and returns how the disk then differs from the commit.
    pub fn enter(&mut self, expected: &ExpectedCommit, lane: &Lane) -> Result<DirtyPaths> {
        // Listing untracked files takes a git process, which most lanes do not need.
        let mut written = BTreeSet::new();
        if lane.watches_untracked() || self.any_lane_watches_untracked() {
            written = self.disk.untracked_changes(expected)?;
        }
        self.refresh(expected, written)?;
        let dirty = self.disk.dirty_paths(expected, lane)?;
        let monitored = MonitoredLane {
            lane: lane.clone(),
            overlapping_writes: DirtyPaths::default(),
        };
        self.running.insert(lane.id.clone(), monitored);
        Ok(dirty)
    }

    /// Notes that a lane ends, and returns what was written while it was not alone.
    pub fn leave(&mut self, expected: &ExpectedCommit, lane: &Lane) -> Result<DirtyPaths> {
        // The lane is removed even if the disk cannot be read.
        let refreshed = self.refresh_before_leaving(expected);
        let monitored = self.running.remove(&lane.id);
        refreshed?;
        Ok(monitored
            .map(|lane| lane.overlapping_writes)
            .unwrap_or_default())
    }

    fn refresh_before_leaving(&mut self, expected: &ExpectedCommit) -> Result<()> {
        // The untracked files that a lane leaves while it is alone are found when the next starts.
        let mut written = BTreeSet::new();
        if self.is_shared() && self.any_lane_watches_untracked() {
            written = self.disk.untracked_changes(expected)?;
        }
        self.refresh(expected, written)
    }

    /// Looks for untracked files while lanes run. A file that is made and removed leaves no trace,
    /// so it must be seen while it is there.
    pub fn poll(&mut self, expected: &ExpectedCommit) -> Result<()> {
        if !self.is_shared() {
            return Ok(());
        }
        let written = self.disk.untracked_changes(expected)?;
        if written.is_empty() {
            return Ok(());
        }
        self.refresh(expected, written)
    }

    /// Whether several lanes, of this command or of another, have run since the last check.
    fn is_shared(&self) -> bool {
        self.running.len() > 1
            || self
                .other_runs
                .as_ref()
                .is_some_and(ConcurrentRuns::any_since_last_check)
    }

    fn any_lane_watches_untracked(&self) -> bool {
        self.running
            .values()
            .any(|monitored| monitored.lane.watches_untracked())
    }

    /// Checks the disk. If the checkout was shared, each write counts against every lane that
    /// watches its path.
    fn refresh(&mut self, expected: &ExpectedCommit, mut written: BTreeSet<String>) -> Result<()> {
        // This is asked before and after the disk is read, so that no other command is missed.
        let was_shared = self.is_shared();
        if let Some(other_runs) = &mut self.other_runs {
            other_runs.check();
        }
        self.disk.refresh(expected, &mut written)?;
        if written.is_empty() || !(was_shared || self.is_shared()) {
            return Ok(());
        }
        for monitored in self.running.values_mut() {
            // If it cannot be told what the lane watches, every write counts.
            let watched = self
                .disk
                .watched_among(expected, &monitored.lane, &written)
                .unwrap_or_else(|_| written.iter().cloned().collect());
            monitored
                .overlapping_writes
                .add(DirtyCause::Overlap, watched);
        }
        Ok(())
    }
}
