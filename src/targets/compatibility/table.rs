//! Renders the `support` target: a row for each supported release, with the versions that work.

use std::collections::BTreeSet;

use super::model::{Compatibility, ReleaseSupport};
use super::tool_support::{SupportLevel, SupportRange};
use crate::regions::Placement;
use crate::regions::visible::as_cell;
use crate::support::error::Result;
use crate::support::markdown::{code, table, text};
use crate::targets::data::TargetData;
use crate::targets::matrix::{LINE_BREAK, foldable_list};
use crate::targets::status::ShownStatus;
use crate::targets::templates::TargetTemplates;

/// Returns the Markdown that goes between a support table's markers.
pub fn support_table(
    placement: &Placement,
    templates: &TargetTemplates,
    data: &TargetData,
) -> Result<String> {
    let compatibility = Compatibility::new(data, &data.lanes_with_retired(placement));
    let releases: Vec<_> = compatibility.supported().collect();
    if releases.is_empty() {
        return Ok("\nNo supported release has been sealed yet.\n\n".to_owned());
    }
    let words = SupportWords::new(placement, templates)?;
    let mut tools = compatibility.tools.clone();
    tools.retain(|tool, _| {
        releases
            .iter()
            .any(|release| release.tools.contains_key(tool))
    });

    let mut header = vec!["Release".to_owned()];
    header.extend(tools.keys().map(|tool| text(tool)));
    if tools.is_empty() {
        header.push("Checks".to_owned());
    }
    let mut rows = Vec::new();
    let mut range_levels = BTreeSet::new();
    for &release in &releases {
        let mut cells = vec![release_cell(release)];
        for (tool, &scale) in &tools {
            let support = release.tools.get(tool);
            let ranges = support.map_or(Vec::new(), |support| support.ranges(scale));
            if ranges.iter().any(|range| range.lowest != range.highest) {
                range_levels.insert(scale.level_name());
            }
            cells.push(words.cell(&ranges));
        }
        if tools.is_empty() {
            cells.push(release.tally());
        }
        rows.push(cells);
    }

    let mut page = format!("\n{}\n", table(&header, rows));
    for release in &releases {
        page += &declared_ranges(release);
    }
    let mut notes = Vec::new();
    if compatibility.releases.len() > releases.len() {
        notes.push("Other releases are left out.".to_owned());
    }
    if !tools.is_empty() {
        notes.push(legend(range_levels));
    }
    if !notes.is_empty() {
        page += &format!("{}\n\n", notes.join(" "));
    }
    Ok(page)
}

fn release_cell(release: &ReleaseSupport) -> String {
    match release.warning() {
        Some(warning) => format!("{}{LINE_BREAK}⚠️ {warning}", text(release.tag())),
        None => text(release.tag()),
    }
}

/// A paragraph on what the release claims with `supports`, or nothing if it claims no range.
fn declared_ranges(release: &ReleaseSupport) -> String {
    let claims: Vec<_> = release
        .tools
        .keys()
        .filter_map(|tool| {
            Some(format!(
                "{} {}",
                text(tool),
                code(&release.declared_range(tool)?)
            ))
        })
        .collect();
    if claims.is_empty() {
        return String::new();
    }
    format!(
        "{} supports {}.\n\n",
        text(release.tag()),
        claims.join(", ")
    )
}

fn legend(range_levels: BTreeSet<&str>) -> String {
    let mut legend = "A tool's version that is not listed has not been tested.".to_owned();
    if !range_levels.is_empty() {
        let levels: Vec<_> = range_levels.into_iter().collect();
        let levels = levels.join(" or ");
        legend += &format!(" A range was tested on each {levels} version in it.");
    }
    legend
}

/// The labels in a cell, which the target's `words` may replace.
struct SupportWords {
    pass: String,
    fail: String,
    missing: String,
}

impl SupportWords {
    fn new(placement: &Placement, templates: &TargetTemplates) -> Result<Self> {
        Ok(Self {
            pass: word(placement, templates, ShownStatus::Pass, "✅ works")?,
            fail: word(placement, templates, ShownStatus::Fail, "❌ fails")?,
            missing: word(placement, templates, ShownStatus::Missing, "not tested")?,
        })
    }

    /// A line for each level, with its ranges from the newest on.
    fn cell(&self, ranges: &[SupportRange]) -> String {
        let mut lines = Vec::new();
        for level in SupportLevel::ALL {
            let items: Vec<_> = ranges
                .iter()
                .filter(|range| range.level == level)
                .map(|range| text(&range.text()))
                .collect();
            let label = match level {
                SupportLevel::Pass => &self.pass,
                SupportLevel::Fail => &self.fail,
                SupportLevel::Partial => "❔ partly tested",
            };
            if !items.is_empty() {
                lines.push(format!("{label}: {}", foldable_list(&items)));
            }
        }
        if lines.is_empty() {
            self.missing.clone()
        } else {
            lines.join(LINE_BREAK)
        }
    }
}

fn word(
    placement: &Placement,
    templates: &TargetTemplates,
    status: ShownStatus,
    usual: &str,
) -> Result<String> {
    let custom = templates.custom_word(placement.lanes[0], None, status)?;
    Ok(as_cell(custom.as_deref().unwrap_or(usual)))
}
