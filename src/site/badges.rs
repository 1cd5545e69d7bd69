//! Words the badges, which speak for the newest supported release.

use serde::Serialize;
use unicode_width::UnicodeWidthChar;

use super::templates::render;
use crate::support::cut;
use crate::support::error::Result;
use crate::support::markdown::one_line;
use crate::targets::{Compatibility, ShownStatus, SupportLevel};

const GREEN: &str = "1a7f37";
const AMBER: &str = "9a6700";
const RED: &str = "cf222e";
const GREY: &str = "6e7781";
const NO_RELEASE: &str = "no release yet";
const MOST_BYTES: usize = 80;

/// A badge, with the fields of a shields.io endpoint.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SiteBadge {
    schema_version: u8,
    label: String,
    message: String,
    color: &'static str,
}

/// The variables of `badge.svg`.
#[derive(Serialize)]
struct BadgeContext<'a> {
    badge: &'a SiteBadge,
    label_width: usize,
    message_width: usize,
}

impl SiteBadge {
    fn new(label: &str, message: &str, color: &'static str) -> Self {
        Self {
            schema_version: 1,
            label: cut::head(&one_line(label), MOST_BYTES),
            message: cut::head(&one_line(message), MOST_BYTES),
            color,
        }
    }

    pub fn for_release(compatibility: &Compatibility) -> Self {
        let Some(release) = compatibility.supported().next() else {
            return Self::new("release", NO_RELEASE, GREY);
        };
        let color = if release.warning().is_some() {
            RED
        } else if release.count(ShownStatus::Pass) < release.lanes.len() {
            AMBER
        } else {
            GREEN
        };
        let state = release.warning().unwrap_or_else(|| release.tally());
        Self::new("release", &format!("{}: {state}", release.tag()), color)
    }

    /// Names the newest range that works, and the first version above it that fails.
    pub fn for_tool(compatibility: &Compatibility, tool: &str) -> Self {
        if compatibility.releases.is_empty() {
            return Self::new(tool, NO_RELEASE, GREY);
        }
        let mut supported = compatibility.supported();
        let Some(release) = supported.find(|release| release.tools.contains_key(tool)) else {
            return Self::new(tool, "not tested", GREY);
        };
        let ranges = release.tools[tool].ranges(compatibility.tools[tool]);
        let working = ranges
            .iter()
            .find(|range| range.level == SupportLevel::Pass);
        let failing = ranges
            .iter()
            .take_while(|range| range.level != SupportLevel::Pass)
            .filter(|range| range.level == SupportLevel::Fail)
            .last();
        let (message, color) = match (working, failing, ranges.first()) {
            (Some(working), None, _) => (format!("works with {}", working.text()), GREEN),
            (Some(working), Some(failing), _) => (
                format!(
                    "works with {}, fails with {}",
                    working.text(),
                    failing.lowest
                ),
                AMBER,
            ),
            (None, Some(failing), _) => (format!("fails with {}", failing.text()), RED),
            (None, None, Some(newest)) => (format!("partly tested with {}", newest.text()), GREY),
            (None, None, None) => ("not tested".to_owned(), GREY),
        };
        let label = match release.declared_range(tool) {
            Some(range) => format!("{tool} {range}"),
            None => tool.to_owned(),
        };
        Self::new(&label, &message, color)
    }

    pub fn svg(&self) -> Result<String> {
        let context = BadgeContext {
            badge: self,
            label_width: text_width(&self.label),
            message_width: text_width(&self.message),
        };
        render("badge.svg", context)
    }
}

/// About how many pixels the text takes in the badge's font. The picture stretches it to fit.
fn text_width(text: &str) -> usize {
    text.chars()
        .map(|character| match character {
            'i' | 'l' | 'j' => 3,
            ' ' | '.' | ',' | ':' | 'f' | 't' => 4,
            'r' | '-' => 5,
            'm' | 'w' | 'M' | 'W' => 10,
            _ => 7 * character.width().unwrap_or(0),
        })
        .sum()
}
