//! Says in words what a lane's supported ranges still lack.

use super::assessment::Assessment;
use super::versions::lack_of_results;
use crate::evidence::receipt::listed_versions;
use crate::evidence::record::{RangeGap, RangeReview, State};
use crate::lanes::name_versions;
use crate::support::cut;

/// The most failed versions that one line names.
const MOST_NAMED: usize = 5;

impl<'a> Assessment<'a> {
    pub(super) fn range_gaps(&self) -> Vec<RangeGap<'a>> {
        if self.freshness.ranges.is_empty() {
            return Vec::new();
        }
        RangeReview::new(self.history.iter().copied(), &self.freshness).gaps
    }
}

/// ` --with TOOL@VERSION` for each version of the first run that the lane's ranges want.
pub fn with_flags(assessment: &Assessment) -> String {
    let gaps = assessment.range_gaps();
    let versions = gaps.first().into_iter().flat_map(|gap| &gap.versions);
    versions
        .map(|(tool, version)| {
            format!(
                " --with {}",
                shell_words::quote(&format!("{tool}@{version}"))
            )
        })
        .collect()
}

/// For example "it supports zod `>=3.18 <5`, and zod 3.18.0 has no result".
pub fn describe_gaps(assessment: &Assessment) -> Option<String> {
    let gaps = assessment.range_gaps();
    if gaps.is_empty() || assessment.history.is_empty() || assessment.accepted_upcoming().is_some()
    {
        return None;
    }
    let (fails, others): (Vec<_>, Vec<_>) = gaps
        .into_iter()
        .partition(|gap| gap.standing.state == State::Fail);
    let mut lacking: Vec<_> = others.into_iter().map(|gap| gap.versions).collect();
    let has_unknown_versions = lacking.iter().any(|versions| versions.is_empty());
    lacking.retain(|versions| !versions.is_empty());

    let mut facts = Vec::new();
    for supported in &assessment.lane.supported {
        facts.push(format!(
            "it supports {} `{}`",
            supported.tool, supported.range
        ));
    }
    let failed: Vec<_> = fails
        .iter()
        .filter_map(|gap| gap.standing.record)
        .map(|record| name_versions(&listed_versions(&record.tools, &record.upstream)))
        .collect();
    if failed.len() > 1 {
        facts.push(format!("it fails on {}", cut::list(&failed, MOST_NAMED)));
    }
    if !lacking.is_empty() {
        facts.push(lack_of_results(&lacking));
    }
    if has_unknown_versions && fails.is_empty() {
        facts.push("no recorded run has seen a version in that range".to_owned());
    }
    Some(facts.join(", and "))
}
