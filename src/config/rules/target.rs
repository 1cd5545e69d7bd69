//! The rules for one of the `[[targets]]`.

use super::condition;
use crate::config::{Config, ConfigPlace, Target, TargetKind};
use crate::support::error::Result;

/// What `words` can translate: the outcomes, and the three states that have none.
const STATUSES: [&str; 9] = [
    "pass",
    "fail",
    "blocked",
    "skipped",
    "cancelled",
    "waived",
    "stale",
    "untrusted",
    "missing",
];

pub fn check(target: &Target, config: &Config, place: &ConfigPlace) -> Result<()> {
    check_keys_fit_kind(target, place)?;
    for gate in &target.gates {
        if !config.gates.contains_key(gate) {
            let place = place.child("gates").child(gate);
            return Err(place.unknown_name("gate", gate, config.gates.keys()));
        }
    }
    let statuses = match target.kind {
        TargetKind::Support => &["pass", "fail", "missing"][..],
        _ => &STATUSES,
    };
    for status in target.words.keys() {
        if !statuses.contains(&status.as_str()) {
            let place = place.child("words").child(status);
            return Err(place.unknown_name("outcome", status, statuses));
        }
    }
    let shown_gates: Vec<_> = config
        .gates
        .iter()
        .filter(|(name, _)| target.shows_gate(name))
        .map(|(_, gate)| gate)
        .collect();
    condition::check(&target.r#where, &shown_gates, place)
}

/// Checks that the target has no key of another kind, and every key that its own kind needs.
fn check_keys_fit_kind(target: &Target, place: &ConfigPlace) -> Result<()> {
    let kind = format!("{:?}", target.kind).to_lowercase();
    let written = kind_specific_keys(target);
    let required = required_keys(target.kind);
    for key in &written {
        place.child(key).ensure(
            required.contains(key) || optional_keys(target.kind).contains(key),
            &format!("`{key}` means nothing to a `{kind}` target"),
            "remove it, or change `kind`",
        )?;
    }
    for key in required {
        place.child("kind").ensure(
            written.contains(key),
            &format!("a `{kind}` target needs `{key}`"),
            "add it; `pretag schema` describes every key",
        )?;
    }
    Ok(())
}

fn required_keys(kind: TargetKind) -> &'static [&'static str] {
    match kind {
        TargetKind::Matrix | TargetKind::Support => &[],
        TargetKind::Table => &["row", "set"],
        TargetKind::Block => &["name", "template"],
        TargetKind::Json => &["set"],
    }
}

fn optional_keys(kind: TargetKind) -> &'static [&'static str] {
    match kind {
        TargetKind::Matrix => &["name", "history", "hand-kept"],
        TargetKind::Support => &["name", "hand-kept"],
        TargetKind::Table => &["each", "heading", "hand-kept", "add-rows", "add-columns"],
        TargetKind::Block => &["each", "hand-kept"],
        TargetKind::Json => &["each"],
    }
}

/// The keys that the target sets, of those that only some kinds take.
fn kind_specific_keys(target: &Target) -> Vec<&'static str> {
    let keys = [
        ("name", target.name.is_some()),
        ("each", target.each.is_some()),
        ("history", target.history.is_some()),
        ("template", target.template.is_some()),
        ("heading", target.heading.is_some()),
        ("row", !target.row.is_empty()),
        ("set", !target.set.is_empty()),
        ("hand-kept", target.hand_kept),
        ("add-rows", target.add_rows.is_some()),
        ("add-columns", target.add_columns.is_some()),
    ];
    keys.into_iter()
        .filter(|(_, is_set)| *is_set)
        .map(|(key, _)| key)
        .collect()
}
