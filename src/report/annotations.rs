//! Annotates a job of GitHub Actions with the lanes that did not pass, within GitHub's limits.

use super::receipt_text::failure_lines;
use super::review::{Review, is_advisory};
use crate::evidence::receipt::{Outcome, Receipt};

/// GitHub shows only this many annotations of each severity for a step.
const MOST_PER_SEVERITY: usize = 10;
/// GitHub cuts a message at 4,096 characters.
const MESSAGE_BYTES: usize = 4000;

/// A message that GitHub shows on the page of a workflow run.
pub struct Annotation {
    /// The workflow command: `error`, `warning` or `notice`.
    pub severity: &'static str,
    pub title: String,
    pub message: String,
}

impl Annotation {
    fn new(severity: &'static str, title: String, mut message: String) -> Self {
        message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
        Self {
            severity,
            title,
            message,
        }
    }
}

/// An annotation for each lane that did not pass. Where a severity has too many, its last
/// annotation lists the remaining lanes.
pub fn annotations(review: &Review) -> Vec<Annotation> {
    let mut annotations = Vec::new();
    for severity in ["error", "warning", "notice"] {
        let receipts: Vec<_> = review
            .not_passed()
            .into_iter()
            .map(|lane| lane.receipt)
            .filter(|receipt| severity_of(receipt) == severity)
            .collect();
        let described_count = if receipts.len() > MOST_PER_SEVERITY {
            MOST_PER_SEVERITY - 1
        } else {
            receipts.len()
        };
        let (described, remaining) = receipts.split_at(described_count);
        for receipt in described {
            let title = format!("{}: {}", receipt.label(), receipt.outcome);
            annotations.push(Annotation::new(
                severity,
                title,
                failure_lines(receipt).join("\n"),
            ));
        }
        if !remaining.is_empty() {
            let ids: Vec<_> = remaining.iter().map(|receipt| receipt.label()).collect();
            let title = format!("{} more lanes", ids.len());
            annotations.push(Annotation::new(severity, title, ids.join("\n")));
        }
    }
    annotations
}

fn severity_of(receipt: &Receipt) -> &'static str {
    match receipt.outcome {
        Outcome::Fail if !is_advisory(receipt) => "error",
        Outcome::Waived => "notice",
        _ => "warning",
    }
}
