//! Deals a plan's lanes out to the legs of the workflow's jobs.

use indexmap::IndexMap;

use super::Jobs;
use super::jobs::SETTLE_JOB;
use crate::plan::Lane;

/// GitHub's limit for one matrix.
const LEGS_PER_JOB: usize = 256;
/// Each leg uploads an artifact, and GitHub lists 1,000 of a run's: this leaves room for a re-run.
const LEGS_PER_RUN: usize = 450;

/// A lane has a runner to itself until there are too many of them.
pub fn lanes_per_leg(in_job: usize, in_run: usize) -> usize {
    in_job
        .div_ceil(LEGS_PER_JOB)
        .max(in_run.div_ceil(LEGS_PER_RUN))
        .max(1)
}

/// The legs of every job, each written as the action's `lanes` input takes it. A lane comes with
/// whether its steps will run; one whose steps will not is kept away from its secrets.
pub fn matrices<'a>(jobs: &'a Jobs, lanes: &[(&Lane, bool)]) -> IndexMap<&'a str, Vec<String>> {
    let mut running: IndexMap<_, Vec<_>> = jobs
        .all
        .iter()
        .map(|job| (job.id.as_str(), Vec::new()))
        .collect();
    // By gate, because a job finds the receipts that it needs by the gate in an artifact's name.
    let mut settled: IndexMap<_, Vec<_>> = IndexMap::new();
    for (lane, runs) in lanes {
        match jobs.of(lane).filter(|_| *runs) {
            Some(job) => running.entry(&job.id).or_default().push(&lane.id),
            None => settled.entry(&lane.gate).or_default().push(&lane.id),
        }
    }
    let running = running.into_iter().map(|(job, ids)| {
        let legs = ids.chunks(lanes_per_leg(ids.len(), lanes.len()));
        (job, legs.map(shell_words::join).collect())
    });
    let settled = (
        SETTLE_JOB,
        settled.values().map(shell_words::join).collect(),
    );
    running.chain([settled]).collect()
}
