//! Estimates from the records what a plan will cost.

use super::workflow_context::WorkflowContext;
use crate::evidence::receipt::{Spend, SpendHistories, SpendHistory};
use crate::evidence::record::Record;
use crate::fingerprint::Project;
use crate::lanes::{Lane, Plan};
use crate::support::error::Result;

/// What the records say about the cost of each planned lane.
pub fn spend_histories(
    project: &Project,
    plan: &Plan,
    workflow: &WorkflowContext,
) -> Result<SpendHistories> {
    let lanes = plan.lanes.iter().map(|planned| planned.lane);
    let budgeted: Vec<&Lane> = lanes.filter(|lane| lane.is_budgeted()).collect();
    // A plan that cannot cost anything needs no records, which take time to read.
    if budgeted.is_empty() {
        return Ok(SpendHistories::new());
    }
    let records = workflow.evidence(project)?.records;
    Ok(budgeted
        .into_iter()
        .map(|lane| (lane.id.clone(), history(lane, records.of_lane(&lane.id))))
        .collect())
}

/// For each planned lane, what its last whole attempt with a known amount spent.
pub fn last_spends(
    project: &Project,
    plan: &Plan,
    workflow: &WorkflowContext,
) -> Result<Vec<Spend>> {
    let histories = spend_histories(project, plan, workflow)?;
    Ok(plan
        .lanes
        .iter()
        .map(|planned| histories.get(&planned.lane.id).copied())
        .map(|history| history.unwrap_or_default().last)
        .collect())
}

fn history(lane: &Lane, records: &[Record]) -> SpendHistory {
    let mut history = SpendHistory::default();
    if lane.may_spend() {
        history.last = Spend::UNKNOWN;
    }
    for record in records {
        history.add_attempt(record.outcome, record.spent(), record.trials.as_ref());
    }
    history
}
