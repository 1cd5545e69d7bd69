//! Lists the lanes of a report: what the verdict says of each, joined with the receipts at hand.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use super::attempt::Attempt;
use super::captioned::CaptionedVerdict;
use super::review::Review;
use super::row::{ReportRow, ReportSection};
use crate::verdict::Verdict;

/// The states that a row can have: those of a verdict, and the outcomes of a receipt.
const WORST_FIRST: [&str; 10] = [
    "fail",
    "blocked",
    "untrusted",
    "cancelled",
    "skipped",
    "stale",
    "missing",
    "waived",
    "pass",
    "not-required",
];

/// How many lanes are in one state, and hold up the release or do not.
#[derive(Serialize)]
pub struct StateCount {
    state: &'static str,
    count: usize,
    /// For lanes that did not pass and need not: why not, such as `advisory`.
    excuse: Option<String>,
}

/// The rows of a report, and the receipts that none of them shows.
pub struct ReportRows<'a> {
    /// The rows, worst first.
    pub lanes: Vec<ReportRow<'a>>,
    /// The receipts that are no row's result.
    pub other_attempts: Vec<Attempt<'a>>,
    /// The ids of the lanes whose newest receipt is among the other attempts.
    pub passed_over: Vec<&'a str>,
}

impl<'a> ReportRows<'a> {
    pub fn new(review: &Review<'a>, captioned: Option<&'a CaptionedVerdict>) -> Self {
        let mut lanes = match captioned {
            Some(captioned) => rows_of_verdict(&captioned.verdict, review),
            None => review
                .newest_receipts()
                .map(ReportRow::from_receipt)
                .collect(),
        };
        let mut variants = HashMap::new();
        for lane in review.lanes.iter().filter(|lane| !lane.variant.is_empty()) {
            for receipt in lane.earlier.iter().chain([&lane.receipt]) {
                variants.insert(receipt.id.as_str(), &lane.variant);
            }
        }
        for (number, row) in lanes.iter_mut().enumerate() {
            if let Some(result) = &row.result {
                let variant = variants.get(result.facts.receipt_id).copied();
                row.has_siblings = variant.is_some();
                row.variant
                    .clone_from(variant.unwrap_or(&result.facts.chosen_versions));
            }
            row.anchor = format!("lane-{number}");
            row.annotate(captioned.map(|captioned| &captioned.verdict));
        }
        lanes.sort_by_key(|row| {
            (
                row.section,
                WORST_FIRST.iter().position(|&state| state == row.state),
            )
        });

        let shown = shown_receipt_ids(&lanes);
        let other_attempts = review
            .receipts()
            .filter(|receipt| !shown.contains(&receipt.id))
            .map(Attempt::from_receipt)
            .collect();
        let passed_over = review
            .newest_receipts()
            .filter(|receipt| !shown.contains(&receipt.id))
            .map(|receipt| receipt.lane.as_str())
            .collect();
        Self {
            lanes,
            other_attempts,
            passed_over,
        }
    }

    /// The rows' results, then the other attempts.
    pub fn attempts(&self) -> impl Iterator<Item = &Attempt<'a>> {
        self.results().chain(&self.other_attempts)
    }

    /// The result of each row that has one.
    pub fn results(&self) -> impl Iterator<Item = &Attempt<'a>> {
        self.lanes.iter().filter_map(|row| row.result.as_ref())
    }

    /// How many lanes are in each state, worst first.
    pub fn counts(&self) -> Vec<StateCount> {
        let mut counts = Vec::new();
        for state in WORST_FIRST {
            let mut by_excuse: BTreeMap<_, usize> = BTreeMap::new();
            for row in self.lanes.iter().filter(|row| row.state == state) {
                let excuse = match row.section {
                    ReportSection::Aside => row.label.clone(),
                    _ => None,
                };
                *by_excuse.entry(excuse).or_default() += 1;
            }
            for (excuse, count) in by_excuse {
                counts.push(StateCount {
                    state,
                    count,
                    excuse,
                });
            }
        }
        counts
    }
}

/// A row for each lane of the verdict, then one for each lane that only the receipts know.
fn rows_of_verdict<'a>(verdict: &'a Verdict, review: &Review<'a>) -> Vec<ReportRow<'a>> {
    let by_id: HashMap<_, _> = review
        .receipts()
        .map(|receipt| (&receipt.id, receipt))
        .collect();
    let mut newest_by_lane = HashMap::new();
    for receipt in review.newest_receipts() {
        newest_by_lane.entry(&receipt.lane).or_insert(receipt);
    }

    let mut rows = Vec::new();
    for lane in &verdict.lanes {
        let newest = newest_by_lane.get(&lane.lane).copied();
        if !lane.counts {
            rows.push(match newest {
                Some(receipt) => ReportRow::uncounted(receipt, "not required"),
                None => ReportRow::from_verdict(lane, None),
            });
            continue;
        }
        // A receipt has more to show than its record, so it is preferred if the two agree.
        let result = match lane.result_once_recorded() {
            Some(record) => match by_id.get(&record.receipt.id) {
                Some(receipt) if receipt.outcome == record.outcome => {
                    Some(Attempt::from_receipt(receipt))
                }
                _ => Some(Attempt::from_record(record)),
            },
            None => newest.map(Attempt::from_receipt),
        };
        rows.push(ReportRow::from_verdict(lane, result));
    }

    rows.extend(rows_beside_verdict(&rows, review));
    rows
}

/// A row for each lane that only the receipts know, and for each further version that a lane ran on.
fn rows_beside_verdict<'a>(rows: &[ReportRow<'a>], review: &Review<'a>) -> Vec<ReportRow<'a>> {
    let shown = shown_receipt_ids(rows);
    let sections: HashMap<_, _> = rows.iter().map(|row| (row.lane, row.section)).collect();
    let mut beside = Vec::new();
    // A receipt that bears a lane's former name is shown in that lane's row already.
    for lane in review
        .lanes
        .iter()
        .filter(|lane| !shown.contains(&lane.receipt.id))
    {
        let receipt = lane.receipt;
        match sections.get(receipt.lane.as_str()) {
            None => beside.push(ReportRow::uncounted(receipt, "not in the config")),
            Some(_) if lane.variant.is_empty() => {}
            Some(ReportSection::InTheWay) => beside.push(ReportRow::from_receipt(receipt)),
            Some(_) => beside.push(ReportRow::uncounted(receipt, "does not decide")),
        }
    }
    beside
}

fn shown_receipt_ids<'a>(rows: &[ReportRow<'a>]) -> HashSet<&'a String> {
    rows.iter()
        .filter_map(|row| row.result.as_ref()?.receipt())
        .map(|receipt| &receipt.id)
        .collect()
}
