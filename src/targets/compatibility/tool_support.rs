//! Decides, for one release, whether each tested version of one tool works.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::lanes::Lane;
use crate::support::version::Version;
use crate::targets::ranges::{VersionPoint, VersionScale};
use crate::targets::results::{LaneResults, ResultOnVersion};
use crate::targets::status::ShownStatus;
use crate::targets::templates::UNKNOWN;

/// The fewest versions that a table or a badge writes as a range.
const SHORTEST_RANGE: usize = 3;

pub type LaneWithResults<'a> = (&'a Lane, &'a LaneResults<'a>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SupportLevel {
    /// Every lane that tracks the tool passes on the version.
    Pass,
    /// One of them fails on it.
    Fail,
    /// None fails, but one was waived or has no result.
    Partial,
}

impl SupportLevel {
    pub const ALL: [Self; 3] = [Self::Pass, Self::Fail, Self::Partial];

    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "works",
            Self::Fail => "fails",
            Self::Partial => "partly tested",
        }
    }
}

/// One release's results on the versions of one tool.
pub struct ToolSupport<'a> {
    /// The versions with a result, in rising order. Those that cannot be ordered come first.
    pub versions: Vec<VersionSupport<'a>>,
}

pub struct VersionSupport<'a> {
    pub version: Option<&'a Version>,
    /// The version as the tool prints it.
    pub text: &'a str,
    pub level: SupportLevel,
    /// Since when it has had this level.
    pub since: DateTime<Utc>,
    /// When the fails began that later results have replaced, if there were any.
    pub earlier_fail: Option<DateTime<Utc>>,
    /// The results in the order of the lanes. A lane that tracks other tools too may have several.
    pub results: Vec<(&'a Lane, &'a ResultOnVersion<'a>)>,
    /// The ids of the lanes that must pass on it, and have no result.
    pub untested: Vec<&'a str>,
}

/// Neighbouring versions with the same level.
pub struct SupportRange<'a> {
    pub level: SupportLevel,
    pub lowest: &'a str,
    pub highest: &'a str,
}

impl SupportRange<'_> {
    pub fn text(&self) -> String {
        Self::spell(self.lowest, self.highest)
    }

    /// Such as `2.1.0–2.4.0`, or a single version.
    pub fn spell(lowest: &str, highest: &str) -> String {
        if lowest == highest {
            highest.to_owned()
        } else {
            format!("{lowest}–{highest}")
        }
    }
}

impl<'a> ToolSupport<'a> {
    /// A version works only if the first `required` of the `lanes` have all passed on it.
    pub(super) fn new(tool: &str, lanes: &[LaneWithResults<'a>], required: usize) -> Self {
        let mut by_version: BTreeMap<_, VersionSupport> = BTreeMap::new();
        for &(lane, results) in lanes {
            let Some(index) = lane.tracked_tools.iter().position(|(name, _)| name == tool) else {
                continue;
            };
            for result in &results.by_version {
                let version = result.versions.get(index).and_then(Option::as_ref);
                let text = result
                    .printed_versions
                    .get(index)
                    .map_or(UNKNOWN, String::as_str);
                if text == UNKNOWN {
                    continue;
                }
                let entry = by_version.entry(version_key(version, text));
                let support = entry.or_insert_with(|| VersionSupport {
                    version,
                    text,
                    level: SupportLevel::Partial,
                    since: result.since,
                    earlier_fail: None,
                    results: Vec::new(),
                    untested: Vec::new(),
                });
                support.results.push((lane, result));
            }
        }
        let mut versions: Vec<_> = by_version.into_values().collect();
        for support in &mut versions {
            support.sum_up(&lanes[..required]);
        }
        Self { versions }
    }

    /// The tested versions as ranges, newest first.
    pub fn ranges(&self, scale: VersionScale) -> Vec<SupportRange<'a>> {
        let points: Vec<_> = self
            .versions
            .iter()
            .map(|support| VersionPoint {
                version: support.version,
                kind: support.level,
            })
            .collect();
        let ranges = scale.ranges(&points, SHORTEST_RANGE).into_iter().rev();
        ranges
            .map(|range| SupportRange {
                level: self.versions[range.start].level,
                lowest: self.versions[range.start].text,
                highest: self.versions[range.end - 1].text,
            })
            .collect()
    }
}

impl<'a> VersionSupport<'a> {
    /// Sorts versions, and is equal for two spellings of one.
    pub fn key(&self) -> (Option<&'a Version>, &'a str) {
        version_key(self.version, self.text)
    }

    fn sum_up(&mut self, required: &[LaneWithResults<'a>]) {
        // Both lists are in the order of the lanes.
        let mut tested = self.results.iter().map(|(lane, _)| &lane.id).peekable();
        for (lane, _) in required {
            if tested.peek() != Some(&&lane.id) {
                self.untested.push(&lane.id);
            }
            while tested.next_if_eq(&&lane.id).is_some() {}
        }
        self.level = self.decide_level();
        let results = self.results.iter().map(|(_, result)| result);
        self.earlier_fail = results
            .clone()
            .filter_map(|result| result.earlier_fail)
            .min();
        let fails = results
            .clone()
            .filter(|result| result.status() == ShownStatus::Fail);
        let first_fail = fails.map(|result| result.since).min();
        let last_result = results.map(|result| result.since).max();
        self.since = first_fail.or(last_result).unwrap_or(self.since);
    }

    fn decide_level(&self) -> SupportLevel {
        let mut statuses = self.results.iter().map(|(_, result)| result.status());
        if statuses.clone().any(|status| status == ShownStatus::Fail) {
            return SupportLevel::Fail;
        }
        if self.untested.is_empty() && statuses.all(|status| status == ShownStatus::Pass) {
            SupportLevel::Pass
        } else {
            SupportLevel::Partial
        }
    }
}

fn version_key<'a>(version: Option<&'a Version>, text: &'a str) -> (Option<&'a Version>, &'a str) {
    match version {
        Some(_) => (version, ""),
        None => (None, text),
    }
}
