//! Writes the title and the body of a break's issue.

use super::marker::IssueMarker;
use crate::github::break_text::{
    cause, tracked_tools, versions, versions_as_code, with_versions_of,
};
use crate::support::cut;
use crate::support::markdown::{code, one_line, table, text};
use crate::targets::details_markdown;
use crate::verdict::{Blame, Break, BrokenContent, ContentHistory};

/// GitHub refuses a longer title.
const MAX_TITLE_BYTES: usize = 240;
const FOOTER: &str = "pretag rewrites this text as results come in, and closes the issue when the \
    lane passes. If you close it, it stays closed.";

pub fn title(found: &Break) -> String {
    let streak = found.streak();
    let lane = &found.lane.id;
    let bad = versions(streak.first_bad.record, &streak.changed_tools(found.lane)).join(" and ");
    let title = match streak.blame {
        Blame::Version => format!("{bad} breaks {lane}"),
        Blame::VersionOrContent => format!("{bad} may break {lane}"),
        Blame::NotVersion(_) | Blame::Unknown => format!("{lane} fails"),
    };
    cut::head(&one_line(&title), MAX_TITLE_BYTES)
}

pub fn body(found: &Break, branch: &str, marker: &IssueMarker) -> String {
    let header = ["Where", "Last good", "First bad", "Newest fail"].map(String::from);
    let rows = found
        .contents
        .iter()
        .map(|content| row(content, found, branch));
    let parts = [
        cause(found),
        table(&header, rows).trim_end().to_owned(),
        details_markdown(found.streak().first_bad.record, code)
            .trim_end()
            .to_owned(),
        FOOTER.to_owned(),
        marker.to_comment(),
    ];
    parts.join("\n\n")
}

fn row(content: &BrokenContent, found: &Break, branch: &str) -> Vec<String> {
    let streak = &content.streak;
    let tools = tracked_tools(found.lane);
    let last_good = match streak.blame {
        Blame::NotVersion(pass) => Some(pass),
        _ => streak.last_good.as_ref().map(|good| good.record),
    };
    let mut cells = vec![text(content.release.unwrap_or(branch))];
    for record in [
        last_good,
        Some(streak.first_bad.record),
        Some(streak.last_bad.record),
    ] {
        cells.push(match record {
            Some(record) if tools.is_empty() => record.short_commit().to_owned(),
            Some(record) => versions_as_code(record, &tools),
            None => "none".to_owned(),
        });
    }
    cells
}

/// The body of an issue whose break is over. `history` is its lane's, unless that is gone.
pub fn resolved_body(
    old_body: &str,
    history: Option<&ContentHistory>,
    marker: &IssueMarker,
) -> String {
    let pass = history.and_then(|history| Some((history.lane, history.newest_pass()?)));
    let news = match pass {
        Some((lane, pass)) => format!(
            "**Resolved:** this fail no longer stands. {} last passed{} on {}.",
            code(&lane.id),
            with_versions_of(pass, lane),
            pass.date()
        ),
        None => "**Resolved:** this fail no longer stands.".to_owned(),
    };
    let account = old_body
        .rsplit_once(FOOTER)
        .map_or(old_body, |(account, _)| account);
    format!(
        "{news}\n\n{}\n\n{}",
        account.trim_end(),
        marker.to_comment()
    )
}
