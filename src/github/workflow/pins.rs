//! Keeps the versions to which Dependabot has moved a workflow's actions.
//!
//! The file's last line holds a digest of each action's pins as pretag chose them. While the choice
//! is the same, a different pin in the file is an update. Once the config names another, that wins.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};

use crate::evidence::receipt::{digest, is_commit_id};

const FOOTER: &str =
    "# By these digests pretag tells an updated pin, which it keeps, from a changed config:";

/// What leads up to the action, its name, and its pin with the rest of the line.
static USES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^( {6}[- ] uses: "?)([\w./-]+)@([\w./+-]+"?(?: +#.*)?)$"#)
        .expect("a valid pattern")
});

/// The different pins of each action, in order.
fn pins(workflow: &str) -> IndexMap<&str, Vec<&str>> {
    let mut pins = IndexMap::<_, Vec<_>>::new();
    for (_, [_, action, pin]) in USES.captures_iter(workflow).map(|it| it.extract()) {
        let known = pins.entry(action).or_default();
        known.extend((!known.contains(&pin)).then_some(pin));
    }
    pins
}

fn mark(action: &str, pins: &[&str]) -> String {
    digest(format!("{action} {pins:?}").as_bytes())[..8].to_owned()
}

fn version(pin: &str) -> &str {
    pin.split(['"', ' ']).next().unwrap_or(pin)
}

/// `wanted` with the updates that `found` has. `unmarked` is an action whose pin pretag did not
/// choose, and `given` one whose pin the command line names.
pub fn keep(wanted: &str, found: &str, unmarked: Option<&str>, given: Option<&str>) -> String {
    let chosen = pins(wanted);
    let marked = chosen
        .iter()
        .filter(|(action, _)| Some(**action) != unmarked);
    let marks: String = marked
        .map(|(action, pins)| format!(" {}", mark(action, pins)))
        .collect();
    let footer = found.lines().find_map(|line| line.strip_prefix(FOOTER));
    let is_same_choice = |action: &str, pins: &[&str]| match footer {
        _ if Some(action) == given => false,
        _ if Some(action) == unmarked => true,
        Some(marks) => marks.contains(&mark(action, pins)),
        None => false,
    };
    format!(
        "{}\n{FOOTER}{marks}\n",
        updated(wanted, found, is_same_choice)
    )
}

/// `wanted`, with the pins that `found` has for the actions that `may_move` accepts.
fn updated(wanted: &str, found: &str, may_move: impl Fn(&str, &[&str]) -> bool) -> String {
    let chosen = pins(wanted);
    let present = pins(found);
    let update = |action: &str, pin: &str| {
        let chosen = chosen.get(action)?;
        let present = present.get(action)?;
        let moved = match present.as_slice() {
            [only] => only,
            all if all.len() == chosen.len() => all[chosen.iter().position(|it| *it == pin)?],
            _ => return None,
        };
        // A commit that has become a branch or a tag is a looser pin, not a newer one.
        let is_as_firm = is_commit_id(version(moved)) || !is_commit_id(version(pin));
        (is_as_firm && moved.contains('"') == pin.contains('"') && may_move(action, chosen))
            .then_some(moved)
    };
    let kept = USES.replace_all(wanted, |line: &Captures| {
        let (_, [start, action, pin]) = line.extract();
        format!("{start}{action}@{}", update(action, pin).unwrap_or(pin))
    });
    kept.into_owned()
}
