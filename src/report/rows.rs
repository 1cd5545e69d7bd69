//! Each lane as a report lists it: what the verdict says, joined with the receipts at hand.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::attempt::{Attempt, Source};
use super::captioned::CaptionedVerdict;
use super::lane_outlook::LaneOutlook;
use super::review::{self, Review};
use crate::config::Policy;
use crate::evidence::receipt::Receipt;
use crate::support::template::Variables;
use crate::verdict::LaneVerdict;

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

/// Where a lane stands in a report, in this order.
#[derive(Serialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    InTheWay,
    /// It did not pass, and the release does not wait for it.
    Aside,
    Waived,
    Passed,
    /// It does not count, and has no receipt.
    Idle,
}

#[derive(Serialize)]
pub struct Row<'a> {
    pub lane: &'a str,
    pub gate: &'a str,
    pub axes: &'a Variables,
    /// A state of the verdict, or without one an outcome.
    pub state: String,
    pub part: Part,
    /// Its policy, where that is not the usual one.
    pub label: Option<String>,
    /// Where the result's own reason does not explain the state.
    why: Option<String>,
    pub is_unrecorded: bool,
    pub signer: Option<&'a str>,
    claimed_by: Option<&'a str>,
    pub result: Option<Attempt<'a>>,
    pub anchor: String,
}

pub struct Rows<'a> {
    /// Worst first.
    pub lanes: Vec<Row<'a>>,
    /// The receipts that no row stands on.
    pub others: Vec<Attempt<'a>>,
    /// The lanes whose newest receipt is among those.
    pub passed_over: Vec<&'a str>,
}

impl<'a> Rows<'a> {
    pub fn new(review: &Review<'a>, verdict: Option<&'a CaptionedVerdict>) -> Self {
        let by_id: HashMap<_, _> = review.receipts().map(|it| (&it.id, it)).collect();
        let newest = || review.lanes.iter().map(|lane| lane.receipt);
        let by_lane: HashMap<_, _> = newest().map(|it| (&it.lane, it)).collect();
        let judged = verdict.iter().flat_map(|verdict| &verdict.verdict.lanes);
        let mut lanes: Vec<_> = judged
            .map(|judged| {
                let record = judged.result_once_recorded();
                let newest = by_lane.get(&judged.lane).copied();
                let source = record.map(|record| match by_id.get(&record.receipt.id) {
                    Some(receipt) if receipt.outcome == record.outcome => Source::Receipt(receipt),
                    _ => Source::Record(record),
                });
                match (judged.counts, newest) {
                    (false, Some(receipt)) => Row::ran(receipt, Some("not required")),
                    (false, None) => Row::judged(judged, None),
                    _ => Row::judged(judged, source.or(newest.map(Source::Receipt))),
                }
            })
            .collect();
        let mut shown = HashSet::new();
        shown.extend(
            lanes
                .iter()
                .filter_map(|row| Some(&row.result.as_ref()?.receipt()?.id)),
        );
        let known = HashSet::<_>::from_iter(lanes.iter().map(|row| row.lane));
        for receipt in newest().filter(|it| !known.contains(&*it.lane)) {
            if shown.insert(&receipt.id) || verdict.is_none() {
                lanes.push(Row::ran(receipt, verdict.map(|_| "not in the config")));
            }
        }
        for (number, row) in lanes.iter_mut().enumerate() {
            row.anchor = format!("lane-{number}");
        }
        lanes.sort_by_key(|row| (row.part, rank(&row.state)));
        let is_other = |receipt: &&Receipt| !shown.contains(&receipt.id);
        Self {
            others: review
                .receipts()
                .filter(is_other)
                .map(Attempt::of)
                .collect(),
            passed_over: newest().filter(is_other).map(|it| &*it.lane).collect(),
            lanes,
        }
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Attempt<'a>> {
        self.lanes
            .iter()
            .flat_map(|row| &row.result)
            .chain(&self.others)
    }

    /// How many lanes are in each state, worst first.
    pub fn counts(&self) -> Vec<(&'static str, usize)> {
        let count = |state| self.lanes.iter().filter(|row| row.state == state).count();
        let counts = WORST_FIRST.into_iter().map(|state| (state, count(state)));
        counts.filter(|(_, count)| *count > 0).collect()
    }
}

fn rank(state: &str) -> Option<usize> {
    WORST_FIRST.iter().position(|other| *other == state)
}

fn part(state: &str, is_in_the_way: bool) -> Part {
    match state {
        _ if is_in_the_way => Part::InTheWay,
        "pass" => Part::Passed,
        "waived" => Part::Waived,
        "not-required" => Part::Idle,
        _ => Part::Aside,
    }
}

fn label(policy: Policy) -> Option<String> {
    (policy != Policy::MustPass).then(|| policy.to_string())
}

impl<'a> Row<'a> {
    fn judged(judged: &'a LaneVerdict, source: Option<Source<'a>>) -> Self {
        let outlook = LaneOutlook::new(judged);
        let state = outlook.state.to_string();
        Self {
            lane: &judged.lane,
            gate: &judged.gate,
            axes: &judged.axes,
            part: part(&state, judged.is_in_the_way()),
            label: if judged.counts {
                label(judged.policy)
            } else {
                None
            },
            why: outlook.why,
            is_unrecorded: outlook.is_unrecorded,
            signer: outlook.signer,
            claimed_by: outlook.claimed_by,
            result: source.map(Attempt::new),
            anchor: String::new(),
            state,
        }
    }

    /// A lane that is known by its receipt alone. `uncounted` is why a verdict leaves it out.
    fn ran(receipt: &'a Receipt, uncounted: Option<&str>) -> Self {
        let state = receipt.outcome.to_string();
        let matters = uncounted.is_none() && review::holds_up(receipt);
        Self {
            lane: &receipt.lane,
            gate: &receipt.gate,
            axes: &receipt.axes,
            part: part(&state, matters),
            label: uncounted.map(String::from).or(label(receipt.policy)),
            why: None,
            is_unrecorded: false,
            signer: None,
            claimed_by: None,
            result: Some(Attempt::of(receipt)),
            anchor: String::new(),
            state,
        }
    }
}
