//! Groups a set of receipts by lane, and sums them up for a reviewer.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Serialize;

use super::natural_order::natural_key;
use crate::config::Policy;
use crate::evidence::receipt::{Outcome, Receipt, ordering_time};
use crate::support::cut;

const WORST_FIRST: [Outcome; 6] = [
    Outcome::Fail,
    Outcome::Blocked,
    Outcome::Cancelled,
    Outcome::Skipped,
    Outcome::Waived,
    Outcome::Pass,
];

/// The most lanes to name in one notice.
const MOST_NAMES: usize = 5;

/// What a set of receipts shows, without a verdict. `show --format json` prints this.
#[derive(Serialize)]
pub struct Review<'a> {
    /// The worst outcome. A review of no receipts is `skipped`.
    pub outcome: Outcome,
    pub headline: String,
    /// How many lanes had each outcome, worst first.
    pub counts: IndexMap<Outcome, usize>,
    /// The commits that the lanes' newest attempts tested.
    pub commits: BTreeSet<&'a str>,
    /// What a reviewer must know besides the outcomes.
    pub notices: Vec<String>,
    /// The lanes, sorted by id. Of several with one id, the one that ran last comes first.
    pub lanes: Vec<ReviewedLane<'a>>,
}

/// The receipts of one lane. Its runs on each chosen version, and on each release, are kept apart.
#[derive(Serialize)]
pub struct ReviewedLane<'a> {
    /// The newest attempt.
    #[serde(flatten)]
    pub receipt: &'a Receipt,
    /// The older attempts, newest first.
    pub earlier: Vec<&'a Receipt>,
    /// What tells these runs from the lane's others, such as ` with zod 3.18.0`. It is empty if the
    /// lane has no others.
    #[serde(skip)]
    pub variant: String,
}

impl<'a> Review<'a> {
    /// Reviews these receipts. `refused` is the number of others that could not be read.
    pub fn new(receipts: impl IntoIterator<Item = &'a Receipt>, refused: usize) -> Self {
        let lanes = group_by_lane(receipts.into_iter().collect());
        let mut counts = IndexMap::new();
        for outcome in WORST_FIRST {
            let count = lanes
                .iter()
                .filter(|lane| lane.receipt.outcome == outcome)
                .count();
            if count > 0 {
                counts.insert(outcome, count);
            }
        }
        let (outcome, headline) = match counts.first() {
            None => (Outcome::Skipped, "No lane left a receipt".to_owned()),
            Some((Outcome::Pass, _)) if refused > 0 => {
                (Outcome::Blocked, "The evidence is incomplete".to_owned())
            }
            Some((&worst, &count)) => (worst, headline(worst, count, &lanes)),
        };
        let commits = lanes
            .iter()
            .map(|lane| lane.receipt.commit.as_str())
            .collect();
        Self {
            outcome,
            headline,
            counts,
            notices: notices(&lanes, &commits, refused),
            commits,
            lanes,
        }
    }

    /// Every attempt. Each lane's come newest first.
    pub fn receipts(&self) -> impl Iterator<Item = &'a Receipt> {
        self.lanes
            .iter()
            .flat_map(|lane| std::iter::once(lane.receipt).chain(lane.earlier.iter().copied()))
    }

    /// The newest attempt of each lane.
    pub(super) fn newest_receipts(&self) -> impl Iterator<Item = &'a Receipt> {
        self.lanes.iter().map(|lane| lane.receipt)
    }

    /// The lanes that did not pass: first those that hold a release up, and in each group the worst first.
    pub(super) fn not_passed(&self) -> Vec<&ReviewedLane<'a>> {
        let mut lanes: Vec<_> = self
            .lanes
            .iter()
            .filter(|lane| lane.receipt.outcome != Outcome::Pass)
            .collect();
        lanes.sort_by_key(|lane| {
            let rank = WORST_FIRST
                .iter()
                .position(|&outcome| outcome == lane.receipt.outcome);
            (!holds_up_release(lane.receipt), rank)
        });
        lanes
    }
}

impl ReviewedLane<'_> {
    pub(super) fn name(&self) -> String {
        format!("{}{}", self.receipt.lane, self.variant)
    }

    /// Whether the lane passed, and an earlier attempt on the same content failed.
    pub(super) fn passed_after_failing(&self) -> bool {
        self.receipt.outcome == Outcome::Pass
            && self.earlier.iter().any(|earlier| {
                earlier.outcome == Outcome::Fail && earlier.fingerprint == self.receipt.fingerprint
            })
    }
}

