//! Describes one record in Markdown, for the matrix and for the bot's pull request.

use crate::evidence::receipt::{Outcome, RedactedValues};
use crate::evidence::record::Record;
use crate::support::markdown::{code, fenced, link, text};
use crate::targets::status::ShownStatus;
use crate::targets::templates::UNKNOWN;

/// Returns the record's outcome with its sign, short enough for a cell. In brackets follow the
/// reason why it was blocked or skipped, and who witnessed it.
pub fn outcome_markdown(record: &Record) -> String {
    let mut notes = Vec::new();
    if matches!(record.outcome, Outcome::Blocked | Outcome::Skipped)
        && record.attestation.is_none()
        && let Some(reason) = &record.reason
    {
        notes.push(reason.kind.to_string());
    }
    notes.extend(record.provenance_notes());
    let sign = ShownStatus::from(record.outcome).sign();
    if notes.is_empty() {
        format!("{sign} {}", record.outcome)
    } else {
        format!("{sign} {} ({})", record.outcome, text(&notes.join(", ")))
    }
}

/// Returns a dated paragraph about the record, followed by its failure verbatim. `escape` turns
/// free text into Markdown.
pub fn details_markdown(record: &Record, escape: fn(&str) -> String) -> String {
    let mut paragraph = format!(
        "**{}** {}: {} at {}.",
        link(&record.date(), record.url().unwrap_or_default()),
        code(&record.lane),
        outcome_markdown(record),
        code(record.short_commit())
    );
    for (label, value) in facts(record) {
        if !value.is_empty() {
            paragraph += &format!(" {label}: {}.", escape(value.trim_end_matches('.')));
        }
    }
    paragraph.push('\n');
    if let Some(failure) = &record.failure
        && !failure.trim().is_empty()
    {
        paragraph += &format!("\n{}\n", fenced(failure));
    }
    paragraph
}

/// Returns each fact about a record with its label. A fact that the record lacks is empty.
fn facts(record: &Record) -> [(&'static str, String); 9] {
    let spent = record.spent();
    let spent = if spent.is_reported() {
        spent.to_string()
    } else {
        String::new()
    };
    let explanation_label = if record.reason.is_some() {
        "Reason"
    } else {
        "Note"
    };
    [
        ("Release", release_name(&record.vars)),
        ("Tools", list_values(&record.tools)),
        ("Set", record.overrides().unwrap_or_default()),
        ("Spent", spent),
        ("Tried", list_polled_steps(record)),
        ("Observed", list_captures(record)),
        ("Not confirmed", list_unconfirmed_items(record)),
        (explanation_label, record.explanation().to_owned()),
        ("Retracted", describe_retraction(record)),
    ]
}

fn describe_retraction(record: &Record) -> String {
    match record.retraction() {
        Some(retraction) => format!("by {}: {}", retraction.by, retraction.note),
        None => String::new(),
    }
}

fn list_polled_steps(record: &Record) -> String {
    let steps: Vec<_> = record
        .steps
        .iter()
        .filter_map(|step| Some(format!("{} {} times", step.name, step.attempts?)))
        .collect();
    steps.join(", ")
}

fn list_captures(record: &Record) -> String {
    let captures: Vec<_> = record
        .captures
        .iter()
        .map(|(name, value)| match value {
            Some(value) => format!("{name} {value}"),
            None => format!("{name} {UNKNOWN}"),
        })
        .collect();
    captures.join(", ")
}

/// Lists the checklist items that a person answered with anything but a pass.
fn list_unconfirmed_items(record: &Record) -> String {
    let Some(attestation) = &record.attestation else {
        return String::new();
    };
    let items: Vec<_> = attestation
        .items
        .iter()
        .filter(|item| item.outcome.is_some_and(|outcome| outcome != Outcome::Pass))
        .map(|item| item.text.as_str())
        .collect();
    items.join("; ")
}

/// Names a release by the variable `release`, else by `version`, else by all of `[vars]`.
pub fn release_name(vars: &RedactedValues) -> String {
    match vars.get("release").or(vars.get("version")) {
        Some(name) => name.to_string(),
        None => list_values(vars),
    }
}

/// Lists names with their values, as in `node 22.1.0, npm 10.7.0`.
pub fn list_values(values: &RedactedValues) -> String {
    let pairs: Vec<_> = values
        .iter()
        .map(|(name, value)| format!("{name} {value}"))
        .collect();
    pairs.join(", ")
}
