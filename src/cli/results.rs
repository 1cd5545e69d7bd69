//! The closing summary of a set of receipts, and the exit code that goes with it.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::Format;
use crate::config::Policy;
use crate::evidence::receipt::{Outcome, ReasonKind, Receipt, Spend};
use crate::evidence::record::SignaturePolicy;
use crate::lanes::Runbook;
use crate::report::{badge_in, badge_width};
use crate::support::console::{self, STRONG, paint};
use crate::support::error::{Exit, Result};

/// Prints each receipt's result, and then what to do next. `advice` goes before the usual kind;
/// `again` is the command that tries a blocked lane once more.
pub fn print(
    receipts: &[(&Receipt, &Path)],
    mut advice: Vec<String>,
    again: &str,
    format: Format,
) -> Result<()> {
    let total = total(receipts);
    if format == Format::Json {
        return console::json(&json!({
            "lanes": as_json(receipts),
            "spend": total.known,
            "spend_incomplete": total.is_incomplete,
        }));
    }
    let mut lines = Vec::new();
    let width = badge_width(receipts.iter().map(|(receipt, _)| receipt.outcome));
    let mut counts = BTreeMap::<_, usize>::new();
    for (receipt, _) in receipts {
        *counts
            .entry((receipt.outcome as u8, receipt.outcome.to_string()))
            .or_default() += 1;
        let notes = [
            (receipt.policy == Policy::Advisory).then(|| "advisory".to_owned()),
            receipt
                .trials
                .as_ref()
                .map(|trials| format!("{trials} trials")),
            (receipt.spent().is_reported()).then(|| format!("spent {}", receipt.spent())),
        ];
        let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let notes = if notes.is_empty() {
            notes
        } else {
            format!(" ({notes})")
        };
        lines.push(format!(
            "{} {}{notes}",
            badge_in(receipt.outcome, width),
            receipt.lane
        ));
        if let Some(reason) = &receipt.reason {
            let step = reason
                .step
                .iter()
                .map(|step| format!(" in {step}"))
                .collect::<String>();
            let text = format!("{}{step}: {}", reason.kind, reason.message);
            lines.extend(text.lines().map(|line| format!("{:width$} {line}", "")));
        }
    }
    let counts: Vec<_> = counts
        .iter()
        .map(|((_, word), count)| format!("{count} {word}"))
        .collect();
    lines.push(paint(
        STRONG,
        if counts.is_empty() {
            "No lane ran.".to_owned()
        } else {
            counts.join(", ")
        },
    ));
    lines.extend(total.is_reported().then(|| format!("Spent {total}")));
    advice.extend(next_steps(receipts, again));
    lines.extend(advice.iter().map(|step| format!("Next: {step}")));
    console::out(lines.join("\n"))
}

pub fn as_json(receipts: &[(&Receipt, &Path)]) -> Value {
    let lanes = receipts.iter().map(|(receipt, path)| {
        json!({
            "lane": receipt.lane,
            "outcome": receipt.outcome,
            "reason": receipt.reason,
            "policy": receipt.policy,
            "dirty": receipt.dirty,
            "trials": receipt.trials.as_ref().map(|it| json!({ "passed": it.passed, "failed": it.failed, "blocked": it.blocked })),
            "spend": receipt.spend,
            "spend_incomplete": receipt.spend_incomplete,
            "receipt": path.display().to_string(),
        })
    });
    lanes.collect()
}

/// A paid lane that ran and reports nothing is not in it.
pub fn total(receipts: &[(&Receipt, &Path)]) -> Spend {
    receipts.iter().map(|(receipt, _)| receipt.spent()).sum()
}

/// Advisory lanes never decide, unless nothing ran at all.
pub fn exit(receipts: &[(&Receipt, &Path)]) -> Exit {
    let all = || receipts.iter().map(|(receipt, _)| receipt);
    let counted = || all().filter(|receipt| receipt.policy != Policy::Advisory);
    let has_run = |receipt: &&Receipt| {
        matches!(
            receipt.outcome,
            Outcome::Pass | Outcome::Fail | Outcome::Waived
        )
    };
    if all().any(|receipt| receipt.outcome == Outcome::Cancelled) {
        Exit::Cancelled
    } else if counted().any(|receipt| receipt.outcome == Outcome::Fail) {
        Exit::Failed
    } else if counted().all(has_run) && all().any(has_run) {
        Exit::Done
    } else {
        Exit::Incomplete
    }
}

fn next_steps(receipts: &[(&Receipt, &Path)], again: &str) -> Vec<String> {
    let mut steps = indexmap::IndexSet::new();
    for (receipt, _) in receipts {
        if receipt.dirty {
            let files = receipt.uncommitted_files();
            steps.insert(format!("commit your changes, or do as the warning says, and run again; `record` refuses a run on watched files that were not the commit's ({files})"));
        }
        let step = match receipt
            .reason
            .as_ref()
            .map(|reason| (reason.kind, reason.message.as_str()))
        {
            Some((ReasonKind::NotAuthorised, why)) if why.contains("--allow-paid") => {
                "add --allow-paid to run the lanes that cost money"
            }
            Some((ReasonKind::Budget, _)) => {
                &format!("raise the budget, or correct `spend`, then `{again}`")
            }
            Some((ReasonKind::MissingSecret, _)) => {
                &format!("export the missing secrets, then `{again}`")
            }
            Some((ReasonKind::MissingTool | ReasonKind::ToolVersion, _)) => {
                &format!("install the tools named above, then `{again}`")
            }
            Some((ReasonKind::Auth | ReasonKind::Quota | ReasonKind::ModelAccess, _)) => {
                &format!("check the key and its account, then `{again}`")
            }
            Some((ReasonKind::RateLimit | ReasonKind::Overloaded | ReasonKind::Network, _)) => {
                &format!("wait for the provider, then `{again}`")
            }
            _ if receipt.outcome == Outcome::Fail => "read the failures with `pretag show`",
            _ => continue,
        };
        steps.insert(step.to_owned());
    }
    Vec::from_iter(steps)
}

/// The advice to record what a local command has written.
pub fn to_record(
    receipts: &[(&Receipt, &Path)],
    out: Option<&Path>,
    runbook: &Runbook,
) -> Option<String> {
    let mut lanes = receipts
        .iter()
        .filter_map(|(receipt, _)| runbook.lane(&receipt.lane));
    let signs = runbook.config.trust.signers.is_some()
        && lanes.any(|lane| SignaturePolicy::of(lane).asks_for_signature());
    let sign = if signs { " --sign" } else { "" };
    let folder = out.map_or(String::new(), |out| format!(" {}", out.display()));
    // In the workflow, the record job does it.
    let any = !console::in_actions() && receipts.iter().any(|(receipt, _)| !receipt.dirty);
    any.then(|| format!("`pretag record{sign}{folder}` writes these results down"))
}
