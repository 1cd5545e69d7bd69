//! Holds each lane's results against its policy.

use std::collections::BTreeSet;

use chrono::Utc;

use super::evidence::{Evidence, WaitingPlace, WaitingResult};
use super::policy;
use super::scope::Scope;
use crate::config::Policy;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, Standing, State, standing};
use crate::fingerprint::Project;
use crate::lanes::{Lane, UntestedVersion};
use crate::support::error::Result;

/// What the evidence says about one lane.
pub struct Assessment<'a> {
    pub lane: &'a Lane,
    /// The policy that the lane is held to, or `None` if the lane does not count.
    pub policy: Option<Policy>,
    pub freshness: Freshness,
    /// The lane's standing among its records and its unrecorded fails.
    pub standing: Standing<'a>,
    /// Where the standing's result waits, if it is a fail that is not recorded yet.
    pub unrecorded_fail: Option<&'a WaitingPlace>,
    /// The unrecorded result that will be the standing once it is recorded.
    pub upcoming: Option<WaitingResult<'a>>,
    /// Set if a tracked tool was asked for its current version, and that has no result.
    pub untested_version: Option<UntestedVersion>,
}

impl<'a> Assessment<'a> {
    /// Assesses a lane under the policy that its config declares.
    pub fn new(lane: &'a Lane, freshness: Freshness, evidence: &'a Evidence) -> Self {
        let records = evidence.records.of_lane(&lane.id);
        let waiting: Vec<_> = evidence
            .unrecorded_of(&lane.id)
            .filter(|result| freshness.may_count(result.record) && freshness.trusts(result.record))
            .collect();
        let waiting_records = waiting.iter().map(|result| result.record);
        // A fail counts at once, so that nobody can tag past it by leaving it unrecorded.
        let waiting_fails = waiting_records
            .clone()
            .filter(|record| record.outcome == Outcome::Fail);
        let now = standing(records.iter().chain(waiting_fails), &freshness);
        let once_recorded = standing(records.iter().chain(waiting_records), &freshness);
        Self {
            lane,
            policy: Some(lane.policy()),
            standing: now,
            unrecorded_fail: find_waiting(now, &waiting).map(|result| result.place),
            upcoming: find_waiting(once_recorded, &waiting)
                .filter(|result| result.place.can_be_recorded()),
            untested_version: None,
            freshness,
        }
    }

    pub fn counts(&self) -> bool {
        self.policy.is_some()
    }

    pub fn state(&self) -> State {
        if !self.counts() {
            State::NotRequired
        } else if self.untested_version.is_some() {
            State::Stale
        } else {
            self.standing.state
        }
    }

    /// Whether the lane meets its policy. A lane that does not count always does.
    pub fn is_met(&self) -> bool {
        match self.policy {
            None => true,
            // A fail meets `must-record` only once it is recorded.
            Some(Policy::MustRecord) if self.unrecorded_fail.is_some() => false,
            Some(policy) => policy::is_met(policy, self.state()),
        }
    }

    /// Whether this result is one that the policy asks for: a pass, a waiver, or under
    /// `must-record` a fail.
    pub fn accepts(&self, record: &Record) -> bool {
        match record.outcome {
            Outcome::Pass | Outcome::Waived => true,
            Outcome::Fail => self.policy == Some(Policy::MustRecord),
            Outcome::Blocked | Outcome::Skipped | Outcome::Cancelled => false,
        }
    }

    /// The upcoming result, if the policy accepts it.
    pub fn accepted_upcoming(&self) -> Option<WaitingResult<'a>> {
        self.upcoming.filter(|result| self.accepts(result.record))
    }

    /// The commit that the lane last tested, if the lane is stale because its content has changed.
    pub fn outdated_commit(&self) -> Option<&'a str> {
        let record = self.standing.record?;
        if self.state() == State::Stale && !self.freshness.has_content_of(record) {
            Some(&record.commit)
        } else {
            None
        }
    }

    /// Whether the lane has a fresh, trusted record, or a fresh fail that is not recorded yet.
    fn has_fresh_result(&self, records: &[Record]) -> bool {
        let freshness = &self.freshness;
        self.unrecorded_fail.is_some()
            || records
                .iter()
                .rev()
                .any(|record| freshness.may_count(record) && freshness.trusts(record))
    }
}

/// The standing's result, if it is one of those that wait to be recorded.
fn find_waiting<'a>(
    standing: Standing,
    waiting: &[WaitingResult<'a>],
) -> Option<WaitingResult<'a>> {
    let record = standing.record?;
    waiting
        .iter()
        .find(|result| std::ptr::eq(result.record, record))
        .copied()
}

/// Assesses every lane of the project, in declared order. The scope says which of them count.
pub fn assess_all<'a>(
    project: &'a Project,
    evidence: &'a Evidence,
    scope: &Scope,
) -> Result<Vec<Assessment<'a>>> {
    let runbook = &project.runbook;
    let profile: Option<BTreeSet<usize>> = match &scope.profile {
        Some(name) => Some(runbook.profile(name)?.into_iter().collect()),
        None => None,
    };
    let mut required = BTreeSet::new();
    for selector in &scope.require {
        required.extend(runbook.select(selector)?);
    }
    let mut fingerprints = project.fingerprints()?;
    let pairs = evidence.pairs(project, &mut fingerprints);
    let now = scope.as_of.unwrap_or_else(Utc::now);

    let mut assessments = Vec::new();
    for (index, lane) in runbook.lanes.iter().enumerate() {
        let freshness = Freshness::new(lane, &fingerprints.fingerprint(lane)?, &pairs, Some(now));
        let mut assessment = Assessment::new(lane, freshness, evidence);
        let is_in_scope = match &profile {
            Some(profile) => profile.contains(&index),
            None if lane.is_requested() => {
                assessment.has_fresh_result(evidence.records.of_lane(&lane.id))
            }
            None => true,
        };
        if required.contains(&index) {
            assessment.policy = Some(policy::when_required(lane.policy()));
        } else if !is_in_scope {
            assessment.policy = None;
        }
        assessments.push(assessment);
    }
    Ok(assessments)
}
