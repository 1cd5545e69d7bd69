//! The job summary and the annotations, within GitHub's limits.

use minijinja::Value;
use minijinja::value::Serde;

use super::captioned::CaptionedVerdict;
use super::review::{self, Review};
use super::rows::{Part, Rows};
use super::top::Top;
use super::{markup, text};
use crate::evidence::receipt::Outcome;
use crate::support::error::Result;

/// GitHub drops a step's whole summary past 1 MiB. The rest is for what else the step writes.
const SUMMARY: usize = 900 << 10;
/// GitHub shows ten annotations of each severity for a step, and cuts each at 4,096 characters.
const ANNOTATIONS: usize = 10;
const ANNOTATION: usize = 4000;

pub fn job_summary(review: &Review, verdict: Option<&CaptionedVerdict>) -> Result<String> {
    fitting(review, verdict, SUMMARY)
}

/// It leaves room for `check`'s own text, which follows it.
pub fn verdict_summary(verdict: &CaptionedVerdict) -> Result<String> {
    fitting(&Review::new([], 0), Some(verdict), SUMMARY / 2)
}

/// Shows fewer lanes, worst first, until it fits.
fn fitting(review: &Review, verdict: Option<&CaptionedVerdict>, room: usize) -> Result<String> {
    let all = Rows::new(review, verdict);
    let top = Value::from(Serde(Top::new(review, verdict, &all)));
    let before = |part| all.lanes.partition_point(|row| row.part < part);
    let whole = (before(Part::Idle), before(Part::Passed));
    let (mut rows, mut details) = whole;
    loop {
        let context = [
            ("top", top.clone()),
            ("lanes", Value::from(Serde(&all.lanes[..rows]))),
            ("details", Value::from(details)),
            ("shortened", Value::from((rows, details) != whole)),
        ];
        let summary = markup::render("summary.html", Value::from_pairs(context))?;
        match details {
            _ if summary.len() <= room || rows == 0 => return Ok(summary),
            0 => rows /= 2,
            _ => details /= 2,
        }
    }
}

pub struct Annotation {
    /// The workflow command: `error`, `warning` or `notice`.
    pub severity: &'static str,
    pub title: String,
    pub message: String,
}

pub fn annotations(review: &Review) -> Vec<Annotation> {
    let mut annotations = Vec::new();
    for severity in ["error", "warning", "notice"] {
        let receipts = review.troubled().map(|lane| lane.receipt);
        let receipts: Vec<_> = receipts
            .filter(|receipt| match receipt.outcome {
                Outcome::Fail if !review::is_advisory(receipt) => severity == "error",
                Outcome::Waived => severity == "notice",
                _ => severity == "warning",
            })
            .collect();
        let alone = if receipts.len() > ANNOTATIONS {
            ANNOTATIONS - 1
        } else {
            receipts.len()
        };
        let mut add = |title, message: String| {
            let message = message[..message.floor_char_boundary(ANNOTATION)].to_owned();
            annotations.push(Annotation {
                severity,
                title,
                message,
            });
        };
        for receipt in &receipts[..alone] {
            add(
                format!("{}: {}", receipt.lane, receipt.outcome),
                text::trouble(receipt).join("\n"),
            );
        }
        let rest: Vec<_> = receipts[alone..]
            .iter()
            .map(|receipt| &*receipt.lane)
            .collect();
        if !rest.is_empty() {
            add(format!("{} more lanes", rest.len()), rest.join("\n"));
        }
    }
    annotations
}
