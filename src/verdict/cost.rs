//! Adds up what a release's content has cost.

use std::collections::BTreeMap;

use super::assessment::Assessment;
use crate::evidence::receipt::{Outcome, Spend};
use crate::evidence::record::Record;
use crate::lanes::Lane;

/// What all recorded attempts on the assessed content spent, whatever became of them.
pub fn release_cost(assessments: &[Assessment]) -> Spend {
    // A record can stand for a lane under its old name and its new one, and must count once.
    let mut by_path = BTreeMap::new();
    for assessment in assessments {
        for record in &assessment.history {
            let is_recorded = !record.file.is_empty();
            if is_recorded && assessment.freshness.has_content_of(record) {
                by_path.insert(record.path(), cost_of(record, assessment.lane));
            }
        }
    }
    by_path.into_values().sum()
}

fn cost_of(record: &Record, lane: &Lane) -> Spend {
    let mut steps = record.steps.iter();
    let has_paid = steps.any(|step| step.outcome != Outcome::Skipped)
        && lane.pays_once_started(record.outcome == Outcome::Pass);
    if has_paid && record.spend.is_none() {
        Spend::UNKNOWN
    } else {
        record.spent()
    }
}
