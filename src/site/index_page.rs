//! Renders the front page: the supported releases, a grid for each tool, and what changed lately.

use serde::Serialize;

use super::addresses::SiteAddresses;
use super::feed::FeedEntry;
use super::grid::ToolGrid;
use super::identity::ProjectIdentity;
use super::templates::render;
use crate::support::error::Result;
use crate::targets::{Compatibility, ReleaseSupport, ShownStatus, SupportLevel};

/// The variables of `index.html`.
#[derive(Serialize)]
struct IndexContext<'a> {
    project: &'a ProjectIdentity,
    /// The day of the newest seal or result.
    updated: Option<String>,
    releases: Vec<ReleaseSummary<'a>>,
    grids: Vec<ToolGrid<'a>>,
    changes: &'a [FeedEntry<'a>],
}

/// What a list or a heading says of a release.
#[derive(Serialize)]
pub struct ReleaseSummary<'a> {
    tag: &'a str,
    page: String,
    date: String,
    is_supported: bool,
    level: SupportLevel,
    tally: String,
    warning: Option<String>,
    tools: Vec<ToolRanges<'a>>,
}

#[derive(Serialize)]
struct ToolRanges<'a> {
    name: &'a str,
    anchor: &'a str,
    /// What the release claims with `supports`.
    declared: Option<String>,
    /// Newest first.
    ranges: Vec<LinkedRange>,
}

#[derive(Serialize)]
struct LinkedRange {
    level: SupportLevel,
    text: String,
    evidence: String,
}

pub fn index_page<'a>(
    project: &ProjectIdentity,
    compatibility: &'a Compatibility<'a>,
    addresses: &'a SiteAddresses<'a>,
    changes: &[FeedEntry],
) -> Result<String> {
    let mut releases = Vec::new();
    for release in &compatibility.releases {
        let mut summary = ReleaseSummary::new(release, addresses);
        if release.is_supported {
            summary.add_ranges(release, compatibility, addresses);
        }
        releases.push(summary);
    }
    let tools = compatibility.tools.keys();
    let context = IndexContext {
        project,
        updated: last_update(compatibility),
        releases,
        grids: tools
            .map(|tool| ToolGrid::new(tool, compatibility, addresses))
            .collect(),
        changes,
    };
    render("index.html", context)
}

fn last_update(compatibility: &Compatibility) -> Option<String> {
    let mut newest = None;
    for release in &compatibility.releases {
        newest = newest.max(Some(release.seal.time));
        for result in release
            .lanes
            .iter()
            .flat_map(|(_, results)| &results.by_version)
        {
            newest = newest.max(Some(result.record.finished));
        }
    }
    newest.map(|time| time.date_naive().to_string())
}

impl<'a> ReleaseSummary<'a> {
    pub fn new(release: &ReleaseSupport<'a>, addresses: &SiteAddresses) -> Self {
        let level = if release.count(ShownStatus::Fail) > 0 {
            SupportLevel::Fail
        } else if release.seal.ready && release.count(ShownStatus::Pass) == release.lanes.len() {
            SupportLevel::Pass
        } else {
            SupportLevel::Partial
        };
        Self {
            tag: release.tag(),
            page: addresses.release_page(release.tag()),
            date: release.seal.judged_at().date_naive().to_string(),
            is_supported: release.is_supported,
            level,
            tally: release.tally(),
            warning: release.warning(),
            tools: Vec::new(),
        }
    }

    pub fn add_ranges(
        &mut self,
        release: &ReleaseSupport<'a>,
        compatibility: &Compatibility,
        addresses: &'a SiteAddresses<'a>,
    ) {
        for (&name, support) in &release.tools {
            let ranges = support.ranges(compatibility.tools[name]).into_iter();
            let ranges = ranges.map(|range| LinkedRange {
                level: range.level,
                text: range.text(),
                evidence: addresses.evidence(self.tag, name, range.highest),
            });
            let ranges = ranges.collect();
            self.tools.push(ToolRanges {
                name,
                anchor: addresses.tool_name(name),
                declared: release.declared_range(name),
                ranges,
            });
        }
    }
}
