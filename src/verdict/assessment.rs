//! Holds one lane's results against its policy.

use super::evidence::{Evidence, WaitingPlace, WaitingResult};
use super::policy;
use super::waiting::{answered_elsewhere, find_waiting, upcoming_result};
use crate::config::Policy;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{
    Freshness, Record, Standing, State, lacks_results_in_range, standing, unanswered,
};
use crate::lanes::{Lane, UntestedVersion};

/// What the evidence says about one lane.
#[derive(Clone)]
pub struct Assessment<'a> {
    pub lane: &'a Lane,
    /// The policy that the lane is held to, or `None` if the lane does not count.
    pub policy: Option<Policy>,
    pub freshness: Freshness,
    /// The lane's records, and its adverse attempts that can become records or were records once.
    pub history: Vec<&'a Record>,
    /// The fail or attempt, on any content, for which a lane counts that otherwise would not.
    pub counts_because: Option<&'a Record>,
    /// The lane's standing among its records and its unrecorded fails.
    pub standing: Standing<'a>,
    /// Where the standing's result waits, if it is a fail that is not recorded yet.
    pub unrecorded_fail: Option<&'a WaitingPlace>,
    /// The unrecorded result that will be the standing once it is recorded.
    pub upcoming: Option<WaitingResult<'a>>,
    /// Set if a tracked tool was asked for its current version, and that has no result.
    pub untested_version: Option<UntestedVersion>,
    /// The records whose lists of versions the lane's ranges are held against.
    pub list_sources: Vec<&'a Record>,
}

impl<'a> Assessment<'a> {
    /// Assesses a lane under the policy that its config declares.
    pub fn new(lane: &'a Lane, freshness: Freshness, evidence: &'a Evidence) -> Self {
        let records = evidence.records.of_lane(&lane.id);
        let mut waiting: Vec<_> = evidence.unrecorded_of(&lane.id).collect();
        let answered = answered_elsewhere(records, &waiting, &freshness);
        waiting.retain(|result| !answered.contains(&result.record.receipt.id));

        // A fail counts at once, so that nobody can tag past it by leaving it unrecorded.
        let waiting_fails = waiting
            .iter()
            .map(|result| result.record)
            .filter(|record| record.has_failure() && freshness.may_have_content_of(record));
        let mut now = standing(records.iter().chain(waiting_fails), &freshness);
        // Failed trials that are too few to fail the lane leave its state to the records.
        if !matches!(now.state, State::Fail | State::Stale) && find_waiting(now, &waiting).is_some()
        {
            now = standing(records, &freshness);
        }

        let recordable = waiting.iter().filter(|result| {
            let is_gone = *result.place == WaitingPlace::Deleted && !result.record.has_failure();
            !is_gone && freshness.may_count(result.record) && freshness.trusts(result.record)
        });
        let recordable: Vec<_> = recordable.map(|result| result.record).collect();
        let upcoming = upcoming_result(records, &recordable, now, &freshness, lane.policy());
        let adverse = waiting
            .iter()
            .filter(|result| result.place.can_be_recorded() && result.record.is_adverse())
            .map(|result| result.record);
        Self {
            lane,
            policy: Some(lane.policy()),
            history: records.iter().chain(adverse).collect(),
            counts_because: None,
            standing: now,
            unrecorded_fail: find_waiting(now, &waiting).map(|result| result.place),
            upcoming: find_waiting(upcoming, &waiting).filter(|result| {
                result.place.can_be_recorded() && *result.place != WaitingPlace::Deleted
            }),
            untested_version: None,
            list_sources: Vec::new(),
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
            Some(Policy::MustRecord) if self.has_unrecorded_fail() => false,
            // Nor does a fail on one version stand for the rest of a range.
            Some(Policy::MustRecord)
                if lacks_results_in_range(self.history.iter().copied(), &self.freshness) =>
            {
                false
            }
            Some(policy) => policy::is_met(policy, self.state()),
        }
    }

    /// Whether the standing is a fail that has never been a record of the judged files.
    pub fn has_unrecorded_fail(&self) -> bool {
        self.unrecorded_fail
            .is_some_and(|place| *place != WaitingPlace::Deleted)
    }

