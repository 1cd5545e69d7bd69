//! Finds what keeps a schedule from running a lane. Without it, the schedule would start the same
//! lanes day after day, only to skip them or to repeat the fail of a lane that they need.

use std::collections::{BTreeSet, HashMap};

use crate::evidence::record::State;
use crate::lanes::Lane;

pub struct ObstacleFinder<'a> {
    pub lanes: &'a [Lane],
    /// The state of each lane, with the results that wait to be recorded.
    pub states: Vec<State>,
    pub due: BTreeSet<usize>,
    pub allow_paid: bool,
    /// The ids of an older release's lanes that today's workflow cannot run.
    pub without_job: &'a BTreeSet<String>,
    /// The answers so far, by the lane's index.
    pub cache: HashMap<usize, Option<String>>,
}

impl ObstacleFinder<'_> {
    /// Why the lane with this index cannot get a result, if it cannot.
    pub fn find(&mut self, index: usize) -> Option<String> {
        if let Some(cached) = self.cache.get(&index) {
            return cached.clone();
        }
        let lanes = self.lanes;
        let lane = &lanes[index];
        let obstacle = if lane.is_checklist() {
            Some("is a checklist for a person".to_owned())
        } else if self.without_job.contains(&lane.id) {
            Some("today's workflow has no job for it".to_owned())
        } else if lane.is_paid() && !self.allow_paid {
            Some("costs money, and the schedule has no `allow-paid`".to_owned())
        } else if let Some(&need) = lane.needs.iter().find(|&&need| !self.can_be_met(need)) {
            Some(format!("needs {}, which has no fresh pass", lanes[need].id))
        } else {
            None
        };
        self.cache.insert(index, obstacle.clone());
        obstacle
    }

    /// Whether a needed lane has passed, or could pass in this run.
    fn can_be_met(&mut self, need: usize) -> bool {
        match self.states[need] {
            State::Pass => true,
            State::Fail | State::Waived if !self.due.contains(&need) => false,
            _ => self.find(need).is_none(),
        }
    }
}
