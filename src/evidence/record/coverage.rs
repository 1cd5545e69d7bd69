//! Holds a lane's results against the ranges of versions that it supports.
//!
//! The results inside the ranges are grouped by the levels of the tools that have a range. Each
//! group has a standing of its own, by the usual rules, so no level can make up for another.

use std::collections::{BTreeMap, HashMap};

use super::deciding::{Standing, standing_among};
use super::format::Record;
use super::freshness::Freshness;
use super::open_fails::{FailedVersion, open_fails};
use super::range_target::RangeTarget;
use super::state::State;
use super::versions::{VersionLevel, VersionedResult, with_versions};
use crate::evidence::receipt::Outcome;
use crate::support::template::Variables;
use crate::support::version::Version;

const NEVER_TRIED: Standing = Standing {
    state: State::Missing,
    record: None,
};

/// Versions inside a lane's ranges that stand in its way.
#[derive(Debug, Clone)]
pub struct RangeGap<'a> {
    /// The versions of a run that could close the gap. It is empty if no known version is in range.
    pub versions: Variables,
    pub standing: Standing<'a>,
}

/// What a lane's results say about its ranges.
pub struct RangeReview<'a> {
    /// Fails come first, and among those of one kind the highest version.
    pub gaps: Vec<RangeGap<'a>>,
    /// The passes and waivers that the ranges rest on, highest version first.
    pub grounds: Vec<Standing<'a>>,
}

/// The results on one level of each tool that has a range, oldest first.
struct LevelGroup<'a> {
    results: Vec<VersionedResult<'a>>,
    standing: Standing<'a>,
}

impl<'a> RangeReview<'a> {
    pub fn new(records: impl IntoIterator<Item = &'a Record>, freshness: &Freshness) -> Self {
        Self::of_results(&results_in_range(records, freshness), freshness)
    }

    /// A waiver that names no version is for the whole lane: it answers all that came before it,
    /// and stands in for the levels that are missing.
    pub(super) fn of_results(results: &[VersionedResult<'a>], freshness: &Freshness) -> Self {
        let mut review = Self::of_tested_levels(results, freshness);
        if review.gaps.is_empty() && !review.grounds.is_empty() {
            return review;
        }
        let waiver = results.iter().rposition(|result| {
            is_waiver_of_lane(result, freshness)
                && freshness.covers(result.record)
                && freshness.trusts(result.record)
        });
        if let Some(index) = waiver {
            review = Self::of_tested_levels(&results[index..], freshness);
            review.gaps.retain(|gap| gap.standing.state == State::Fail);
            let waived = Standing {
                state: State::Waived,
                record: Some(results[index].record),
            };
            review.grounds.insert(0, waived);
        }
        review
    }

    fn of_tested_levels(results: &[VersionedResult<'a>], freshness: &Freshness) -> Self {
        let groups = group_by_level(results, freshness);
        let mut review = Self {
            gaps: Vec::new(),
            grounds: Vec::new(),
        };
        for group in groups.values().rev() {
            review.add_group(group, freshness);
        }
        review
            .gaps
            .sort_by_key(|gap| gap.standing.state != State::Fail);
        for (index, target) in freshness.ranges.iter().enumerate() {
            review.gaps.extend(missing_levels(index, target, &groups));
        }
        review
    }

    /// The first gap decides, or else a waiver that the ranges rest on, or else the highest pass.
    pub fn standing(&self) -> Option<Standing<'a>> {
        let waiver = self
            .grounds
            .iter()
            .find(|ground| ground.state == State::Waived);
        let first_gap = self.gaps.first().map(|gap| &gap.standing);
        first_gap.or(waiver).or(self.grounds.first()).copied()
    }

    fn add_group(&mut self, group: &LevelGroup<'a>, freshness: &Freshness) {
        let gaps_before = self.gaps.len();
        for fail in open_fails(&group.results, freshness) {
            self.add_fail(fail, group, freshness);
        }
        let has_gap = self.gaps.len() > gaps_before;
        match group.standing.state {
            State::Pass | State::Waived if !has_gap => self.grounds.push(group.standing),
            // The lane has failed on a higher version of a tool that has no range.
            State::Fail if !has_gap => self.gaps.push(RangeGap {
                versions: Variables::new(),
                standing: group.standing,
            }),
            _ => {}
        }
    }

    /// A fail on earlier content is a gap too until its version is tried again. Otherwise any edit
    /// would clear a fail in the middle of a range.
    fn add_fail(&mut self, fail: &VersionedResult<'a>, group: &LevelGroup, freshness: &Freshness) {
        let is_fresh = freshness.covers(fail.record);
        let mut versions = Variables::new();
        let mut is_untried = false;
        for target in &freshness.ranges {
            let Some(mut failed) = FailedVersion::new(fail, target) else {
                continue;
            };
            if let Some(listed) = failed.pick_retry() {
                versions.insert(target.supported.tool.clone(), listed.text.clone());
                is_untried |= !group.results.iter().any(|result| {
                    result.outcome.decides()
                        && result.versions[target.position].as_ref() == Some(&listed.version)
                });
            } else if target.existing.is_some() && !is_fresh {
                // A version that no longer exists cannot be tried on this content.
                return;
            }
        }
        // A version that may hold upstream's fix is wanted even where fails are not tried again.
        if is_fresh && is_untried {
            self.gaps.push(RangeGap {
                versions: versions.clone(),
                standing: NEVER_TRIED,
            });
        }
        let standing = Standing {
            state: if is_fresh { State::Fail } else { State::Stale },
            record: Some(fail.record),
        };
        self.gaps.push(RangeGap { versions, standing });
    }
}

/// A pass that names no version shows nothing about a range, so it is left out too.
pub(super) fn results_in_range<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
) -> Vec<VersionedResult<'a>> {
    let inside = records.into_iter().filter(|record| {
        let is_vague = record.outcome == Outcome::Pass && lacks_a_version(record, freshness);
        !is_vague && !freshness.is_outside_ranges(record)
    });
    with_versions(inside, freshness)
}

