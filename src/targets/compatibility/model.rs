//! Sums up the sealed releases by tool.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::tool_support::{LaneWithResults, ToolSupport};
use crate::evidence::record::Seal;
use crate::lanes::Lane;
use crate::targets::data::TargetData;
use crate::targets::ranges::VersionScale;
use crate::targets::results::LaneResults;
use crate::targets::status::ShownStatus;
use crate::targets::templates::UNKNOWN;

/// What the records say about every release, for some lanes.
pub struct Compatibility<'a> {
    /// The tools that the lanes track, in the config's order.
    pub tools: IndexMap<&'a str, VersionScale<'a>>,
    /// The releases that count one of the lanes, newest version first.
    pub releases: Vec<ReleaseSupport<'a>>,
}

pub struct ReleaseSupport<'a> {
    pub seal: &'a Seal,
    /// Whether `[releases] supported` covers it.
    pub is_supported: bool,
    /// The lanes that its seal counts, and then the newer ones that `--config-from` has run on it.
    pub lanes: Vec<LaneWithResults<'a>>,
    /// The tools that those lanes track. Releases with the same content share one value.
    pub tools: IndexMap<&'a str, Arc<ToolSupport<'a>>>,
}

impl<'a> Compatibility<'a> {
    pub fn new(data: &'a TargetData, lanes: &[&'a Lane]) -> Self {
        let mut tools = IndexMap::new();
        for (tool, track) in lanes.iter().flat_map(|lane| &lane.tracked_tools) {
            tools
                .entry(tool.as_str())
                .or_insert_with(|| data.existing_versions().scale(tool, *track));
        }

        let mut shared = SharedToolSupport::default();
        let mut releases = Vec::new();
        for release in &data.releases {
            let counted: Vec<_> = lanes
                .iter()
                .filter_map(|&lane| Some((lane, release.results(lane)?)))
                .collect();
            if counted.is_empty() {
                continue;
            }
            let newer: Vec<_> = lanes
                .iter()
                .filter_map(|&lane| Some((lane, release.results_of_newer_lane(lane)?)))
                .collect();
            let mut release_tools = IndexMap::new();
            for &tool in tools.keys() {
                if let Some(support) = shared.tool_support(tool, &counted, &newer) {
                    release_tools.insert(tool, support);
                }
            }
            releases.push(ReleaseSupport {
                seal: release.seal,
                is_supported: data.is_supported(release.seal),
                lanes: [counted, newer].concat(),
                tools: release_tools,
            });
        }
        Self { tools, releases }
    }

    pub fn supported(&self) -> impl Iterator<Item = &ReleaseSupport<'a>> {
        self.releases.iter().filter(|release| release.is_supported)
    }
}

/// Sums up each set of results once, however many releases have it.
#[derive(Default)]
struct SharedToolSupport<'a>(HashMap<(&'a str, Vec<*const LaneResults<'a>>), Arc<ToolSupport<'a>>>);

impl<'a> SharedToolSupport<'a> {
    /// Returns `None` if none of the lanes tracks the tool.
    fn tool_support(
        &mut self,
        tool: &'a str,
        counted: &[LaneWithResults<'a>],
        newer: &[LaneWithResults<'a>],
    ) -> Option<Arc<ToolSupport<'a>>> {
        let mut lanes = tracking(tool, counted);
        let required = lanes.len();
        lanes.extend(tracking(tool, newer));
        // A newer lane can fail a version, but the release was not expected to have run it.
        let required = if required == 0 { lanes.len() } else { required };
        if lanes.is_empty() {
            return None;
        }
        let identities = lanes
            .iter()
            .map(|&(_, results)| std::ptr::from_ref(results));
        let entry = self.0.entry((tool, identities.collect()));
        let support = entry.or_insert_with(|| Arc::new(ToolSupport::new(tool, &lanes, required)));
        Some(Arc::clone(support))
    }
}

fn tracking<'a>(tool: &str, lanes: &[LaneWithResults<'a>]) -> Vec<LaneWithResults<'a>> {
    lanes
        .iter()
        .filter(|(lane, _)| lane.tracked_tools.iter().any(|(name, _)| name == tool))
        .copied()
        .collect()
}

impl<'a> ReleaseSupport<'a> {
    pub fn tag(&self) -> &'a str {
        self.seal.tag.as_str()
    }

    /// The ranges of the tool's versions that its lanes declared with `supports`, as one text.
    pub fn declared_range(&self, tool: &str) -> Option<String> {
        let ranges: IndexSet<_> = self
            .seal
            .lanes
            .iter()
            .filter(|sealed| sealed.supports.contains_key(tool))
            .filter(|sealed| self.lanes.iter().any(|(lane, _)| lane.has_id(&sealed.lane)))
            .filter_map(|sealed| Some(sealed.supports.get(tool)?.as_str()))
            .collect();
        let ranges: Vec<_> = ranges.into_iter().collect();
        if ranges.is_empty() {
            None
        } else {
            Some(ranges.join(" and "))
        }
    }

    /// How many of its lanes have this status.
    pub fn count(&self, status: ShownStatus) -> usize {
        self.lanes
            .iter()
            .filter(|(_, results)| results.status == status)
            .count()
    }

    /// Such as `3 of 4 checks pass`.
    pub fn tally(&self) -> String {
        let passed = self.count(ShownStatus::Pass);
        match self.lanes.len() {
            1 => format!("{passed} of 1 check passes"),
            total => format!("{passed} of {total} checks pass"),
        }
    }

    /// The lanes whose results no tool's version stands for.
    pub fn lanes_without_version(&self) -> impl Iterator<Item = LaneWithResults<'a>> {
        self.lanes.iter().copied().filter(|(_, results)| {
            let deciding = results.by_version.iter().find(|result| {
                results
                    .record
                    .is_some_and(|record| std::ptr::eq(record, result.record))
            });
            deciding.is_none_or(|result| result.printed_versions.iter().all(|text| text == UNKNOWN))
        })
    }

    /// What a user must know about the release, whichever versions of the tools they have.
    pub fn warning(&self) -> Option<String> {
        let failing = self
            .lanes_without_version()
            .filter(|(_, results)| results.status == ShownStatus::Fail)
            .count();
        match failing {
            0 if self.seal.ready => None,
            0 => Some("shipped before it met all of its checks".to_owned()),
            1 => Some("fails 1 check".to_owned()),
            _ => Some(format!("fails {failing} checks")),
        }
    }
}
