//! Says what has to happen before running the lanes again can help.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use crate::evidence::receipt::{Outcome, Reason, ReasonKind};
use crate::support::cut;
use crate::verdict::Verdict;

const MOST_NAMES: usize = 3;

/// What to do about a lane that was blocked or skipped for this reason, if that is known.
pub fn remedy_for(reason: &Reason) -> Option<String> {
    let remedy = match reason.kind {
        ReasonKind::MissingSecret => return Some(export_secrets(&reason.message)),
        ReasonKind::Budget => "raise the budget, or correct `spend`",
        ReasonKind::MissingTool | ReasonKind::ToolVersion => "install the tools named above",
        ReasonKind::Auth | ReasonKind::Quota | ReasonKind::ModelAccess => {
            "check the key and its account"
        }
        ReasonKind::RateLimit | ReasonKind::Overloaded => "wait for the provider",
        ReasonKind::Network => "see that the host can be reached",
        _ => return None,
    };
    Some(remedy.to_owned())
}

/// A record has the names only in its message, where nothing else is in capitals.
fn export_secrets(message: &str) -> String {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b[A-Z][A-Z0-9_]+\b").expect("a valid pattern"));

    let names: Vec<_> = NAME.find_iter(message).map(|name| name.as_str()).collect();
    if names.is_empty() {
        "export the missing secrets".to_owned()
    } else {
        format!("export the missing secrets ({})", names.join(", "))
    }
}

/// One sentence about the lanes that are in the way, unless running them is all that they need.
pub fn first_steps(verdict: &Verdict) -> Option<String> {
    let mut failed = Vec::new();
    let mut remedies = IndexSet::new();
    for lane in verdict.lanes.iter().filter(|lane| lane.is_in_the_way()) {
        // A stale result says nothing about what the next run will need.
        let Some(record) = lane.current_result() else {
            continue;
        };
        if record.outcome == Outcome::Fail {
            failed.push(lane.lane.as_str());
        } else if let Some(reason) = &record.reason {
            remedies.extend(remedy_for(reason));
        }
    }
    let mut steps = Vec::new();
    if !failed.is_empty() {
        steps.push(format!(
            "fix what fails in {}",
            cut::list(&failed, MOST_NAMES)
        ));
    }
    steps.extend(remedies);
    if steps.is_empty() {
        None
    } else {
        Some(format!("First {}.", steps.join("; ")))
    }
}
