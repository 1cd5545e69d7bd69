//! One record as Markdown.

use crate::evidence::receipt::{Outcome, Values};
use crate::evidence::record::Record;
use crate::redact::Redacted;
use crate::support::markdown::{code, fenced, link, text};
use crate::targets::status::Status;
use crate::targets::view::UNKNOWN;

/// An outcome at a glance, as Markdown that fits in a cell.
pub fn result(record: &Record) -> String {
    let sign = Status::from(record.outcome).sign();
    let undecided = matches!(record.outcome, Outcome::Blocked | Outcome::Skipped);
    let kind = record
        .reason
        .iter()
        .filter(|_| undecided && record.attestation.is_none());
    let notes: Vec<_> = kind
        .map(|reason| reason.kind.to_string())
        .chain(record.witnesses())
        .collect();
    if notes.is_empty() {
        format!("{sign} {}", record.outcome)
    } else {
        format!("{sign} {} ({})", record.outcome, text(&notes.join(", ")))
    }
}

/// A dated paragraph, and the failure verbatim. `quote` writes free text.
pub fn details(record: &Record, quote: fn(&str) -> String) -> String {
    let date = link(&record.date(), record.url().unwrap_or_default());
    let lane = code(&record.lane);
    let mut sentences = vec![format!(
        "**{date}** {lane}: {} at {}",
        result(record),
        code(record.short_commit())
    )];
    let mut add = |label: &str, value: String| {
        sentences.extend(
            (!value.is_empty()).then(|| format!("{label}: {}", quote(value.trim_end_matches('.')))),
        );
    };
    let captures = record.captures.iter();
    let captures =
        captures.map(|(k, v)| (k.clone(), v.clone().unwrap_or(Redacted::fixed(UNKNOWN))));
    let items = record
        .attestation
        .iter()
        .flat_map(|attestation| &attestation.items);
    let items = items.filter(|item| item.outcome.is_some_and(|outcome| outcome != Outcome::Pass));
    add("Release", release(&record.vars));
    add("Tools", pairs(&record.tools));
    add("Set", record.overrides().unwrap_or_default());
    if record.spent().is_reported() {
        add("Spent", record.spent().to_string());
    }
    let polled = record
        .steps
        .iter()
        .filter_map(|step| Some(format!("{} {} times", step.name, step.attempts?)));
    add("Tried", Vec::from_iter(polled).join(", "));
    add("Observed", pairs(&captures.collect()));
    add(
        "Not confirmed",
        items
            .map(|item| item.text.as_str())
            .collect::<Vec<_>>()
            .join("; "),
    );
    add(
        if record.reason.is_some() {
            "Reason"
        } else {
            "Note"
        },
        record.explanation().to_owned(),
    );
    let failure = record
        .failure
        .iter()
        .filter(|failure| !failure.trim().is_empty());
    let failure: String = failure
        .map(|failure| format!("\n{}\n", fenced(failure)))
        .collect();
    format!("{}.\n{failure}", sentences.join(". "))
}

pub fn release(vars: &Values) -> String {
    let named = vars.get("release").or(vars.get("version"));
    named.map_or_else(|| pairs(vars), ToString::to_string)
}

pub fn pairs(values: &Values) -> String {
    values
        .iter()
        .map(|(name, value)| format!("{name} {value}"))
        .collect::<Vec<_>>()
        .join(", ")
}