fn group_by_lane(mut receipts: Vec<&Receipt>) -> Vec<ReviewedLane<'_>> {
    // Each lane's newest receipt comes first. A fail wins a tie, as it does in `check`.
    receipts.sort_by_key(|&receipt| {
        let time = ordering_time(receipt.finished, receipt.after);
        let is_fail = receipt.outcome == Outcome::Fail;
        (&receipt.lane, Reverse((time, is_fail)), &receipt.id)
    });
    let mut lanes = Vec::new();
    for of_lane in receipts.chunk_by(|a, b| a.lane == b.lane) {
        let mut by_variant: IndexMap<_, Vec<_>> = IndexMap::new();
        for &receipt in of_lane {
            by_variant
                .entry(variant_of(receipt))
                .or_default()
                .push(receipt);
        }
        let has_several = by_variant.len() > 1;
        for (variant, attempts) in by_variant {
            lanes.push(ReviewedLane {
                receipt: attempts[0],
                earlier: attempts[1..].to_vec(),
                variant: if has_several { variant } else { String::new() },
            });
        }
    }
    lanes.sort_by_cached_key(|lane| natural_key(&lane.receipt.lane));
    lanes
}

fn variant_of(receipt: &Receipt) -> String {
    let mut variant = receipt.label().replacen(&receipt.lane, "", 1);
    if receipt
        .ran_from
        .as_ref()
        .is_some_and(|checkout| *checkout != receipt.commit)
    {
        variant += &format!(" at {:.7}", receipt.commit);
    }
    variant
}

/// Such as "2 of 5 lanes failed", where `count` lanes have the `worst` outcome.
fn headline(worst: Outcome, count: usize, lanes: &[ReviewedLane]) -> String {
    let verb = match worst {
        Outcome::Pass => "passed".to_owned(),
        Outcome::Fail => "failed".to_owned(),
        _ if count == 1 => format!("was {worst}"),
        _ => format!("were {worst}"),
    };
    match lanes {
        [only] => format!("{} {verb}", only.receipt.lane),
        _ if count == lanes.len() => format!("All {count} lanes {verb}"),
        _ => format!("{count} of {} lanes {verb}", lanes.len()),
    }
}

/// Says whether a notice applies to a lane.
type NoticeCondition = fn(&ReviewedLane) -> bool;

/// The notices that go on to name the lanes to which they apply.
const LANE_NOTICES: [(&str, NoticeCondition); 5] = [
    (
        "Ran with uncommitted changes, so cannot be recorded",
        |lane| lane.receipt.dirty,
    ),
    ("Passed after failing on the same content", |lane| {
        lane.passed_after_failing()
    }),
    ("Ran with --set", |lane| !lane.receipt.set.is_empty()),
    ("Attested by a person", |lane| {
        lane.receipt.attestation.is_some() && lane.receipt.outcome != Outcome::Waived
    }),
    ("Judged by a model", |lane| lane.receipt.judge.is_some()),
];

fn notices(lanes: &[ReviewedLane], commits: &BTreeSet<&str>, refused: usize) -> Vec<String> {
    let mut notices = Vec::new();
    if refused > 0 {
        notices.push(format!(
            "Receipts that could not be read, and are not shown: {refused}"
        ));
    }
    if commits.len() > 1 {
        notices.push(format!(
            "These lanes ran on {} different commits",
            commits.len()
        ));
    }
    for (notice, applies_to) in LANE_NOTICES {
        let ids: Vec<_> = lanes
            .iter()
            .filter(|lane| applies_to(lane))
            .map(ReviewedLane::name)
            .collect();
        if !ids.is_empty() {
            notices.push(format!("{notice}: {}", cut::list(&ids, MOST_NAMES)));
        }
    }
    notices
}

/// Whether this result, taken by itself, falls short of its gate's policy.
pub fn holds_up_release(receipt: &Receipt) -> bool {
    match receipt.outcome {
        Outcome::Pass | Outcome::Waived => false,
        Outcome::Fail => receipt.policy == Policy::MustPass,
        Outcome::Blocked | Outcome::Skipped | Outcome::Cancelled => !is_advisory(receipt),
    }
}

pub fn is_advisory(receipt: &Receipt) -> bool {
    receipt.policy == Policy::Advisory
}
