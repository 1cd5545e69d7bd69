//! Finds what release-please replaces where a file has its `x-release-please-…` markers.

use regex::Regex;

use crate::init::version_spans::{SEMVER, VersionSpan, literal};

/// A marker applies to its own line. With `start-`, it applies to the lines up to `BLOCK_END`.
const MARKER: &str =
    "x-release-please-(?<start>start-)?(?<scope>major|minor|patch|version-date|version|date)";
const BLOCK_END: &str = "x-release-please-end";

/// The versions and dates on marked lines. `date_format` is release-please's option of that name.
pub fn marked_spans(text: &str, date_format: &str) -> Vec<VersionSpan> {
    let Ok(marker_pattern) = Regex::new(MARKER) else {
        return Vec::new();
    };
    let date = date_pattern(date_format);
    let mut spans = Vec::new();
    let mut block_scope: Option<String> = None;
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        let line_range = line_start..line_start + line.len();
        line_start = line_range.end;

        let mut line_scope = block_scope.clone();
        if let Some(marker) = marker_pattern.captures(line) {
            let scope = marker["scope"].to_owned();
            if marker.name("start").is_none() {
                line_scope = Some(scope);
            } else if block_scope.is_none() {
                block_scope = Some(scope);
            }
        }
        if line.contains(BLOCK_END) {
            block_scope = None;
        }

        let Some(scope) = line_scope else {
            continue;
        };
        for pattern in replaced_patterns(&scope, &date) {
            if let Some(span) = VersionSpan::find(text, line_range.clone(), pattern) {
                spans.push(span.with_line_end());
            }
        }
    }
    spans
}

/// The regular expressions whose first match on a line is replaced under a marker of this scope.
fn replaced_patterns<'a>(scope: &str, date: &'a str) -> Vec<&'a str> {
    match scope {
        "version" => vec![SEMVER],
        "date" => vec![date],
        "version-date" => vec![SEMVER, date],
        // A major version may follow a letter, as in `v2`.
        "major" => vec![r"\d+\b"],
        _ => vec![r"\b\d+\b"],
    }
}

fn date_pattern(date_format: &str) -> String {
    literal(date_format)
        .replace("%Y", r"\d{4}")
        .replace("%m", r"\d\d")
        .replace("%d", r"\d\d")
}
