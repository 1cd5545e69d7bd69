//! The summary that `run`, `attest` and `dispatch` end with: each lane's result, and what to do next.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::output::OutputFormat;
use crate::commands::{LaneReceipt, LaneReceipts};
use crate::config::Policy;
use crate::evidence::receipt::{Outcome, Receipt};
use crate::report::{badge_width, badge_with_width, remedy_for};
use crate::support::console::{self, STRONG, paint};
use crate::support::error::Result;

pub const ALLOW_PAID_ADVICE: &str = "add --allow-paid to run the lanes that cost money";

/// `advice` is printed before the advice that the receipts give. `retry` is the command that
/// tries a blocked lane once more.
pub fn print(
    results: &LaneReceipts,
    advice: &[String],
    retry: &str,
    format: OutputFormat,
) -> Result<()> {
    let spend = results.spend();
    if format == OutputFormat::Json {
        return console::json(&json!({
            "lanes": lanes_json(results),
            "spend": spend.known,
            "spend_incomplete": spend.is_incomplete,
        }));
    }
    let width = badge_width(results.receipts().map(|receipt| receipt.outcome));
    let mut lines = Vec::new();
    for result in &results.0 {
        lines.extend(lane_lines(result, width));
    }
    lines.push(paint(STRONG, outcome_counts(results)));
    if spend.is_reported() {
        lines.push(format!("Spent {spend}"));
    }
    for step in advice.iter().chain(&next_steps(results, retry)) {
        lines.push(format!("Next: {step}"));
    }
    console::out(lines.join("\n"))
}

pub fn lanes_json(results: &LaneReceipts) -> Vec<Value> {
    results.0.iter().map(lane_json).collect()
}

fn lane_json(result: &LaneReceipt) -> Value {
    let receipt = &result.receipt;
    let trials = receipt.trials.as_ref().map(|trials| {
        json!({ "passed": trials.passed, "failed": trials.failed, "blocked": trials.blocked })
    });
    json!({
        "lane": receipt.lane,
        "release": result.release,
        "outcome": receipt.outcome,
        "reason": receipt.reason,
        "tools": receipt.tools,
        "since_last_pass": result.regression,
        "policy": receipt.policy,
        "dirty": receipt.dirty,
        "experiment": receipt.experiment,
        "trials": trials,
        "spend": receipt.spend,
        "spend_incomplete": receipt.spend_incomplete,
        "receipt": result.path.display().to_string(),
    })
}

/// The lane's outcome, and below it the reason, indented by the width of the badges.
pub fn lane_lines(result: &LaneReceipt, badge_width: usize) -> Vec<String> {
    let receipt = &result.receipt;
    let mut notes = Vec::new();
    if receipt.policy == Policy::Advisory {
        notes.push("advisory".to_owned());
    }
    if receipt.experiment {
        notes.push("an experiment with --set, which does not count".to_owned());
    }
    if let Some(trials) = &receipt.trials {
        notes.push(format!("{trials} trials"));
    }
    if receipt.spent().is_reported() {
        notes.push(format!("spent {}", receipt.spent()));
    }
    let mut heading = format!(
        "{} {}",
        badge_with_width(receipt.outcome, badge_width),
        receipt.label()
    );
    if let Some(tag) = &result.release {
        heading += &format!(" at {tag}");
    }
    if !notes.is_empty() {
        heading += &format!(" ({})", notes.join(", "));
    }

    let mut lines = vec![heading];
    if let Some(reason) = &receipt.reason {
        let text = match &reason.step {
            Some(step) => format!("{} in {step}: {}", reason.kind, reason.message),
            None => format!("{}: {}", reason.kind, reason.message),
        };
        lines.extend(
            text.lines()
                .map(|line| format!("{:badge_width$} {line}", "")),
        );
    }
    if let Some(regression) = &result.regression {
        lines.push(format!("{:badge_width$} {}", "", regression.sentence()));
    }
    lines
}

/// For example "3 pass, 1 fail".
fn outcome_counts(results: &LaneReceipts) -> String {
    if results.is_empty() {
        return "No lane ran.".to_owned();
    }
    let mut outcomes: Vec<_> = results.receipts().map(|receipt| receipt.outcome).collect();
    outcomes.sort_by_key(|&outcome| outcome as u8);
    let counts: Vec<_> = outcomes
        .chunk_by(|left, right| left == right)
        .map(|alike| format!("{} {}", alike.len(), alike[0]))
        .collect();
    let advisory_fails = results
        .receipts()
        .filter(|receipt| receipt.outcome == Outcome::Fail && receipt.policy == Policy::Advisory);
    match advisory_fails.count() {
        0 => counts.join(", "),
        1 => format!("{}; 1 fail is advisory", counts.join(", ")),
        count => format!("{}; {count} fails are advisory", counts.join(", ")),
    }
}

fn next_steps(results: &LaneReceipts, retry: &str) -> IndexSet<String> {
    let mut steps = IndexSet::new();
    for receipt in results.receipts() {
        if receipt.dirty {
            steps.insert(format!(
                "commit your changes or do as the warning says, then run again. `record` refuses this run, because it did not test the commit ({})",
                receipt.uncommitted_files()
            ));
        }
        if let Some(step) = next_step(receipt, retry) {
            steps.insert(step);
        }
    }
    steps
}

fn next_step(receipt: &Receipt, retry: &str) -> Option<String> {
    match receipt.reason.as_ref().and_then(remedy_for) {
        Some(remedy) => Some(format!("{remedy}, then run `{retry}`")),
        None if receipt.outcome == Outcome::Fail => {
            Some("run `pretag show` to read the failures".to_owned())
        }
        None => None,
    }
}
