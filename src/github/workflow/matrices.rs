//! Deals a plan's lanes out to the legs of the workflow's jobs.

use indexmap::IndexMap;

use super::Jobs;
use super::jobs::{SETTLE_JOB, lanes_per_leg};
use crate::evidence::receipt::Outcome;
use crate::lanes::Plan;
use crate::support::error::{Error, Result};

/// The legs of every job, each written as the action's `lanes` input takes it. A lane whose steps
/// will not run is kept away from its secrets. `attest` is the result that a person gives.
pub fn matrices<'a>(
    jobs: &'a Jobs,
    plan: &Plan,
    attest: Option<Outcome>,
) -> Result<IndexMap<&'a str, Vec<String>>> {
    let mut running: IndexMap<_, Vec<_>> = jobs
        .all
        .iter()
        .map(|job| (job.id.as_str(), Vec::new()))
        .collect();
    let mut settled: IndexMap<_, Vec<_>> = IndexMap::new();
    for planned in &plan.lanes {
        let lane = planned.lane;
        let runs = match attest {
            Some(result) => result == Outcome::Pass && lane.is_checklist(),
            None => planned.refusal.is_none(),
        };
        // A job finds the receipts that it needs by the gate in an artifact's name. Attestations
        // stay together, since one may need another.
        let leg = attest.is_none().then_some(&lane.gate);
        match jobs.of(lane).filter(|_| runs) {
            Some(job) => running.entry(&job.id).or_default().push(&lane.id),
            None if runs && !lane.steps.is_empty() => {
                return Err(Error::usage("today's workflow has no job for this lane of the tested commit").at(&lane.id)
      .remedy("name the other lanes, or start that commit's own workflow with `pretag dispatch --ref`"));
            }
            None => settled.entry(leg).or_default().push(&lane.id),
        }
    }
    let running = running.into_iter().map(|(job, ids)| {
        let legs = ids.chunks(lanes_per_leg(ids.len(), plan.lanes.len()));
        (job, legs.map(shell_words::join).collect())
    });
    let settled = (
        SETTLE_JOB,
        settled.values().map(shell_words::join).collect(),
    );
    Ok(running.chain([settled]).collect())
}
