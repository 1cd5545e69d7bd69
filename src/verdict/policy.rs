//! Judges each lane by its policy.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};

use super::{Evidence, Waiting};
use crate::config::Policy;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Pair, Record, Standing, State, standing};
use crate::fingerprint::{Fingerprints, Project};
use crate::lanes::{Lane, Runbook, UntestedVersion};
use crate::support::error::Result;

/// Which lanes are judged.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub profile: Option<String>,
    /// Selectors of lanes that count whatever their `when`; an advisory one must then pass.
    pub require: Vec<String>,
    /// From when `max-age` is measured, if not from now.
    pub at: Option<DateTime<Utc>>,
    /// Whether a result must also cover the current version of each tracked tool.
    pub latest: bool,
}

pub struct Judged<'a> {
    pub lane: &'a Lane,
    /// What is asked of it; `None` when it does not count.
    pub policy: Option<Policy>,
    pub freshness: Freshness,
    pub standing: Standing<'a>,
    /// Where the standing's record waits, when it is a fail that is not recorded yet.
    pub unrecorded: Option<&'a Waiting>,
    /// The result that will be the standing once it is recorded, and where it waits.
    pub upcoming: Option<(&'a Waiting, &'a Record)>,
    /// Set where [`Scope::latest`] finds its result outdated.
    pub lag: Option<UntestedVersion>,
}

impl Judged<'_> {
    pub fn state(&self) -> State {
        match (self.policy, &self.lag) {
            (None, _) => State::NotRequired,
            (_, Some(_)) => State::Stale,
            _ => self.standing.state,
        }
    }

    pub fn is_met(&self) -> bool {
        let decided = matches!(self.state(), State::Pass | State::Waived | State::Fail);
        let recorded = self
            .standing
            .record
            .filter(|_| decided && self.unrecorded.is_none());
        matches!(self.policy, None | Some(Policy::Advisory))
            || recorded.is_some_and(|record| self.accepts(record))
    }

    /// Whether this result, recorded and standing, would meet the policy.
    pub fn accepts(&self, record: &Record) -> bool {
        matches!(record.outcome, Outcome::Pass | Outcome::Waived)
            || (record.outcome == Outcome::Fail && self.policy == Some(Policy::MustRecord))
    }
}

/// Every lane, in declared order.
pub fn judge<'a>(
    project: &'a Project,
    evidence: &'a Evidence,
    scope: &Scope,
) -> Result<Vec<Judged<'a>>> {
    let runbook = &project.runbook;
    let profile = scope.profile.as_ref().map(|name| runbook.profile(name));
    let profile = profile.transpose()?.map(BTreeSet::from_iter);
    let required = selected(runbook, &scope.require, Runbook::select)?;
    let mut fingerprints = project.fingerprints()?;
    let pairs = evidence.pairs(project, &mut fingerprints);
    let now = scope.at.unwrap_or_else(Utc::now);
    let judge = |(index, lane): (usize, &'a Lane)| {
        let mut judged = assess(lane, &mut fingerprints, &pairs, evidence, now)?;
        let mut records = evidence.records.of_lane(&lane.id).iter().rev();
        let counts = match &profile {
            Some(profile) => profile.contains(&index),
            None if lane.is_requested() => {
                judged.unrecorded.is_some()
                    || records.any(|r| judged.freshness.may_count(r) && judged.freshness.trusts(r))
            }
            None => true,
        };
        judged.policy = match (required.contains(&index), lane.policy()) {
            (true, Policy::Advisory) => Some(Policy::MustPass),
            (required, policy) => (required || counts).then_some(policy),
        };
        Ok(judged)
    };
    runbook.lanes.iter().enumerate().map(judge).collect()
}

pub fn assess<'a>(
    lane: &'a Lane,
    fingerprints: &mut Fingerprints,
    pairs: &[Pair],
    evidence: &'a Evidence,
    now: DateTime<Utc>,
) -> Result<Judged<'a>> {
    let freshness = Freshness::new(lane, &fingerprints.halves(lane)?, pairs, Some(now));
    let waiting = evidence
        .unrecorded_of(&lane.id)
        .filter(|(_, record)| freshness.may_count(record) && freshness.trusts(record));
    let waiting = Vec::from_iter(waiting);
    let with = |counts: fn(&Record) -> bool| {
        let added = waiting
            .iter()
            .map(|(_, record)| *record)
            .filter(|record| counts(record));
        let standing = standing(
            evidence.records.of_lane(&lane.id).iter().chain(added),
            &freshness,
        );
        let decides = |record| standing.record.is_some_and(|own| std::ptr::eq(own, record));
        (
            standing,
            waiting.iter().copied().find(|(_, record)| decides(*record)),
        )
    };
    let (standing, fail) = with(|record| record.outcome == Outcome::Fail);
    let upcoming = with(|_| true).1;
    Ok(Judged {
        lane,
        policy: Some(lane.policy()),
        standing,
        unrecorded: fail.map(|(waiting, _)| waiting),
        upcoming: upcoming.filter(|(waiting, _)| **waiting != Waiting::DirtyReceipts),
        lag: None,
        freshness,
    })
}

pub fn selected(
    runbook: &Runbook,
    selectors: &[String],
    select: fn(&Runbook, &str) -> Result<Vec<usize>>,
) -> Result<BTreeSet<usize>> {
    let mut lanes = BTreeSet::new();
    for selector in selectors {
        lanes.extend(select(runbook, selector)?);
    }
    Ok(lanes)
}
