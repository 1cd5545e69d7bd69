//! What a plan is likely to cost, by the records.

use super::WorkflowContext;
use crate::evidence::receipt::Spend;
use crate::evidence::record::Record;
use crate::fingerprint::Project;
use crate::lanes::{Plan, Planned};
use crate::support::error::Result;

/// For each planned lane, what its last attempt with a known amount spent.
pub fn last_spends(
    project: &Project,
    plan: &Plan,
    briefing: &WorkflowContext,
) -> Result<Vec<Spend>> {
    if !plan.lanes.iter().any(|planned| planned.lane.may_spend()) {
        return Ok(vec![Spend::default(); plan.lanes.len()]);
    }
    let records = briefing.evidence(project)?.records;
    let last = |Planned { lane, .. }: &Planned| {
        if lane.may_spend() {
            let known = records
                .of_lane(&lane.id)
                .iter()
                .rfind(|it| it.spend.is_some());
            known.map_or(Spend::UNKNOWN, Record::spent)
        } else {
            Spend::default()
        }
    };
    Ok(plan.lanes.iter().map(last).collect())
}
