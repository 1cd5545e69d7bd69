//! Holds one lane's results on the branch, or on one shipped release.

use std::collections::BTreeMap;

use super::streak::{FailStreak, fail_streaks};
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{
    FingerprintPair, Freshness, Record, Records, Seal, State, VersionLevel, VersionedResult,
    by_level, standing,
};
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::error::Result;

#[derive(Clone)]
pub struct ContentHistory<'a> {
    pub lane: &'a Lane,
    /// The release's tag, or `None` for the branch.
    pub release: Option<&'a str>,
    pub records: Vec<&'a Record>,
    /// Covers the release's content, or the branch's present one, at any age.
    freshness: Freshness,
}

impl<'a> ContentHistory<'a> {
    /// The history of each lane on the branch, and on each of these releases.
    pub fn all(
        project: &'a Project,
        records: &'a Records,
        releases: &[&'a Seal],
    ) -> Result<Vec<Self>> {
        let pairs = FingerprintPair::read(project)?;
        let mut fingerprints = project.fingerprints()?;
        let mut histories = Vec::new();
        for lane in &project.runbook.lanes {
            let of_lane = records.of_lane(&lane.id);
            // The lists tell whether upstream has withdrawn a version that fails.
            let with_lists: Vec<_> = of_lane.iter().collect();
            let present = Freshness::new(lane, &fingerprints.fingerprint(lane)?, &pairs, None)
                .with_lists_of(&with_lists);
            histories.push(Self::of_branch(lane, of_lane, &present));
            for seal in releases {
                if let Some(sealed) = Freshness::for_release(lane, seal, &pairs) {
                    let sealed = sealed.with_lists_of(&with_lists);
                    histories.push(Self::of_release(lane, &seal.tag, of_lane, &sealed));
                } else {
                    // A schedule's profile may have a lane that the seal does not count.
                    let records = of_lane.iter().filter(|record| record.commit == seal.commit);
                    let any_content = Freshness::any_content(lane);
                    histories.push(Self::of_release(lane, &seal.tag, records, &any_content));
                }
            }
        }
        Ok(histories)
    }

    /// A branch's content keeps changing, so its history has the results on all of its contents.
    pub fn of_branch(
        lane: &'a Lane,
        records: impl IntoIterator<Item = &'a Record>,
        present: &Freshness,
    ) -> Self {
        let records = records
            .into_iter()
            .filter(|record| record.ran_from.is_none() || present.has_content_of(record))
            .collect();
        Self {
            lane,
            release: None,
            records,
            freshness: present.for_any_age(),
        }
    }

    pub fn of_release(
        lane: &'a Lane,
        tag: &'a str,
        records: impl IntoIterator<Item = &'a Record>,
        sealed: &Freshness,
    ) -> Self {
        let records = records
            .into_iter()
            .filter(|record| sealed.has_content_of(record))
            .collect();
        Self {
            lane,
            release: Some(tag),
            records,
            freshness: sealed.for_any_age(),
        }
    }

    /// The deciding result at each tracked level, whichever content it tested.
    pub fn by_level(&self) -> BTreeMap<VersionLevel, VersionedResult<'a>> {
        by_level(
            self.records.iter().copied(),
            &self.freshness.for_any_content(),
        )
    }

    pub fn newest_pass(&self) -> Option<&'a Record> {
        let records = self.records.iter().copied();
        records
            .filter(|record| record.outcome == Outcome::Pass && !self.freshness.sets_aside(record))
            .max_by_key(|record| record.rank())
    }

    pub fn streaks(&self) -> Vec<FailStreak<'a>> {
        if !self.records.iter().any(|record| record.has_failure()) {
            return Vec::new();
        }
        fail_streaks(&self.records, &self.freshness.for_any_content())
    }

    /// The streaks that keep the lane broken.
    pub fn open_streaks(&self) -> Vec<FailStreak<'a>> {
        let fails = self.open_fails();
        if fails.is_empty() {
            return Vec::new();
        }
        let mut streaks = self.streaks();
        streaks.retain(|streak| fails.iter().any(|fail| streak.includes(fail)));
        streaks
    }

    /// The fails that keep the lane broken. A range claims each of its versions, so each of its
    /// levels can have one.
    pub fn open_fails(&self) -> Vec<&'a Record> {
        let mut fails = Vec::new();
        let mut rest = self.clone();
        while let Some(fail) = rest.open_fail() {
            fails.push(fail);
            if self.freshness.ranges.is_empty() {
                break;
            }
            let level = self.level_of(fail);
            rest.records
                .retain(|record| !record.has_failure() || self.level_of(record) != level);
            rest.records.retain(|record| !std::ptr::eq(*record, fail));
        }
        fails
    }

    fn level_of(&self, record: &Record) -> VersionLevel {
        let tools = self.lane.tracked_tools.iter();
        tools
            .map(|(tool, track)| Some(record.version_of(tool)?.leading_numbers(*track as usize)))
            .collect()
    }

    /// The fail that stands for the present content, or else one on earlier content whose version
    /// has not been tried since. An edit alone mends nothing.
    fn open_fail(&self) -> Option<&'a Record> {
        let records = self.records.iter().copied();
        if !records.clone().any(Record::has_failure) {
            return None;
        }
        let present = standing(records.clone(), &self.freshness);
        if present.state == State::Fail {
            return present.record;
        }
        let earlier = standing(records.clone(), &self.freshness.for_any_content());
        let fail = earlier.record.filter(|_| earlier.state == State::Fail)?;
        // After a revert, the present content has its pass from before the fail.
        let answered_levels = by_level(records, &self.freshness);
        let is_answered = self.by_level().iter().any(|(level, result)| {
            std::ptr::eq(result.record, fail) && answered_levels.contains_key(level)
        });
        if is_answered { None } else { Some(fail) }
    }
}
