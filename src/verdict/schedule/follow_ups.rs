//! Decides what follows a scheduled run's fail, and takes up what an earlier night left unfinished.

use super::due::{LaneSchedule, tracked_versions};
use crate::evidence::receipt::{Outcome, ReasonKind};
use crate::evidence::record::Record;
use crate::lanes::FollowUp;
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::support::version::{ListedVersion, Version};
use crate::upstream::{BisectStep, Bisection};
use crate::verdict::breaks::FailStreak;
use crate::verdict::tool_source::ToolVersions;
use crate::verdict::versions::WantedRuns;

impl LaneSchedule<'_> {
    /// What follows if this one of the `wanted` runs fails.
    pub(super) fn follow_up(&self, run: &Variables, wanted: &WantedRuns) -> FollowUp {
        let results = self.history.by_level();
        let below = results.values().rfind(|result| {
            run.iter()
                .all(|(tool, text)| result.record.version_of(tool) <= Version::parse(text))
        });
        let mut expected = wanted.untested.clone().unwrap_or_default().current;
        expected.extend(run.clone());
        // A fail on another version is no proof, since this may be the one that mends the break.
        let is_known = below.is_some_and(|result| result.outcome == Outcome::Fail)
            && !self.fails_on(&expected).is_empty();

        let mut bisects_from = None;
        if self.schedule.bisect
            && let Some(result) = below
            && result.outcome == Outcome::Pass
        {
            let good = tracked_versions(self.history.lane, result.record);
            // Two jobs must not pay for the same search.
            let mut others = wanted.runs.iter();
            if !others.any(|other| is_below(&good, other) && is_below(other, run)) {
                bisects_from = Some(good);
            }
        }
        FollowUp {
            versions: run.clone(),
            confirms: self.schedule.confirm && !is_known,
            bisects_from,
            ..FollowUp::default()
        }
    }

    /// The runs, besides the `planned` ones, that go on with a second try or with a search.
    pub(super) fn unfinished_follow_ups(
        &self,
        planned: &[Variables],
        source: &mut dyn ToolVersions,
    ) -> Result<Vec<FollowUp>> {
        let mut unfinished = Vec::new();
        if self.postpones_follow_ups {
            return Ok(unfinished);
        }
        for streak in self.history.open_streaks() {
            if self.schedule.confirm
                && planned.is_empty()
                && let Some(second_try) = self.missed_second_try(&streak)
            {
                unfinished.push(second_try);
            } else if self.schedule.bisect {
                unfinished.extend(self.rest_of_search(&streak, planned, source)?);
            }
        }
        Ok(unfinished)
    }

    /// A run on the streak's highest versions, if the attempt to confirm their fail had no result.
    fn missed_second_try(&self, streak: &FailStreak) -> Option<FollowUp> {
        let lane = self.history.lane;
        let versions = tracked_versions(lane, streak.last_bad.record);
        let [fail] = self.fails_on(&versions)[..] else {
            return None;
        };
        let records = self.history.records.iter();
        let later = records.filter(|record| record.rank() > fail.rank());
        let next_attempt = later.min_by_key(|record| record.rank())?;
        if next_attempt.outcome.decides() || !versions.keys().all(|tool| self.can_choose(tool)) {
            return None;
        }
        let mut bisects_from = None;
        if self.schedule.bisect && streak.first_bad.versions == streak.last_bad.versions {
            let good = streak.last_good.as_ref();
            bisects_from = good.map(|good| tracked_versions(lane, good.record));
        }
        Some(FollowUp {
            versions,
            bisects_from,
            is_resumed: true,
            ..FollowUp::default()
        })
    }

    /// The next try between the streak's last good and first bad version, if any is left.
    fn rest_of_search(
        &self,
        streak: &FailStreak,
        planned: &[Variables],
        source: &mut dyn ToolVersions,
    ) -> Result<Option<FollowUp>> {
        let lane = self.history.lane;
        let (Some(good), [tool]) = (&streak.last_good, &streak.changed_tools(lane)[..]) else {
            return Ok(None);
        };
        let good = tracked_versions(lane, good.record);
        let bad = tracked_versions(lane, streak.first_bad.record);
        let is_under_way = planned
            .iter()
            .any(|run| is_below(&good, run) && is_below(run, &bad));
        if !streak.blames_version() || !self.can_choose(tool) || is_under_way {
            return Ok(None);
        }
        let Some(next) = self.next_try(tool, &good, &bad, source)? else {
            return Ok(None);
        };
        let mut versions = bad.clone();
        versions.retain(|tool, _| self.can_choose(tool));
        versions.insert((*tool).to_owned(), next.text);
        Ok(Some(FollowUp {
            versions,
            bisects_from: Some(good),
            bisects_to: Some(bad),
            is_resumed: true,
            ..FollowUp::default()
        }))
    }

    fn next_try(
        &self,
        tool: &str,
        good: &Variables,
        bad: &Variables,
        source: &mut dyn ToolVersions,
    ) -> Result<Option<ListedVersion>> {
        let lane = self.history.lane;
        let [good, bad] = [good, bad].map(|end| ListedVersion::parse(end.get(tool)?));
        let (Some(good), Some(bad), Some(list)) = (good, bad, source.existing(lane, tool)?) else {
            return Ok(None);
        };
        let required = lane.required_range(&self.config.tools[tool], &Variables::new());
        let mut between = list.between(&good.version, &bad.version).to_vec();
        between.retain(|listed| {
            !listed.version.is_prerelease()
                && required
                    .as_ref()
                    .is_none_or(|range| range.admits(&listed.version))
        });
        let mut bisection =
            Bisection::new([vec![good.clone()], between, vec![bad.clone()]].concat());
        // A version that was tried in vain is not paid for every night.
        for record in &self.history.records {
            if let Some(version) = record.version_of(tool)
                && (record.outcome.decides() || was_tried_in_vain(record))
            {
                bisection.note(&version, None);
            }
        }
        bisection.note(&good.version, Some(true));
        bisection.note(&bad.version, Some(false));
        match bisection.next_step() {
            BisectStep::Try(next) => Ok(Some(next)),
            _ => Ok(None),
        }
    }

    fn fails_on(&self, versions: &Variables) -> Vec<&Record> {
        let mut fails = self.history.records.clone();
        fails.retain(|record| {
            record.outcome == Outcome::Fail
                && !self.freshness.sets_aside(record)
                && versions
                    .iter()
                    .all(|(tool, text)| record.version_of(tool) == Version::parse(text))
        });
        fails
    }
}

/// Whether the attempt's steps ran, and nothing suggests that they would get further another time.
fn was_tried_in_vain(record: &Record) -> bool {
    let kind = record.reason.as_ref().map(|reason| reason.kind);
    let is_transient = matches!(
        kind,
        Some(
            ReasonKind::Budget
                | ReasonKind::Signal
                | ReasonKind::Auth
                | ReasonKind::Quota
                | ReasonKind::RateLimit
                | ReasonKind::Overloaded
                | ReasonKind::Network
        )
    );
    !is_transient
        && record
            .steps
            .iter()
            .any(|step| step.outcome != Outcome::Skipped)
}

/// Whether some tool has a lower version in `low` than in `high`.
fn is_below(low: &Variables, high: &Variables) -> bool {
    low.iter().any(|(tool, text)| {
        Version::parse(text) < high.get(tool).and_then(|text| Version::parse(text))
    })
}
