//! Writes the details of one receipt as labelled lines of plain text.

use super::failure_detail::FailureDetail;
use super::review::ReviewedLane;
use super::time::format_time;
use super::wording::message_as_text;
use crate::evidence::receipt::{CallReport, Outcome, ReasonKind, Receipt};
use crate::support::ansi::plain;

/// The most failed tests to list for one expectation.
const MOST_TESTS: usize = 10;
/// How many of the last relayed calls to list.
const MOST_CALLS: usize = 10;

/// Why the lane did not pass. A pass has no such lines.
pub fn failure_lines(receipt: &Receipt) -> Vec<String> {
    let detail = FailureDetail::from_receipt(receipt);
    let mut fields = LabelledLines::default();
    if let Some(reason) = &receipt.reason
        && let Some(message) = &detail.message
    {
        let label = reason.kind.to_string();
        // The backticks in a person's note are left as they were typed.
        if reason.kind == ReasonKind::Attested {
            fields.add(&label, message);
        } else {
            fields.add(&label, &message_as_text(message));
        }
    }
    if let Some(line) = detail.matched_line {
        fields.add("seen in", line);
    }
    for unmet in &detail.unmet {
        fields.add("in step", unmet.step);
        fields.add("  wanted", &message_as_text(unmet.wanted));
        fields.add("  found", &(message_as_text(unmet.found) + unmet.excerpt));
        for test in unmet.tests.iter().take(MOST_TESTS) {
            fields.add("  failed", &format!("{}: {}", test.name, test.message));
        }
        for criterion in unmet.criteria.iter().filter(|criterion| !criterion.met) {
            fields.add(
                "  not met",
                &format!("{}: {}", criterion.text, criterion.reason),
            );
        }
    }
    if let Some(output) = detail.output {
        fields.add("output", output);
    }
    fields.lines
}

/// When and how the lane ran, what its receipt holds, and which attempts came before it.
pub fn fact_lines(lane: &ReviewedLane) -> Vec<String> {
    let receipt = lane.receipt;
    let mut fields = LabelledLines::default();
    let is_waiver = receipt.outcome == Outcome::Waived;
    let label = if is_waiver { "waived" } else { "ran" };
    fields.add(label, &time_commit_and_author(receipt));
    if let Some(run) = &receipt.workflow
        && let Some(url) = &run.url
    {
        fields.add("run", url);
    }
    let steps = receipt
        .steps
        .iter()
        .map(|step| format!("{}: {}", step.outcome, step.name));
    fields.add_list("steps", steps);
    if !is_waiver {
        fields.add_list("attested", attestation_lines(receipt));
    }
    fields.add_list("models", receipt.models.iter().map(ToString::to_string));
    fields.add_list("calls", call_lines(&receipt.calls));
    if let Some(model) = &receipt.judge {
        fields.add("judged by", model);
    }
    if let Some(usage) = receipt.judge_usage {
        fields.add("judge's tokens", &usage.to_string());
    }
    let tools = receipt
        .tools
        .iter()
        .map(|(tool, version)| format!("{tool} {version}"));
    fields.add_list("tools", tools);
    let captures = receipt.captures.iter().map(|(name, value)| match value {
        Some(value) => format!("{name} = {value}"),
        None => format!("{name} = unknown"),
    });
    fields.add_list("captured", captures);
    let produced = receipt
        .produced
        .iter()
        .map(|file| format!("{}, SHA-256 {}", file.name, file.sha256));
    fields.add_list("produced", produced);
    let needed = receipt
        .needed
        .iter()
        .map(|file| format!("{} of {}, SHA-256 {}", file.name, file.lane, file.sha256));
    fields.add_list("needed", needed);
    fields.add_list("caveats", receipt.caveats.iter().map(ToString::to_string));
    fields.add_list("files", receipt.files.keys().cloned());
    let masked = receipt
        .masked
        .iter()
        .map(|(name, count)| format!("{name} ({count})"));
    fields.add_list("masked", masked);
    let withheld = receipt
        .withheld
        .iter()
        .map(|file| format!("{}: {}", file.path, file.reason));
    fields.add_list("withheld", withheld);
    let earlier = lane.earlier.iter().map(|attempt| describe_earlier(attempt));
    fields.add_list("earlier", earlier);
    fields.lines
}

fn describe_earlier(attempt: &Receipt) -> String {
    let mut line = format!("{}, {}", attempt.outcome, time_commit_and_author(attempt));
    for (tool, version) in &attempt.tools {
        line += &format!(", {tool} {version}");
    }
    line
}

fn time_commit_and_author(receipt: &Receipt) -> String {
    format!(
        "{} at {:.12} by {}",
        format_time(receipt.finished),
        receipt.commit,
        receipt.by
    )
}

fn call_lines(calls: &[CallReport]) -> Vec<String> {
    let left_out = calls.len().saturating_sub(MOST_CALLS);
    let mut lines = Vec::new();
    if left_out > 0 {
        lines.push(format!("{left_out} earlier, in receipt.json"));
    }
    for call in &calls[left_out..] {
        let status = match call.status {
            Some(status) => status.to_string(),
            None => "no answer".to_owned(),
        };
        lines.push(format!(
            "{} {}{}: {status}",
            call.method, call.host, call.path
        ));
    }
    lines
}

fn attestation_lines(receipt: &Receipt) -> Vec<String> {
    let Some(attestation) = &receipt.attestation else {
        return Vec::new();
    };
    let mut lines = vec![format!("by {}", attestation.by)];
    // If the receipt has a reason, the note is that reason and has been shown already.
    if let Some(note) = &attestation.note
        && receipt.reason.is_none()
    {
        lines.push(note.to_string());
    }
    for item in &attestation.items {
        lines.push(match item.outcome {
            Some(outcome) => format!("{outcome}: {}", item.text),
            None => format!("no answer: {}", item.text),
        });
    }
    lines
}

/// Values in a column, each with its label beside its first line.
#[derive(Default)]
struct LabelledLines {
    lines: Vec<String>,
}

impl LabelledLines {
    /// An empty value adds nothing, not even its label.
    fn add(&mut self, label: &str, value: &str) {
        for (index, line) in plain(value).lines().enumerate() {
            let label = if index == 0 { label } else { "" };
            self.lines.push(format!("{label:<11} {line}"));
        }
    }

    fn add_list(&mut self, label: &str, values: impl IntoIterator<Item = String>) {
        let values: Vec<_> = values.into_iter().collect();
        self.add(label, &values.join("\n"));
    }
}
