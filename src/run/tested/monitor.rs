//! Follows the lanes that share the user's checkout.
//!
//! The monitor checks the disk whenever one of them starts or ends, so the same lanes run between
//! two checks. A write in that time is the lane's own if only one ran, and else may be anyone's.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::comparison::LaneComparison;
use super::concurrent_runs::ConcurrentRuns;
use super::dirty_paths::DirtyCause;
use super::disk::DiskState;
use super::expected::ExpectedCommit;
use crate::lanes::Lane;
use crate::support::error::Result;

pub struct CheckoutMonitor {
    disk: DiskState,
    other_runs: Option<ConcurrentRuns>,
    /// All lanes that may use the checkout, by id and in the order of the plan.
    lanes: IndexMap<String, Lane>,
    /// The comparisons that were made since the disk last changed, by lane id.
    comparisons: HashMap<String, LaneComparison>,
    /// For each lane that is in the checkout now, what was written while it was not alone.
    running: HashMap<String, LaneComparison>,
}

impl CheckoutMonitor {
    pub fn new(expected: &ExpectedCommit, lanes: &[&Lane]) -> Result<Self> {
        let folder = expected.project.repo.git_path("pretag-running");
        let by_id = lanes.iter().map(|&lane| (lane.id.clone(), lane.clone()));
        let mut monitor = Self {
            disk: DiskState::new(expected, lanes)?,
            other_runs: folder.ok().and_then(ConcurrentRuns::join),
            lanes: by_id.collect(),
            comparisons: HashMap::new(),
            running: HashMap::new(),
        };
        monitor.compare_lanes(expected, 0, lanes.len())?;
        Ok(monitor)
    }

    /// Returns how the disk, as it was last seen, differs from the commit.
    pub fn compare(&mut self, expected: &ExpectedCommit, lane: &Lane) -> Result<LaneComparison> {
        if !self.comparisons.contains_key(&lane.id) {
            // Comparing costs about as much for many lanes as for one, but the next change undoes
            // it. So the longer the disk has stayed the same, the more of the next lanes go along.
            let position = self.lanes.get_index_of(&lane.id).unwrap_or_default();
            self.compare_lanes(expected, position, self.comparisons.len() + 1)?;
        }
        Ok(self.comparisons[&lane.id].clone())
    }

    fn compare_lanes(
        &mut self,
        expected: &ExpectedCommit,
        from: usize,
        count: usize,
    ) -> Result<()> {
        let mut comparer = self.disk.comparer(expected)?;
        for (id, lane) in self.lanes.iter().skip(from).take(count) {
            self.comparisons.insert(id.clone(), comparer.compare(lane)?);
        }
        Ok(())
    }

    /// Notes that a lane starts, and returns how the disk then differs from the commit.
    pub fn enter(&mut self, expected: &ExpectedCommit, lane: &Lane) -> Result<LaneComparison> {
        let is_outdated = self.disk.has_other_untracked_files(expected)?;
        self.refresh(expected, is_outdated)?;
        let comparison = self.compare(expected, lane)?;
        self.running
            .insert(lane.id.clone(), LaneComparison::default());
        Ok(comparison)
    }

    /// Checks the disk, and returns what has been written while the lane was not alone.
    pub fn overlap(&mut self, expected: &ExpectedCommit, lane: &Lane) -> Result<LaneComparison> {
        // The untracked files that a lane leaves while it is alone are found when the next starts.
        let is_outdated = self.is_shared() && self.disk.has_other_untracked_files(expected)?;
        self.refresh(expected, is_outdated)?;
        Ok(self.running.get(&lane.id).cloned().unwrap_or_default())
    }

    pub fn leave(&mut self, lane: &Lane) {
        self.running.remove(&lane.id);
    }

    /// Looks for untracked files while lanes run. A file that is made and removed leaves no trace,
    /// so it must be seen while it is there.
    pub fn poll(&mut self, expected: &ExpectedCommit) -> Result<()> {
        if self.is_shared() && self.disk.has_other_untracked_files(expected)? {
            self.refresh(expected, true)?;
        }
        Ok(())
    }

    /// Whether several lanes, of this command or of another, have run since the last check.
    fn is_shared(&self) -> bool {
        self.running.len() > 1
            || self
                .other_runs
                .as_ref()
                .is_some_and(ConcurrentRuns::any_since_last_check)
    }

    /// Checks the disk. If the checkout was shared, each write counts against every running lane.
    fn refresh(&mut self, expected: &ExpectedCommit, is_outdated: bool) -> Result<()> {
        // This is asked before and after the disk is read, so that no other command is missed.
        let was_shared = self.is_shared();
        if let Some(other_runs) = &mut self.other_runs {
            other_runs.check();
        }
        let Some(written) = self.disk.refresh(expected, is_outdated)? else {
            return Ok(());
        };
        self.comparisons.clear();
        let is_overlap = was_shared || self.is_shared();
        if is_overlap && self.note_overlap(expected, &written).is_err() {
            // If it cannot be told which of the writes matter, all of them do.
            for overlap in self.running.values_mut() {
                overlap.all.add(DirtyCause::Overlap, &written);
                overlap.watched.add(DirtyCause::Overlap, &written);
            }
        }
        Ok(())
    }

    fn note_overlap(
        &mut self,
        expected: &ExpectedCommit,
        written: &BTreeSet<String>,
    ) -> Result<()> {
        let mut comparer = self.disk.comparer(expected)?;
        for (id, overlap) in &mut self.running {
            let found = comparer.overlap(&self.lanes[id], written)?;
            overlap.all.merge(&found.all);
            overlap.watched.merge(&found.watched);
        }
        Ok(())
    }
}
