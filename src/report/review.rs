//! A set of receipts as a reviewer takes them in: each lane's newest attempt, worst first.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Serialize;

use super::wording::natural;
use crate::config::Policy;
use crate::evidence::receipt::{Outcome, Receipt, ordered};

const WORST_FIRST: [Outcome; 6] = [
    Outcome::Fail,
    Outcome::Blocked,
    Outcome::Cancelled,
    Outcome::Skipped,
    Outcome::Waived,
    Outcome::Pass,
];

#[derive(Serialize)]
pub struct Review<'a> {
    /// The worst outcome; a review of nothing is `skipped`.
    pub outcome: Outcome,
    pub headline: String,
    /// How many lanes had each outcome, worst first.
    pub counts: IndexMap<Outcome, usize>,
    pub commits: BTreeSet<&'a str>,
    /// What a reviewer must know beside the outcomes.
    pub notices: Vec<String>,
    /// By id.
    pub lanes: Vec<Lane<'a>>,
}

#[derive(Serialize)]
pub struct Lane<'a> {
    #[serde(flatten)]
    pub receipt: &'a Receipt,
    /// Older attempts, newest first.
    pub earlier: Vec<&'a Receipt>,
}

impl<'a> Review<'a> {
    /// `refused` counts the receipts that could not be read.
    pub fn new(receipts: impl IntoIterator<Item = &'a Receipt>, refused: usize) -> Self {
        let mut receipts = Vec::from_iter(receipts);
        // A fail wins a tie, as in `check`.
        let age = |receipt: &Receipt| {
            (
                ordered(receipt.finished, receipt.after),
                receipt.outcome == Outcome::Fail,
            )
        };
        receipts.sort_by(|a, b| (&a.lane, age(b), &a.id).cmp(&(&b.lane, age(a), &b.id)));
        let mut lanes: Vec<_> = (receipts.chunk_by(|a, b| a.lane == b.lane))
            .map(|attempts| Lane {
                receipt: attempts[0],
                earlier: attempts[1..].to_vec(),
            })
            .collect();
        lanes.sort_by_cached_key(|lane| natural(&lane.receipt.lane));
        let count = |outcome| {
            lanes
                .iter()
                .filter(|lane| lane.receipt.outcome == outcome)
                .count()
        };
        let counts: IndexMap<_, _> = WORST_FIRST
            .into_iter()
            .map(|outcome| (outcome, count(outcome)))
            .filter(|&(_, count)| count > 0)
            .collect();
        let commits = lanes.iter().map(|lane| &*lane.receipt.commit).collect();
        let (outcome, headline) = match counts.first() {
            None => (Outcome::Skipped, "No lane left a receipt".to_owned()),
            Some((Outcome::Pass, _)) if refused > 0 => {
                (Outcome::Blocked, "The evidence is incomplete".to_owned())
            }
            Some((&worst, &count)) => (worst, headline(worst, count, &lanes)),
        };
        Self {
            outcome,
            headline,
            notices: notices(&lanes, &commits, refused),
            counts,
            commits,
            lanes,
        }
    }

    /// The lanes that did not pass: those that hold a release up, then the others, each worst first.
    pub fn troubled(&self) -> impl Iterator<Item = &Lane<'a>> {
        let lanes = self.lanes.iter();
        let mut lanes: Vec<_> = lanes
            .filter(|lane| lane.receipt.outcome != Outcome::Pass)
            .collect();
        lanes.sort_by_key(|Lane { receipt, .. }| {
            (
                !holds_up(receipt),
                WORST_FIRST.iter().position(|it| *it == receipt.outcome),
            )
        });
        lanes.into_iter()
    }

    /// Every attempt, a lane's newest first.
    pub fn receipts(&self) -> impl Iterator<Item = &'a Receipt> {
        let lanes = self.lanes.iter();
        lanes.flat_map(|lane| std::iter::once(lane.receipt).chain(lane.earlier.iter().copied()))
    }
}

impl Lane<'_> {
    pub fn passed_after_failing(&self) -> bool {
        let failed = |earlier: &&Receipt| {
            earlier.outcome == Outcome::Fail && earlier.fingerprint == self.receipt.fingerprint
        };
        self.receipt.outcome == Outcome::Pass && self.earlier.iter().any(failed)
    }
}

fn headline(worst: Outcome, count: usize, lanes: &[Lane]) -> String {
    let ended = match (worst, count) {
        (Outcome::Pass, _) => "passed".to_owned(),
        (Outcome::Fail, _) => "failed".to_owned(),
        (_, 1) => format!("was {worst}"),
        _ => format!("were {worst}"),
    };
    match lanes {
        [only] => format!("{} {ended}", only.receipt.lane),
        _ if count == lanes.len() => format!("All {count} lanes {ended}"),
        _ => format!("{count} of {} lanes {ended}", lanes.len()),
    }
}

fn notices(lanes: &[Lane], commits: &BTreeSet<&str>, refused: usize) -> Vec<String> {
    const NAMED: usize = 5;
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
    let mut notice = |what: &str, holds: fn(&Lane) -> bool| {
        let ids = lanes.iter().filter(|lane| holds(lane));
        let ids: Vec<_> = ids.map(|lane| &*lane.receipt.lane).collect();
        match ids.len() {
            0 => {}
            1..=NAMED => notices.push(format!("{what}: {}", ids.join(", "))),
            all => notices.push(format!(
                "{what}: {} and {} more",
                ids[..NAMED].join(", "),
                all - NAMED
            )),
        }
    };
    notice(
        "Ran with uncommitted changes, so cannot be recorded",
        |lane| lane.receipt.dirty,
    );
    notice("Passed after failing on the same content", |lane| {
        lane.passed_after_failing()
    });
    notice("Ran with --set", |lane| !lane.receipt.set.is_empty());
    notice("Attested by a person", |lane| {
        lane.receipt.attestation.is_some()
    });
    notice("Judged by a model", |lane| lane.receipt.judge.is_some());
    notices
}

/// Whether this result, by itself, falls short of its gate's policy.
pub fn holds_up(receipt: &Receipt) -> bool {
    match receipt.outcome {
        Outcome::Pass | Outcome::Waived => false,
        Outcome::Fail => receipt.policy == Policy::MustPass,
        _ => !is_advisory(receipt),
    }
}

pub fn is_advisory(receipt: &Receipt) -> bool {
    receipt.policy == Policy::Advisory
}

pub fn seconds(elapsed: chrono::TimeDelta) -> f64 {
    elapsed.as_seconds_f64().max(0.0)
}

pub fn duration(elapsed: chrono::TimeDelta) -> String {
    match elapsed.num_seconds() {
        ..1 => format!("{} ms", elapsed.num_milliseconds().max(0)),
        1..60 => format!("{:.1} s", seconds(elapsed)),
        whole => format!("{} min {} s", whole / 60, whole % 60),
    }
}
