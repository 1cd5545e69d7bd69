//! Writes the title and the body of a break's issue.

use super::marker::{IssueMarker, short_digest};
use crate::github::break_text::{
    cause, tracked_tools, versions, versions_as_code, with_versions_of,
};
use crate::support::cut;
use crate::support::markdown::{code, one_line, table, text};
use crate::targets::details_markdown;
use crate::verdict::{Blame, Break, BrokenContent, ContentHistory, SharedBreak};

/// GitHub refuses a longer title.
const MAX_TITLE_BYTES: usize = 240;
/// Above this, a title gives only the number of lanes.
const MAX_LANES_IN_TITLE: usize = 3;
const MAX_ROWS: usize = 100;
const FOOTER: &str = "pretag rewrites this text as results come in, and closes the issue when the \
    last of these fails is cleared. If you close it, it stays closed.";

pub fn title(shared: &SharedBreak) -> String {
    let found = shared.clearest();
    let streak = found.streak();
    let mut ids: Vec<_> = shared
        .breaks
        .iter()
        .map(|found| found.lane.id.as_str())
        .collect();
    ids.sort_unstable();
    let lanes = if ids.len() > MAX_LANES_IN_TITLE {
        format!("{} lanes", ids.len())
    } else {
        ids.join(", ")
    };
    let bad = versions(streak.first_bad.record, &streak.changed_tools(found.lane)).join(" and ");
    let title = match streak.blame {
        Blame::Version => format!("{bad} breaks {lanes}"),
        Blame::VersionOrContent => format!("{bad} may break {lanes}"),
        Blame::NotVersion(_) | Blame::Unknown => format!("{lanes} fails"),
    };
    cut::head(&one_line(&title), MAX_TITLE_BYTES)
}

pub fn body(shared: &SharedBreak, branch: &str, marker: &IssueMarker) -> String {
    let header = ["Lane", "Where", "Last good", "First bad", "Newest fail"].map(String::from);
    let mut rows = Vec::new();
    for found in &shared.breaks {
        rows.extend(
            found
                .contents
                .iter()
                .map(|content| row(content, found, branch)),
        );
    }
    let omitted = rows.len().saturating_sub(MAX_ROWS);
    let clearest = shared.clearest();
    let mut parts = vec![
        cause(clearest),
        table(&header, rows.into_iter().take(MAX_ROWS))
            .trim_end()
            .to_owned(),
    ];
    if omitted > 0 {
        parts.push(format!("The table leaves out {omitted} more."));
    }
    let details = details_markdown(clearest.streak().first_bad.record, code);
    parts.extend([
        details.trim_end().to_owned(),
        FOOTER.to_owned(),
        marker.to_comment(),
    ]);
    parts.join("\n\n")
}

fn row(content: &BrokenContent, found: &Break, branch: &str) -> Vec<String> {
    let streak = &content.streak;
    let tools = tracked_tools(found.lane);
    let last_good = match streak.blame {
        Blame::NotVersion(pass) => Some(pass),
        _ => streak.last_good.as_ref().map(|good| good.record),
    };
    let mut cells = vec![
        code(&found.lane.id),
        text(content.release.unwrap_or(branch)),
    ];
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

/// What an issue says when its break is over.
pub fn resolved_news(histories: &[ContentHistory], marker: &IssueMarker) -> String {
    let newest_pass = histories
        .iter()
        .filter(|history| marker.lanes.contains(&short_digest(&history.lane.id)))
        .filter_map(|history| Some((history.lane, history.newest_pass()?)))
        .max_by_key(|(_, pass)| pass.rank());
    match newest_pass {
        Some((lane, pass)) => format!(
            "**Resolved:** this fail no longer stands. {} last passed{} on {}.",
            code(&lane.id),
            with_versions_of(pass, lane),
            pass.date()
        ),
        None => "**Resolved:** this fail no longer stands.".to_owned(),
    }
}

/// What an issue says when its break has turned out to be that of another issue.
pub fn merged_news(shared: &SharedBreak) -> String {
    format!(
        "**Duplicate:** this fail still stands, and is part of {}.",
        code(&title(shared))
    )
}

pub fn closed_body(old_body: &str, news: &str, marker: &IssueMarker) -> String {
    let account = old_body
        .rsplit_once(FOOTER)
        .map_or(old_body, |(account, _)| account);
    format!(
        "{news}\n\n{}\n\n{}",
        account.trim_end(),
        marker.to_comment()
    )
}
