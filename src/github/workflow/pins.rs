//! Keeps the versions to which Dependabot has moved a workflow's actions.
//!
//! A pin is what follows the `@` in a `uses:` line. The file's last line holds a digest of each
//! action's pins as pretag chose them. While pretag's choice stays the same, a different pin in the
//! file is an update, and is kept. Once the config or a newer pretag chooses another, that one wins.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};

use crate::evidence::receipt::{digest, is_commit_id};

const FOOTER_INTRODUCTION: &str = "\
# Nothing below affects a run. `pretag workflow` notes a digest of each pin that it chose above.
";
const FOOTER: &str =
    "# By these digests pretag tells an updated pin, which it keeps, from a changed config:";

/// Captures a `uses:` line in three parts: its start, the action, and the pin with any comment.
static USES_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^( {6}[- ] uses: "?)([\w./-]+)@([\w./+-]+"?(?: +#.*)?)$"#)
        .expect("a valid pattern")
});

/// Where the pin of pretag's own action comes from. Unlike the other pins, it need not come from
/// the config or the template.
pub struct PretagPin<'a> {
    /// The name of pretag's action, without the pin.
    pub action: &'a str,
    pub is_in_config: bool,
    pub is_on_command_line: bool,
}

/// Returns the `generated` workflow with the updated pins of the `existing` one, and the footer.
pub fn keep_updates(generated: &str, existing: &str, pretag: &PretagPin) -> String {
    let old_footer = existing
        .lines()
        .find_map(|line| line.strip_prefix(FOOTER))
        .unwrap_or_default();
    let chosen = pins_by_action(generated);
    let mut keepable = pins_by_action(existing);
    let mut footer = FOOTER.to_owned();
    for (&action, pins) in &chosen {
        let is_pretag = action == pretag.action;
        let mut is_new_choice = is_pretag && pretag.is_on_command_line;
        // Unless the config pins pretag's action, there is no lasting choice to write down for it.
        if !is_pretag || pretag.is_in_config {
            let digest = choice_digest(action, pins);
            is_new_choice |= !old_footer.contains(&digest);
            footer += &format!(" {action}={digest}");
        }
        if is_new_choice {
            keepable.swap_remove(action);
        }
    }
    let text = USES_LINE.replace_all(generated, |line: &Captures| {
        let (_, [start, action, mut pin]) = line.extract();
        if let Some(chosen_pins) = chosen.get(action)
            && let Some(existing_pins) = keepable.get(action)
            && let Some(updated) = updated_pin(pin, chosen_pins, existing_pins)
        {
            pin = updated;
        }
        format!("{start}{action}@{pin}")
    });
    format!("{text}\n{FOOTER_INTRODUCTION}{footer}\n")
}

/// What a workflow first writes after `uses:` for this action. A local action has no pin.
pub fn as_pinned(action: &str, workflow: &str) -> String {
    match pins_by_action(workflow)
        .get(action)
        .and_then(|pins| pins.first())
    {
        Some(pin) => format!("{action}@{pin}"),
        None => action.to_owned(),
    }
}

/// The actions that a workflow names by anything but a commit.
pub fn unpinned_actions(workflow: &str) -> BTreeSet<String> {
    let mut unpinned = BTreeSet::new();
    for (action, pins) in pins_by_action(workflow) {
        if !pins.into_iter().all(names_commit) {
            unpinned.insert(action.to_owned());
        }
    }
    unpinned
}

/// The distinct pins of each action, in order of appearance.
fn pins_by_action(workflow: &str) -> IndexMap<&str, Vec<&str>> {
    let mut by_action = IndexMap::<_, Vec<_>>::new();
    for line in USES_LINE.captures_iter(workflow) {
        let (_, [_, action, pin]) = line.extract();
        let pins = by_action.entry(action).or_default();
        if !pins.contains(&pin) {
            pins.push(pin);
        }
    }
    by_action
}

fn choice_digest(action: &str, pins: &[&str]) -> String {
    format!("{:.8}", digest(format!("{action} {pins:?}").as_bytes()))
}

/// Which of an action's `existing` pins takes the place of `pin`, one of its `chosen` pins.
fn updated_pin<'a>(pin: &str, chosen: &[&str], existing: &[&'a str]) -> Option<&'a str> {
    let candidate = if let [only] = existing {
        *only
    } else if existing.len() == chosen.len() {
        existing[chosen.iter().position(|other| *other == pin)?]
    } else {
        return None;
    };
    // A commit that has become a branch or a tag is a looser pin, not a newer one.
    let is_looser = names_commit(pin) && !names_commit(candidate);
    // A pin includes its closing quote, which has to match the start of the line.
    let is_quoted_differently = candidate.contains('"') != pin.contains('"');
    if is_looser || is_quoted_differently {
        return None;
    }
    Some(candidate)
}

fn names_commit(pin: &str) -> bool {
    let version = pin.split(['"', ' ']).next().unwrap_or(pin);
    is_commit_id(version)
}
