//! Finds the fails inside a supported range that nothing has answered.
//!
//! A range claims each of its versions, so a pass answers a fail only on the same version. The one
//! exception is a fix by upstream: a version of the same level that came out after the fail. Even
//! that does not excuse the lowest version of the range, which the user can simply leave out.

use std::collections::HashSet;

use super::freshness::Freshness;
use super::range_target::RangeTarget;
use super::versions::VersionedResult;
use crate::evidence::receipt::Outcome;
use crate::support::version::{ListedVersion, Version, VersionList};

/// The newest fail on each version that has no answer. `oldest_first` are the results of one level.
pub fn open_fails<'r, 'a>(
    oldest_first: &'r [VersionedResult<'a>],
    freshness: &Freshness,
) -> Vec<&'r VersionedResult<'a>> {
    let tried_versions: HashSet<_> = oldest_first
        .iter()
        .filter(|result| result.outcome.decides() && freshness.may_count(result.record))
        .filter(|result| result.outcome == Outcome::Fail || freshness.trusts(result.record))
        .map(|result| versions_in_ranges(result, freshness))
        .collect();
    let mut later_passes: Vec<&VersionedResult> = Vec::new();
    let mut failed_versions = HashSet::new();
    let mut open = Vec::new();
    for result in oldest_first.iter().rev() {
        if matches!(result.outcome, Outcome::Pass | Outcome::Waived) {
            later_passes.push(result);
        }
        if result.outcome != Outcome::Fail {
            continue;
        }
        let is_fresh = freshness.may_count(result.record);
        let versions = versions_in_ranges(result, freshness);
        // A fail on other content only asks for its version to be tried on this one.
        if !is_fresh && tried_versions.contains(&versions) {
            continue;
        }
        if !failed_versions.insert((versions, is_fresh)) {
            continue;
        }
        let mut fails: Vec<_> = freshness
            .ranges
            .iter()
            .map(|target| FailedVersion::new(result, target))
            .collect();
        let is_answered = later_passes.iter().any(|pass| {
            (!is_fresh || freshness.covers(pass.record))
                && fails
                    .iter_mut()
                    .flatten()
                    .all(|fail| fail.is_answered_by(pass))
                && freshness.trusts(pass.record)
        });
        if !is_answered {
            open.push(result);
        }
    }
    open.sort_by(|a, b| b.versions.cmp(&a.versions));
    open
}

fn versions_in_ranges<'r>(
    result: &'r VersionedResult,
    freshness: &Freshness,
) -> Vec<&'r Option<Version>> {
    let targets = freshness.ranges.iter();
    targets
        .map(|target| &result.versions[target.position])
        .collect()
}

/// The version of one tool on which a lane has failed.
pub struct FailedVersion<'r> {
    target: &'r RangeTarget,
    version: Version,
    stored_list: &'r str,
    /// The versions that existed at the time, once they are needed.
    list: Option<VersionList>,
}

impl<'r> FailedVersion<'r> {
    pub fn new(fail: &'r VersionedResult, target: &'r RangeTarget) -> Option<Self> {
        let stored_list = fail.record.upstream.get(&target.supported.tool);
        Some(Self {
            target,
            version: fail.versions[target.position].as_ref()?.without_build(),
            stored_list: stored_list.map_or("", |list| list.as_str()),
            list: None,
        })
    }

    /// The version on which a pass would answer the fail: the newest that upstream may have fixed,
    /// or else the failed one. There is none if upstream has withdrawn it and all above it.
    pub fn pick_retry(&mut self) -> Option<&'r ListedVersion> {
        let target = self.target;
        let candidates = target.rest_of_level(&self.version);
        let newest = *candidates.last()?;
        if self.may_be_fixed_in(&newest.version) {
            Some(newest)
        } else {
            candidates.first().copied()
        }
    }

    fn is_answered_by(&mut self, pass: &VersionedResult) -> bool {
        let Some(passed) = &pass.versions[self.target.position] else {
            return false;
        };
        let passed = passed.without_build();
        if passed <= self.version {
            return passed == self.version;
        }
        pass.outcome == Outcome::Waived || self.is_withdrawn() || self.may_be_fixed_in(&passed)
    }

    fn is_withdrawn(&self) -> bool {
        let rest = self.target.rest_of_level(&self.version);
        rest.first()
            .is_some_and(|next| next.version.without_build() != self.version)
    }

    fn may_be_fixed_in(&mut self, later: &Version) -> bool {
        let list = self
            .list
            .get_or_insert_with(|| VersionList::from_compact(self.stored_list));
        let floor = list
            .iter()
            .find(|listed| self.target.supported.contains(&listed.version));
        list.find(later).is_none() && floor.is_none_or(|floor| floor.version != self.version)
    }
}