    /// The results that do not count, and that a release's readers should hear of: experiments on
    /// the present content, and retracted results that no later pass has made irrelevant.
    pub fn set_aside(&self) -> Vec<&'a Record> {
        let mut results = self.history.clone();
        results.sort_by_key(|record| record.rank());
        let mut set_aside = Vec::new();
        let mut has_later_pass = false;
        for record in results.into_iter().rev() {
            let is_present = self.freshness.has_content_of(record);
            if record.experiment {
                if is_present && self.counts() && record.outcome.decides() {
                    set_aside.push(record);
                }
            } else if self.freshness.signature_policy.is_retracted(record) {
                if is_present || !has_later_pass {
                    set_aside.push(record);
                }
            } else if matches!(record.outcome, Outcome::Pass | Outcome::Waived) {
                has_later_pass = true;
            }
        }
        set_aside.reverse();
        set_aside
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

    /// The assessment that the lane will have once its upcoming result is recorded, if it has one.
    pub fn once_recorded(&self) -> Option<Self> {
        let record = self.upcoming?.record;
        let mut later = self.clone();
        later.standing = Standing {
            state: policy::state_after(record.outcome)?,
            record: Some(record),
        };
        later.unrecorded_fail = None;
        if !later
            .history
            .iter()
            .any(|&known| std::ptr::eq(known, record))
        {
            later.history.push(record);
        }
        Some(later)
    }

    /// The upcoming result, if the policy accepts it.
    pub fn accepted_upcoming(&self) -> Option<WaitingResult<'a>> {
        self.upcoming.filter(|result| self.accepts(result.record))
    }

    pub fn standing_pass(&self) -> Option<&'a Record> {
        match self.standing.state {
            State::Pass => self.standing.record,
            _ => None,
        }
    }

    /// The pass that will stand once the results at hand are recorded, if one will.
    pub fn pass_once_recorded(&self) -> Option<&'a Record> {
        match self.upcoming {
            Some(result) if result.record.outcome == Outcome::Pass => Some(result.record),
            Some(result) if result.record.outcome.decides() => None,
            _ => self.standing_pass(),
        }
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

    /// Makes a `requested` lane count if it has been tried on this content, or if an earlier
    /// attempt is still unanswered. Neither time nor an edit may take such a lane out of the way.
    pub(super) fn count_if_tried(&mut self, records: &'a [Record]) {
        let freshness = &self.freshness;
        let has_fresh_result = self.unrecorded_fail.is_some()
            || self.has_expired_attempt()
            || records.iter().rev().any(|record| {
                freshness.may_count(record)
                    && !freshness.sets_aside(record)
                    && !freshness.is_outside_ranges(record)
                    && freshness.trusts(record)
            });
        if has_fresh_result {
            return;
        }
        let fails = self.history[records.len()..]
            .iter()
            .filter(|record| record.has_failure());
        let attempt = unanswered(records.iter().chain(fails.copied()), freshness);
        self.counts_because = attempt.map(|attempt| attempt.record);
        if self.counts_because.is_none() {
            self.policy = None;
        }
    }

    /// Whether the standing is no pass, and is stale only because of its age.
    fn has_expired_attempt(&self) -> bool {
        self.standing.record.is_some_and(|record| {
            !matches!(record.outcome, Outcome::Pass | Outcome::Waived)
                && self.freshness.has_content_of(record)
                && !self.freshness.covers(record)
        })
    }

    /// Makes the lane must-pass if it has failed and not passed since, because a lane that counts
    /// needs it.
    pub(super) fn require_if_failed(&mut self) {
        if matches!(self.standing.state, State::Pass | State::Waived) {
            return;
        }
        let fail = unanswered(self.history.iter().copied(), &self.freshness)
            .filter(|attempt| attempt.outcome == Outcome::Fail)
            .map(|attempt| attempt.record);
        let has_expired_fail =
            self.has_expired_attempt() && self.standing.record.is_some_and(Record::has_failure);
        if self.standing.state == State::Fail || has_expired_fail || fail.is_some() {
            self.policy = Some(Policy::MustPass);
            self.counts_because = fail;
        }
    }
}
