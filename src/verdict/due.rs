//! Narrows a scheduled run to the lanes that are due.

use std::collections::{BTreeSet, HashMap};

use super::assessment::{Assessment, assess_for_planning};
use super::evidence::Evidence;
use super::scope::Scope;
use super::versions::{RetryFails, VersionCheck};
use crate::evidence::record::State;
use crate::fingerprint::Project;
use crate::lanes::PlanRequest;
use crate::support::console;
use crate::support::error::Result;
use crate::support::template::Variables;

/// Narrows the request to the lanes that lack a fresh result for their tools' current versions,
/// and that could get one. Returns why each other lane of the schedule is left out, by its id.
pub fn narrow_to_due(
    project: &Project,
    request: &mut PlanRequest,
    evidence: &Evidence,
    versions: &mut VersionCheck,
) -> Result<HashMap<String, String>> {
    let scope = Scope::of_profile(request.profile.clone());
    let assessments = assess_for_planning(project, evidence, &scope)?;
    let mut due = BTreeSet::new();
    let mut left_out = HashMap::new();
    for (index, assessment) in assessments.iter().enumerate() {
        let lane = assessment.lane;
        if !assessment.counts() || (scope.profile.is_none() && lane.is_requested()) {
            continue;
        }
        if !assessment.standing.is_decided() && lane.supported.is_empty() {
            due.insert(index);
            continue;
        }
        let records = evidence.records.of_lane(&lane.id);
        let wanted =
            versions.wanted_runs(assessment, records, &Variables::new(), RetryFails::No)?;
        if !wanted.runs.is_empty() || !assessment.standing.is_decided() {
            wanted.add_to(request, index);
            due.insert(index);
        } else {
            let state = assessment.standing.state;
            left_out.insert(
                lane.id.clone(),
                format!("not due: its result ({state}) is current"),
            );
        }
    }

    let mut obstacles = ObstacleFinder {
        assessments: &assessments,
        due: &due,
        allow_paid: request.allow_paid,
        cache: HashMap::new(),
    };
    let mut pending = BTreeSet::new();
    for &index in &due {
        let lane = assessments[index].lane;
        let Some(obstacle) = obstacles.find(index) else {
            pending.insert(index);
            continue;
        };
        if !lane.is_checklist() {
            console::warn(format!("{} is due, but {obstacle}", lane.id));
        }
        left_out.insert(lane.id.clone(), obstacle);
    }
    request.pending = Some(pending);
    Ok(left_out)
}

/// Finds what keeps a schedule from running a lane. Without it, the schedule would start the same
/// lanes day after day, only to skip them or to repeat the fail of a lane that they need.
struct ObstacleFinder<'a> {
    assessments: &'a [Assessment<'a>],
    due: &'a BTreeSet<usize>,
    allow_paid: bool,
    /// The answers so far, by the lane's index.
    cache: HashMap<usize, Option<String>>,
}

impl ObstacleFinder<'_> {
    /// Why the lane with this index cannot get a result, if it cannot.
    fn find(&mut self, index: usize) -> Option<String> {
        if let Some(cached) = self.cache.get(&index) {
            return cached.clone();
        }
        let lane = self.assessments[index].lane;
        let obstacle = if lane.is_checklist() {
            Some("is a checklist for a person".to_owned())
        } else if lane.is_paid() && !self.allow_paid {
            Some("costs money, and the schedule has no `allow-paid`".to_owned())
        } else if let Some(&need) = lane.needs.iter().find(|&&need| !self.can_be_met(need)) {
            let id = &self.assessments[need].lane.id;
            Some(format!("needs {id}, which has no fresh pass"))
        } else {
            None
        };
        self.cache.insert(index, obstacle.clone());
        obstacle
    }

    /// Whether a needed lane has passed, or could pass in this run.
    fn can_be_met(&mut self, need: usize) -> bool {
        let standing = self.assessments[need].standing;
        if standing.state == State::Pass {
            return true;
        }
        let may_run = self.due.contains(&need) || !standing.is_decided();
        may_run && self.find(need).is_none()
    }
}