fn is_waiver_of_lane(result: &VersionedResult, freshness: &Freshness) -> bool {
    result.outcome == Outcome::Waived && lacks_a_version(result.record, freshness)
}

fn lacks_a_version(record: &Record, freshness: &Freshness) -> bool {
    let mut tools = freshness.ranges.iter().map(|target| &target.supported.tool);
    tools.any(|tool| record.version_of(tool).is_none())
}

fn group_by_level<'a>(
    oldest_first: &[VersionedResult<'a>],
    freshness: &Freshness,
) -> BTreeMap<VersionLevel, LevelGroup<'a>> {
    let mut by_level: BTreeMap<VersionLevel, Vec<VersionedResult>> = BTreeMap::new();
    for result in oldest_first
        .iter()
        .filter(|result| !is_waiver_of_lane(result, freshness))
    {
        let targets = freshness.ranges.iter();
        let level = targets.map(|target| result.level[target.position].clone());
        by_level
            .entry(level.collect())
            .or_default()
            .push(result.clone());
    }
    // A fail that named no version, and had none to borrow, is answered by any later pass.
    let last_pass = by_level
        .values()
        .flatten()
        .filter(|result| result.outcome == Outcome::Pass && freshness.covers(result.record))
        .map(|result| result.record)
        .max_by_key(|record| record.rank());
    by_level.retain(|level, results| {
        let last = results.last().map(|result| result.record.rank());
        !level.contains(&None)
            || !last_pass.is_some_and(|pass| Some(pass.rank()) > last && freshness.trusts(pass))
    });
    by_level
        .into_iter()
        .map(|(level, results)| {
            let standing = standing_among(&results, freshness);
            (level, LevelGroup { results, standing })
        })
        .collect()
}

/// The wanted levels of the range at `index` that have no fresh decision.
fn missing_levels<'a>(
    index: usize,
    target: &RangeTarget,
    groups: &BTreeMap<VersionLevel, LevelGroup<'a>>,
) -> Vec<RangeGap<'a>> {
    let tool = &target.supported.tool;
    let wanted = target.wanted();
    if wanted.is_empty() && target.existing.is_some() {
        return vec![RangeGap {
            versions: Variables::new(),
            standing: NEVER_TRIED,
        }];
    }
    let mut standings: HashMap<_, Vec<Standing>> = HashMap::new();
    for (level, group) in groups {
        standings
            .entry(level[index].clone())
            .or_default()
            .push(group.standing);
    }
    let mut gaps = Vec::new();
    for listed in wanted {
        let level = Some(target.level_of(&listed.version));
        let on_level = standings.get(&level).map_or(&[][..], Vec::as_slice);
        if on_level
            .iter()
            .any(|standing| decides(*standing, target, &listed.version))
        {
            continue;
        }
        let undecided = on_level.iter().rfind(|standing| !standing.is_decided());
        gaps.push(RangeGap {
            versions: Variables::from([(tool.clone(), listed.text.clone())]),
            standing: undecided.copied().unwrap_or(NEVER_TRIED),
        });
    }
    gaps
}

fn decides(standing: Standing, target: &RangeTarget, wanted: &Version) -> bool {
    let tested = standing
        .record
        .and_then(|record| record.version_of(&target.supported.tool));
    standing.is_decided()
        && tested.is_some_and(|tested| tested.stands_for(wanted, target.track as usize))
}
