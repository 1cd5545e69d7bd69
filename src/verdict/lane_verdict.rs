//! What the verdict says about one lane.

use super::assessment::Assessment;
use super::changes::LaneChange;
use super::evidence::Evidence;
use super::scope::Scope;
use super::{explain, policy};
use crate::config::Policy;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Record, State};
use crate::support::template::Variables;

/// One lane's part in a verdict.
#[derive(Debug, Clone)]
pub struct LaneVerdict {
    /// The lane's id.
    pub lane: String,
    pub gate: String,
    pub axes: Variables,
    pub state: State,
    /// Whether the lane counts for this verdict.
    pub counts: bool,
    /// The policy that the lane is held to. For a lane that does not count, the declared one.
    pub policy: Policy,
    /// Whether the state meets the policy.
    pub met: bool,
    /// One line that explains the state.
    pub why: String,
    /// What has changed since the tested commit, if the lane is stale and git has that commit.
    pub change: Option<LaneChange>,
    /// The result that explains the state.
    pub result: Option<Record>,
    /// False if `result` is a fail that is not recorded yet.
    pub is_recorded: bool,
    /// Who signed `result`: a principal, or the workflow.
    pub signer: Option<String>,
    /// The `by` of `result`, if it is signed and no signer has that name.
    pub claimed_by: Option<String>,
    pub newer: Option<NewerResult>,
}

/// An unrecorded result of a lane whose state could still change.
#[derive(Debug, Clone)]
pub enum NewerResult {
    /// The result will decide the lane's state once it is recorded.
    Upcoming {
        record: Box<Record>,
        state: State,
        /// Whether the lane's policy accepts the result.
        is_accepted: bool,
    },
    /// Recording the result would do nothing for the lane.
    Ignored { outcome: Outcome, cause: String },
}

impl LaneVerdict {
    pub(super) fn new(
        assessment: &Assessment,
        change: Option<&LaneChange>,
        evidence: &Evidence,
        scope: &Scope,
    ) -> Self {
        let lane = assessment.lane;
        let record = assessment.standing.record;
        // Verifying a signature takes time, so it is not done for a lane that does not count.
        let counted_record = if assessment.counts() { record } else { None };
        Self {
            lane: lane.id.clone(),
            gate: lane.gate.clone(),
            axes: lane.axes.clone(),
            state: assessment.state(),
            counts: assessment.counts(),
            policy: assessment.policy.unwrap_or(lane.policy()),
            met: assessment.is_met(),
            why: explain::why(assessment, change, scope),
            change: change.cloned(),
            result: record.cloned(),
            is_recorded: !assessment.has_unrecorded_fail(),
            signer: counted_record
                .and_then(Record::signer)
                .map(|signer| signer.name().to_owned()),
            claimed_by: counted_record
                .and_then(Record::unconfirmed_author)
                .map(String::from),
            newer: newer_result(assessment, evidence),
        }
    }

    /// Whether the lane is not met, and recording a result is all that it lacks.
    pub fn awaits_recording(&self) -> bool {
        match self.newer {
            Some(NewerResult::Upcoming { is_accepted, .. }) => is_accepted && !self.met,
            _ => false,
        }
    }

    /// Whether the lane is not met, and recording will not change that.
    pub fn is_in_the_way(&self) -> bool {
        !self.met && !self.awaits_recording()
    }

    /// Whether the state is just the outcome of `result`, so that its own reason explains it.
    pub fn is_explained_by_result(&self) -> bool {
        self.result
            .as_ref()
            .is_some_and(|record| policy::state_after(record.outcome) == Some(self.state))
    }

    /// The result that will explain the state once the results at hand are recorded.
    pub fn result_once_recorded(&self) -> Option<&Record> {
        self.upcoming_result().or(self.result.as_ref())
    }

    /// Like [`Self::result_once_recorded`], but without a result that is stale or not trusted.
    pub fn current_result(&self) -> Option<&Record> {
        if self.upcoming_result().is_some() || self.is_explained_by_result() {
            self.result_once_recorded()
        } else {
            None
        }
    }

    /// The result that will decide the lane's state once it is recorded.
    pub fn upcoming_result(&self) -> Option<&Record> {
        match &self.newer {
            Some(NewerResult::Upcoming { record, .. }) => Some(record),
            _ => None,
        }
    }
}

fn newer_result(assessment: &Assessment, evidence: &Evidence) -> Option<NewerResult> {
    // A recorded result that meets the policy is what the verdict rests on, whatever came after it.
    let rests_on_record = assessment.is_met()
        && assessment.standing.is_decided()
        && assessment.unrecorded_fail.is_none();
    // Recording does not help a lane that lacks a result for a tool's current version.
    if rests_on_record || assessment.untested_version.is_some() || !assessment.counts() {
        return None;
    }

    if let Some(upcoming) = assessment.upcoming
        && assessment.freshness.covers(upcoming.record)
        && let Some(state) = policy::state_after(upcoming.record.outcome)
    {
        return Some(NewerResult::Upcoming {
            record: Box::new(upcoming.record.clone()),
            state,
            is_accepted: assessment.accepts(upcoming.record),
        });
    }

    let newest = evidence
        .unrecorded_of(&assessment.lane.id)
        .max_by_key(|result| result.record.ordering_time())?;
    if let Some(standing) = assessment.standing.record
        && standing.ordering_time() >= newest.record.ordering_time()
    {
        return None;
    }
    Some(NewerResult::Ignored {
        outcome: newest.record.outcome,
        cause: explain::why_ignored(assessment, newest)?,
    })
}
