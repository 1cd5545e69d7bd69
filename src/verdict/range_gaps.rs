//! Says in words what a lane's supported ranges rest on, and what they still lack.

use super::assessment::Assessment;
use super::versions::lack_of_results;
use crate::evidence::receipt::listed_versions;
use crate::evidence::record::{Freshness, RangeGap, RangeReview, Record, State};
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
    if assessment.freshness.ranges.is_empty()
        || assessment.history.is_empty()
        || assessment.accepted_upcoming().is_some()
    {
        return None;
    }
    let review = RangeReview::new(assessment.history.iter().copied(), &assessment.freshness);
    let ranges: Vec<_> = assessment
        .lane
        .supported
        .iter()
        .map(|supported| format!("{} `{}`", supported.tool, supported.range))
        .collect();
    let mut facts = vec![format!("it supports {}", ranges.join(" and "))];
    if review.gaps.is_empty() {
        facts.extend(other_passes(&review, assessment));
    } else {
        facts.extend(gap_facts(&review.gaps));
    }
    let mut text = facts.join(", and ");
    if !assessment.is_met()
        && let Some(remedy) = remedy_for_fail(&review, assessment)
    {
        text += &format!("; {remedy}");
    }
    Some(text)
}

fn tested_versions(record: &Record) -> String {
    name_versions(&listed_versions(&record.tools, &record.upstream))
}

/// The passes that the ranges rest on, besides the one that gives the lane its state.
fn other_passes(review: &RangeReview, assessment: &Assessment) -> Option<String> {
    let passed: Vec<_> = review
        .grounds
        .iter()
        .filter(|ground| ground.state == State::Pass && ground.record != assessment.standing.record)
        .filter_map(|ground| ground.record)
        .map(tested_versions)
        .collect();
    if passed.is_empty() {
        return None;
    }
    let versions = cut::list(&passed, MOST_NAMED);
    Some(format!("has also passed on {versions}"))
}

fn gap_facts(gaps: &[RangeGap]) -> Vec<String> {
    let (fails, others): (Vec<_>, Vec<_>) = gaps
        .iter()
        .partition(|gap| gap.standing.state == State::Fail);
    let mut lacking: Vec<_> = others.iter().map(|gap| gap.versions.clone()).collect();
    let has_unknown_versions = lacking.iter().any(|versions| versions.is_empty());
    lacking.retain(|versions| !versions.is_empty());

    let mut facts = Vec::new();
    let failed: Vec<_> = fails
        .iter()
        .filter_map(|gap| gap.standing.record)
        .map(tested_versions)
        .collect();
    if failed.len() > 1 {
        facts.push(format!("it fails on {}", cut::list(&failed, MOST_NAMED)));
    }
    if !lacking.is_empty() {
        let has_stale = others.iter().any(|gap| gap.standing.state == State::Stale);
        let qualifier = if has_stale { " that is fresh" } else { "" };
        facts.push(lack_of_results(&lacking) + qualifier);
    }
    if has_unknown_versions && fails.is_empty() {
        facts.push("no recorded run has seen a version in that range".to_owned());
    }
    facts
}

/// Running the lane again does not mend a range that claims too much.
fn remedy_for_fail(review: &RangeReview, assessment: &Assessment) -> Option<String> {
    let lane = assessment.lane;
    let fail = review
        .gaps
        .first()
        .filter(|gap| gap.standing.state == State::Fail && !review.grounds.is_empty())?;
    if fail.versions.is_empty() && is_withdrawn(fail.standing.record?, &assessment.freshness) {
        return Some(
            "upstream no longer lists that version, so leave it out of the range".to_owned(),
        );
    }
    let remedy = "mend the code, or narrow the range";
    Some(match &lane.chosen_tools[..] {
        [tool] if fail.versions.contains_key(tool) => format!(
            "{remedy} to what `pretag bisect {}{}` finds",
            shell_words::quote(&lane.id),
            if lane.is_paid() { " --allow-paid" } else { "" }
        ),
        _ => remedy.to_owned(),
    })
}

fn is_withdrawn(record: &Record, freshness: &Freshness) -> bool {
    freshness.ranges.iter().any(|target| {
        let version = record.version_of(&target.supported.tool);
        let pair = version.zip(target.existing.as_ref());
        pair.is_some_and(|(version, list)| list.find(&version).is_none())
    })
}
