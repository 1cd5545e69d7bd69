//! Deals a plan's lanes out to the legs of the workflow's jobs.

use indexmap::IndexMap;

use super::job::{SETTLE_JOB, lanes_per_leg};
use super::jobs::WorkflowJobs;
use crate::evidence::receipt::Outcome;
use crate::lanes::{Lane, Plan};
use crate::support::error::{Error, Result};

/// The legs of every job, by job id. Each leg is written as the action's `lanes` input takes it.
///
/// A lane whose steps will not run goes to the settle job, which keeps it away from its secrets.
/// `attest` is the result that a person gives to the lanes, if that is what the run is for.
pub fn matrices<'a>(
    jobs: &'a WorkflowJobs,
    plan: &Plan,
    attest: Option<Outcome>,
) -> Result<IndexMap<&'a str, Vec<String>>> {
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
    for (job_id, lane_ids) in lanes_by_job {
        let leg_size = lanes_per_leg(lane_ids.len(), plan.lanes.len());
        matrices.insert(
            job_id,
            lane_ids.chunks(leg_size).map(shell_words::join).collect(),
        );
    }
    matrices.insert(
        SETTLE_JOB,
        settle_legs.values().map(shell_words::join).collect(),
    );
    Ok(matrices)
}

fn no_job_error(lane: &Lane) -> Error {
    Error::usage("today's workflow has no job for this lane of the tested commit")
        .at(&lane.id)
        .remedy(
            "name the other lanes, or start that commit's own workflow with `pretag dispatch --ref`",
        )
}
