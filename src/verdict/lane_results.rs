//! Gives `bisect` all that is known of one lane, recorded or not.

use std::path::Path;

use super::assess::assess_for_planning;
use super::evidence::WaitingPlace;
use super::pending::recorded_or_recordable;
use super::scope::Scope;
use super::select::recordable_results;
use super::workflow_context::WorkflowContext;
use crate::evidence::record::{Freshness, Record};
use crate::fingerprint::Project;
use crate::support::error::Result;

/// The results of the lane with this index, with those in the folder of `receipts`, and the
/// conditions under which they are fresh.
pub fn results_at_hand(
    project: &Project,
    index: usize,
    workflow: &WorkflowContext,
    receipts: &Path,
) -> Result<(Vec<Record>, Freshness)> {
    let mut evidence = workflow.evidence(project)?;
    let folder = Some(receipts).filter(|folder| folder.exists());
    evidence.add_unrecorded(WaitingPlace::Receipts, recordable_results(folder));
    let assessment = assess_for_planning(project, &evidence, &Scope::default())?.swap_remove(index);
    let records = recorded_or_recordable(&evidence, &assessment.lane.id);
    Ok((records.cloned().collect(), assessment.freshness))
}
