//! Deals a plan's lanes out to the legs of the workflow's jobs.

use indexmap::IndexMap;

use super::job::{SETTLE_JOB, lanes_per_leg};
use super::jobs::WorkflowJobs;
use super::leg::Leg;
use crate::evidence::receipt::Outcome;
use crate::lanes::{Lane, Plan};
use crate::support::error::{Error, Result};

/// The legs of every job, by job id.
pub type Matrices<'a> = IndexMap<&'a str, Vec<Leg>>;

/// A lane whose steps will not run goes to the settle job, which keeps it away from its secrets.
/// `attest` is the result that a person gives to the lanes, if that is what the run is for.
/// `joins_legs` says whether the workflow's timeouts allow for [`super::job::JoinedLegs`].
pub fn matrices<'a>(
    jobs: &'a WorkflowJobs,
    plan: &Plan,
    attest: Option<Outcome>,
    joins_legs: bool,
) -> Result<Matrices<'a>> {
    let mut lanes_by_job: IndexMap<_, Vec<_>> = jobs
        .gate_jobs
        .iter()
        .map(|job| (job.id.as_str(), Vec::new()))
        .collect();
    let mut settle_legs: IndexMap<_, Vec<_>> = IndexMap::new();
    for planned in &plan.lanes {
        let lane = planned.lane;
        let may_run = match attest {
            Some(result) => result == Outcome::Pass && lane.is_checklist(),
            None => planned.refusal.is_none(),
        };
        if may_run && let Some(job) = jobs.for_lane(lane) {
            lanes_by_job.entry(&job.id).or_default().push(&lane.id);
        } else if may_run && !lane.steps.is_empty() {
            return Err(no_job_error(lane));
        } else {
            // Each gate gets its own leg, because a job finds the receipts that it needs by the
            // gate in an artifact's name. Attested lanes share one, since they may need each other.
            let leg = if attest.is_some() {
                None
            } else {
                Some(&lane.gate)
            };
            settle_legs.entry(leg).or_default().push(&lane.id);
        }
    }

    let mut matrices = IndexMap::new();
    for (job, (job_id, lane_ids)) in jobs.gate_jobs.iter().zip(lanes_by_job) {
        let mut leg_size = lanes_per_leg(lane_ids.len(), plan.lanes.len());
        if joins_legs && let Some(joined) = &job.joined_legs {
            leg_size = leg_size.max(joined.lanes_per_leg);
        }
        matrices.insert(job_id, lane_ids.chunks(leg_size).map(leg_of).collect());
    }
    let settle_legs = settle_legs.values().map(|lane_ids| leg_of(lane_ids));
    matrices.insert(SETTLE_JOB, settle_legs.collect());
    Ok(matrices)
}

fn leg_of(lane_ids: &[&String]) -> Leg {
    Leg {
        lanes: lane_ids.iter().copied().cloned().collect(),
    }
}

fn no_job_error(lane: &Lane) -> Error {
    Error::usage("today's workflow has no job for this lane of the tested commit")
        .at(&lane.id)
        .remedy(
            "name the other lanes, or start that commit's own workflow with `pretag dispatch --ref`",
        )
}
