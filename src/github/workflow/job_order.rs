//! Works out which jobs must wait for which.

use std::collections::HashSet;

use super::job::{GateJob, PLAN_JOB, SETTLE_JOB};
use crate::lanes::Runbook;
use crate::support::error::Result;

/// Fills in each job's `waits_for` and `follows`.
pub fn link_jobs(jobs: &mut [GateJob], runbook: &Runbook) -> Result<()> {
    for index in 0..jobs.len() {
        jobs[index].waits_for = predecessors(jobs, index);
    }
    // Of two jobs that clash, the one that starts later waits, so that this adds no cycle.
    let order = start_order(jobs, runbook)?;
    for (position, &index) in order.iter().enumerate() {
        let job = &jobs[index];
        let clashing_ids = order[..position]
            .iter()
            .map(|&earlier| &jobs[earlier])
            .filter(|earlier| earlier.clashes_with(job) && !job.waits_for.contains(&earlier.id))
            .map(|earlier| earlier.id.clone())
            .collect();
        jobs[index].follows = clashing_ids;
    }
    Ok(())
}

/// The ids of the jobs that must have ended before the one at `index` starts.
fn predecessors(jobs: &[GateJob], index: usize) -> Vec<String> {
    let job = &jobs[index];
    let mut ids = vec![PLAN_JOB.to_owned()];
    if !job.needs.is_empty() {
        // A needed lane may get its result without running.
        ids.push(SETTLE_JOB.to_owned());
    }
    for other in jobs {
        if job.needs.contains(&other.placement.gate) {
            ids.push(other.id.clone());
        }
    }
    // GitHub applies `max-parallel` to each job alone, so the limited jobs of a gate take turns.
    if job.placement.max_parallel.is_some() {
        let previous = jobs[..index].iter().rfind(|other| {
            other.placement.gate == job.placement.gate && other.placement.max_parallel.is_some()
        });
        if let Some(previous) = previous {
            ids.push(previous.id.clone());
        }
    }
    ids
}

/// The indices of the jobs, each after those that it waits for. This can fail, because overrides
/// can make two gates need each other although no lane needs itself.
fn start_order(jobs: &[GateJob], runbook: &Runbook) -> Result<Vec<usize>> {
    let mut order = Vec::new();
    let mut ended = HashSet::from([PLAN_JOB, SETTLE_JOB]);
    let mut waiting: Vec<_> = (0..jobs.len()).collect();
    while let Some(&first_waiting) = waiting.first() {
        let (ready, blocked): (Vec<_>, Vec<_>) = waiting.into_iter().partition(|&index| {
            jobs[index]
                .waits_for
                .iter()
                .all(|id| ended.contains(id.as_str()))
        });
        let gate = &jobs[first_waiting].placement.gate;
        runbook.source.place(&["gates", gate, "needs"]).ensure(
            !ready.is_empty(),
            "this gate waits for gates that need one another, which jobs cannot do",
            "split one of these gates, so that their needs go only one way",
        )?;
        ended.extend(ready.iter().map(|&index| jobs[index].id.as_str()));
        order.extend(ready);
        waiting = blocked;
    }
    Ok(order)
}
