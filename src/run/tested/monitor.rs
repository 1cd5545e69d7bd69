//! Follows the lanes that share the user's checkout.
//!
//! It looks at the disk whenever one of them starts or ends, so between two looks the same lanes
//! run. A write in that time is the lane's own if there was just one, and else may be anyone's.

use std::collections::{BTreeSet, HashMap};

use super::company::ConcurrentRuns;
use super::difference::{Cause, Differences};
use super::disk::Disk;
use super::expected::Expected;
use crate::lanes::Lane;
use crate::support::error::Result;

pub struct Monitor {
    pub disk: Disk,
    company: Option<ConcurrentRuns>,
    /// By id, each with what was written while it was not alone.
    running: HashMap<String, (Lane, Differences)>,
}

impl Monitor {
    pub fn new(expected: &Expected, disk: Disk) -> Self {
        let folder = expected.project.repo.git_path("pretag-running");
        Self {
            company: folder.ok().and_then(ConcurrentRuns::join),
            disk,
            running: HashMap::new(),
        }
    }

    /// Returns how the disk differs from the commit as the lane starts.
    pub fn enter(&mut self, expected: &Expected, lane: &Lane) -> Result<Differences> {
        self.look(
            expected,
            lane.watches_untracked() || self.watches_untracked(),
        )?;
        let differences = self.disk.differences(expected, lane)?;
        (self.running).insert(lane.id.clone(), (lane.clone(), Differences::default()));
        Ok(differences)
    }

    /// Returns what was written beside the lane.
    pub fn leave(&mut self, expected: &Expected, lane: &Lane) -> Result<Differences> {
        // What a lane leaves behind while it is alone is found when the next one starts.
        let looked = self.look(expected, self.is_shared() && self.watches_untracked());
        let (_, beside) = self.running.remove(&lane.id).unzip();
        looked.map(|()| beside.unwrap_or_default())
    }

    /// A file that is made and removed leaves no trace, so it must be seen while it is there.
    pub fn poll(&mut self, expected: &Expected) -> Result<()> {
        match self
            .is_shared()
            .then(|| self.disk.came_or_went(expected))
            .transpose()?
        {
            Some(written) if !written.is_empty() => self.refresh(expected, written),
            _ => Ok(()),
        }
    }

    fn is_shared(&self) -> bool {
        self.running.len() > 1 || self.company.as_ref().is_some_and(ConcurrentRuns::was_there)
    }

    fn watches_untracked(&self) -> bool {
        self.running
            .values()
            .any(|(lane, _)| lane.watches_untracked())
    }

    /// Listing untracked files takes a git process, of which most lanes have no need.
    fn look(&mut self, expected: &Expected, with_untracked: bool) -> Result<()> {
        let written = with_untracked.then(|| self.disk.came_or_went(expected));
        self.refresh(expected, written.transpose()?.unwrap_or_default())
    }

    fn refresh(&mut self, expected: &Expected, mut written: BTreeSet<String>) -> Result<()> {
        // Asked on both sides of the look at the disk, so that no visit falls between two looks.
        let was_shared = self.is_shared();
        self.company.iter_mut().for_each(ConcurrentRuns::look);
        self.disk.refresh(expected, &mut written)?;
        if (was_shared || self.is_shared()) && !written.is_empty() {
            for (lane, beside) in self.running.values_mut() {
                // Where it cannot be told what the lane watches, all of it counts.
                let watched = self.disk.watched(expected, lane, &written);
                beside.add(
                    Cause::Overlap,
                    watched.unwrap_or_else(|_| written.iter().cloned().collect()),
                );
            }
        }
        Ok(())
    }
}
