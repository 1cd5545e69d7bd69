//! Words a break, for the bot's pull request and for its issue.

use crate::evidence::record::Record;
use crate::lanes::Lane;
use crate::support::markdown::code;
use crate::verdict::{Blame, Break};

/// Says in Markdown what is known about the cause of a break.
pub fn cause(found: &Break) -> String {
    let streak = found.streak();
    let lane = code(&found.lane.id);
    let tools = streak.changed_tools(found.lane);
    let bad = versions_as_code(streak.first_bad.record, &tools);
    let good = streak.last_good.as_ref();
    let good = good
        .map(|good| versions_as_code(good.record, &tools))
        .unwrap_or_default();
    let with_bad = with_versions_of(streak.first_bad.record, found.lane);
    match streak.blame {
        Blame::Version => format!("{bad} breaks {lane}: the same content passed with {good}."),
        Blame::VersionOrContent => {
            format!("{bad} may break {lane}: it passed with {good}, but on other content.")
        }
        Blame::NotVersion(pass) => {
            let commit = code(pass.short_commit());
            let date = pass.date();
            format!("{lane} fails{with_bad}, but passed{with_bad} on {date}, at {commit}.")
        }
        Blame::Unknown => format!("{lane} fails{with_bad}, and has no earlier pass."),
    }
}

/// The record's versions of these tools, as in `claude 2.2.0`.
pub fn versions(record: &Record, tools: &[&str]) -> Vec<String> {
    let mut names = Vec::new();
    for &tool in tools {
        if let Some(version) = record.tools.get(tool) {
            names.push(format!("{tool} {version}"));
        }
    }
    names
}

/// The same in Markdown, as in "`claude 2.2.0` and `node 24.1.0`".
pub fn versions_as_code(record: &Record, tools: &[&str]) -> String {
    let names: Vec<_> = versions(record, tools)
        .iter()
        .map(|name| code(name))
        .collect();
    names.join(" and ")
}

/// The end of a sentence that names the record's tracked versions. It is empty if there are none.
pub fn with_versions_of(record: &Record, lane: &Lane) -> String {
    let names = versions_as_code(record, &tracked_tools(lane));
    if names.is_empty() {
        names
    } else {
        format!(" with {names}")
    }
}

pub fn tracked_tools(lane: &Lane) -> Vec<&str> {
    lane.tracked_tools
        .iter()
        .map(|(tool, _)| tool.as_str())
        .collect()
}
