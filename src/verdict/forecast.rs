//! Estimates from the records what a plan will cost.

use super::workflow_context::WorkflowContext;
use crate::evidence::receipt::Spend;
use crate::evidence::record::Records;
use crate::fingerprint::Project;
use crate::lanes::{Lane, Plan};
use crate::support::error::Result;

/// For each planned lane, what its last attempt with a known amount spent.
pub fn last_spends(
    project: &Project,
    plan: &Plan,
    workflow: &WorkflowContext,
) -> Result<Vec<Spend>> {
    // A plan that cannot cost anything needs no records, which take time to read.
    if !plan.lanes.iter().any(|planned| planned.lane.may_spend()) {
        return Ok(vec![Spend::default(); plan.lanes.len()]);
    }
    let records = workflow.evidence(project)?.records;
    Ok(plan
        .lanes
        .iter()
        .map(|planned| last_spend(planned.lane, &records))
        .collect())
}

fn last_spend(lane: &Lane, records: &Records) -> Spend {
    if !lane.may_spend() {
        return Spend::default();
    }
    match records
        .of_lane(&lane.id)
        .iter()
        .rfind(|record| record.spend.is_some())
    {
        Some(record) => record.spent(),
        None => Spend::UNKNOWN,
    }
}
