//! The rules that hold for the file as written, before any lane exists.

use super::step_rules::{capture, expectation, step};
use super::{
    Answerer, Config, Form, Gate, Judge, Place, RANGE_REMEDY, Source, Target, TargetKind, Where,
    expression, is_range,
};
use crate::redact::Pattern;
use crate::support::error::Result;
use crate::support::http::credential_url;
use crate::support::template::is_template;

impl Source {
    pub fn parse(&self) -> Result<Config> {
        let parsed = self.deserialize()?;
        config(&parsed, self)?;
        Ok(parsed)
    }
}

fn config(config: &Config, source: &Source) -> Result<()> {
    if config.gates.is_empty() {
        return Err(source.at(&[]).error("no gate is declared").remedy(
            "add one, such as `[gates.unit]` with `run = \"make test\"` on the next line",
        ));
    }
    let at = |place: &[&str]| source.at(place);
    for (name, value) in &config.vars {
        if let Form::Long(part) = value {
            at(&["vars", name, "matches"]).accepts(expression(&part.matches))?;
        }
    }
    for (name, options) in &config.secrets {
        options.validate(&at(&["secrets", name]))?;
    }
    for (name, tool) in &config.tools {
        at(&["tools", name]).pairs(&[(
            "latest",
            tool.latest.is_some(),
            "track",
            tool.track.is_some(),
        )])?;
        if let Some(range) = &tool.require {
            at(&["tools", name, "require"]).requires(
                is_template(range) || is_range(range),
                "this is not an npm-style version range",
                RANGE_REMEDY,
            )?;
        }
        if let Some(pattern) = &tool.matches {
            at(&["tools", name, "matches"]).accepts(expression(pattern))?;
        }
    }
    for (name, pattern) in &config.redact.patterns {
        at(&["redact", "patterns", name]).accepts(Pattern::new(name, pattern))?;
    }
    (config.workflow).check(
        &config.profiles.keys().collect::<Vec<_>>(),
        &at(&["workflow"]),
    )?;
    if let Some(options) = &config.judge {
        judge(options, &at(&["judge"]))?;
    }
    let mut names = std::collections::HashSet::<_>::from_iter(config.gates.keys());
    for (name, declared) in &config.gates {
        for old in &declared.formerly {
            at(&["gates", name, "formerly", old]).requires(
                names.insert(old) && !old.is_empty() && !old.contains('/'),
                &format!("`{old}` cannot be an earlier name of this gate"),
                "give a gate's name that no gate has now, and that no other lists",
            )?;
        }
        gate(name, declared, &at(&["gates", name]))?;
    }
    for (index, change) in config.overrides.iter().enumerate() {
        let place = at(&["overrides", &index.to_string()]);
        let gates: Vec<_> = match &change.gate {
            Some(name) => vec![config.gates.get(name).ok_or_else(|| {
                place
                    .child("gate")
                    .unknown("gate", name, config.gates.keys())
            })?],
            None => config.gates.values().collect(),
        };
        condition(&change.r#where, &gates, &place)?;
    }
    for (index, declared) in config.targets.iter().enumerate() {
        target(declared, config, &at(&["targets", &index.to_string()]))?;
    }
    config.trust.validate(&at(&["trust"]))?;
    config.record.validate(&at(&["record"]))
}

fn judge(judge: &Judge, place: &Place) -> Result<()> {
    let remedy = "give `provider` with `model`, or else `run`";
    let answerer = judge
        .answerer()
        .map_err(|why| place.error(why).remedy(remedy))?;
    let Answerer::Model(model) = answerer else {
        return Ok(());
    };
    judge.validate_headers(model.provider, place)?;
    match model.base_url {
        Some(address) => place
            .child("base-url")
            .accepts(credential_url(address))
            .map(drop),
        None => place.requires(
            judge.secret.is_some(),
            "the judge has no `secret`",
            "name the environment variable that holds its key",
        ),
    }
}

fn gate(name: &str, gate: &Gate, place: &Place) -> Result<()> {
    let plain = |c: char| c.is_alphanumeric() || "._-".contains(c);
    place.requires(
        name.starts_with(char::is_alphanumeric) && name.chars().all(plain) && name.len() <= 100,
        "this gate's name cannot be part of a lane id",
        "use up to 100 letters, digits, `.`, `_` and `-`, starting with a letter or digit",
    )?;
    for (axis, values) in &gate.lanes {
        let place = place.child("lanes").child(axis);
        place.requires(
            !values.is_empty(),
            "this axis has no value",
            "list at least one",
        )?;
        let mut seen = std::collections::HashSet::new();
        for (index, value) in values.iter().map(|value| &value.0).enumerate() {
            place.child(&index.to_string()).requires(
                seen.insert(value) && !value.is_empty() && !value.contains(char::is_control),
                "this axis value is empty, repeated or not a single line",
                "give each lane a value of its own",
            )?;
        }
    }
    for (index, declared) in gate.steps.iter().enumerate() {
        let place = place.child("steps").child(&index.to_string());
        condition(&declared.r#where, &[gate], &place)?;
        step(declared, &place)?;
        for (key, list) in [("ready", &declared.ready), ("expect", &declared.expect)] {
            for (index, expected) in list.iter().enumerate() {
                let place = place.child(key).child(&index.to_string());
                condition(&expected.r#where, &[gate], &place)?;
                expectation(expected, declared, &place)?;
                if !expected.rubric.is_empty() {
                    place.requires(
                        key == "expect" && declared.poll.is_none(),
                        "a rubric here would be put to the judge again and again",
                        "move it to a later step",
                    )?;
                }
            }
        }
        if let Some(source) = &declared.spend {
            capture(&source.as_capture(), declared, &place.child("spend"))?;
        }
        for (name, wanted) in &declared.capture {
            capture(wanted, declared, &place.child("capture").child(name))?;
        }
    }
    Ok(())
}

/// A `where` that fits no lane would silently drop a step or a secret.
fn condition(condition: &Where, gates: &[&Gate], place: &Place) -> Result<()> {
    for (axis, wanted) in &condition.0 {
        let place = place.child("where").child(axis);
        let values = gates.iter().filter_map(|gate| gate.lanes.get(axis));
        let values: Vec<_> = values.flatten().map(|value| &value.0).collect();
        if values.is_empty() {
            let axes = gates.iter().flat_map(|gate| gate.lanes.keys());
            return Err(place.unknown("axis", axis, axes));
        }
        place.requires(
            !wanted.items().is_empty(),
            "this fits no lane",
            "list a value",
        )?;
        if let Some(odd) = wanted.items().iter().find(|v| !values.contains(&&v.0)) {
            return Err(place.child(&odd.0).unknown("value", &odd.0, values));
        }
    }
    Ok(())
}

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

fn target(target: &Target, config: &Config, place: &Place) -> Result<()> {
    use TargetKind::{Block, Json, Matrix, Table};
    // Each key, whether it is set, the kinds that take it, and those that need it.
    let keys: [(_, _, &[_], &[_]); _] = [
        ("name", target.name.is_some(), &[Matrix, Block], &[Block]),
        ("each", target.each.is_some(), &[Table, Block, Json], &[]),
        ("history", target.history.is_some(), &[Matrix], &[]),
        ("template", target.template.is_some(), &[Block], &[Block]),
        ("heading", target.heading.is_some(), &[Table], &[]),
        ("row", !target.row.is_empty(), &[Table], &[Table]),
        (
            "set",
            !target.set.is_empty(),
            &[Table, Json],
            &[Table, Json],
        ),
        ("hand-kept", target.hand_kept, &[Matrix, Table, Block], &[]),
        ("add-rows", target.add_rows.is_some(), &[Table], &[]),
        ("add-columns", target.add_columns.is_some(), &[Table], &[]),
    ];
    let kind = format!("{:?}", target.kind).to_lowercase();
    for (key, set, takers, _) in keys {
        place.child(key).requires(
            !set || takers.contains(&target.kind),
            &format!("`{key}` means nothing to a `{kind}` target"),
            "remove it, or change `kind`",
        )?;
    }
    for (key, set, _, needers) in keys {
        place.child("kind").requires(
            set || !needers.contains(&target.kind),
            &format!("a `{kind}` target needs `{key}`"),
            "add it; `pretag schema` describes every key",
        )?;
    }
    if let Some(gate) = target.gates.iter().find(|g| !config.gates.contains_key(*g)) {
        let place = place.child("gates").child(gate);
        return Err(place.unknown("gate", gate, config.gates.keys()));
    }
    let known = STATUSES.map(String::from);
    if let Some(word) = target.words.keys().find(|word| !known.contains(word)) {
        let place = place.child("words").child(word);
        return Err(place.unknown("outcome", word, &known));
    }
    let gates = config.gates.iter().filter(|(name, _)| target.shows(name));
    let gates: Vec<_> = gates.map(|(_, gate)| gate).collect();
    condition(&target.r#where, &gates, place)
}
