//! Keeps the journal's entry of a running attempt up to date, so that no kill can lose a fail.
//!
//! The entry holds none of the gate's output, because a later step may still reveal a secret in it.

use chrono::Utc;

use super::result::RawResult;
use super::session::Session;
use crate::config::TrialRule;
use crate::evidence::receipt::{OpenEntry, Outcome, Reason, ReasonKind, Receipt, Trial, Trials};
use crate::lanes::PlannedLane;
use crate::redact::Redacted;
use crate::support::console;
use crate::support::error::{Error, Result};

const UNFINISHED: &str = "pretag was ended before the lane was, so there is no output";

/// What the journal says about one attempt, for the case that it never gets a receipt.
pub struct AttemptLog<'a> {
    session: &'a Session<'a>,
    planned: &'a PlannedLane<'a>,
    entry: OpenEntry,
    receipt: Receipt,
    /// The trials that have ended.
    ended_trials: Vec<Trial>,
    /// Whether the fail of the running trial is in the journal already.
    has_noted_failure: bool,
}

impl<'a> AttemptLog<'a> {
    /// Makes the entry. If that fails, the lane must not start.
    pub fn begin(session: &'a Session<'a>, planned: &'a PlannedLane<'a>) -> Result<Self> {
        let redactor = session.project.redactor();
        let mut receipt = RawResult::new(session, planned).initial_receipt(&redactor);
        let mut reason = Reason::new(ReasonKind::Signal, Redacted::fixed(UNFINISHED));
        if !planned.lane.steps.is_empty() {
            reason.step = Some(Redacted::fixed("one of its steps"));
        }
        receipt.outcome = Outcome::Cancelled;
        receipt.reason = Some(reason);
        receipt.after = session.latest_results.after(planned.lane, receipt.finished);
        let entry = session
            .journal
            .begin(&receipt.id, &redactor.json(&receipt)?)
            .map_err(|error| error.at(format!("{} was not started", planned.lane.id)))?;
        Ok(Self {
            session,
            planned,
            entry,
            receipt,
            ended_trials: Vec::new(),
            has_noted_failure: false,
        })
    }

    /// The id that the attempt's receipt must have, so that it replaces the entry.
    pub fn id(&self) -> &str {
        &self.receipt.id
    }

    /// Notes the fail of the running trial, if it has one that is not noted yet. `step` names the
    /// step that has just run, as the config spells it.
    pub fn note_failure(&mut self, result: &RawResult, step: Option<&str>) {
        let Some(kind) = result.failure_kind() else {
            return;
        };
        if std::mem::replace(&mut self.has_noted_failure, true) {
            return;
        }
        let redactor = self.session.project.redactor();
        let now = result.initial_receipt(&redactor);
        self.receipt.fingerprint = now.fingerprint;
        self.receipt.dirty = now.dirty;
        self.receipt.uncommitted = now.uncommitted;
        for (tool, version) in &result.tool_versions {
            self.receipt
                .tools
                .insert(tool.clone(), redactor.text(version));
        }
        if let Some(rule) = self.planned.lane.settings.trials {
            self.receipt.trials = Some(self.trials_with_failure(rule, kind));
        }

        let trials = self.receipt.trials.as_ref();
        if trials.is_none_or(|trials| trials.outcome() == Some(Outcome::Fail)) {
            let message = redactor.composed(&format!("it failed; {UNFINISHED}"));
            self.receipt.outcome = Outcome::Fail;
            self.receipt.reason = Some(Reason {
                step: step.map(|name| redactor.composed(name)),
                ..Reason::new(kind, message)
            });
        }
        self.save();
    }

    /// Takes note of the trials so far, once another of them has ended.
    pub fn note_ended_trials(&mut self, trials: &Trials) {
        self.ended_trials.clone_from(&trials.each);
        self.has_noted_failure = false;
    }

    fn trials_with_failure(&self, rule: TrialRule, kind: ReasonKind) -> Trials {
        let mut trials = self.ended_trials.clone();
        trials.push(Trial {
            outcome: Outcome::Fail,
            reason: Some(kind),
            spend: None,
        });
        Trials::new(rule, trials)
    }

    fn save(&mut self) {
        let lane = self.planned.lane;
        self.receipt.finished = Utc::now();
        self.receipt.after = self
            .session
            .latest_results
            .after(lane, self.receipt.finished);
        let json = self.session.project.redactor().json(&self.receipt);
        // The teardown must run all the same, and the receipt may still be written afterwards.
        if let Err(error) = json
            .map_err(Error::from)
            .and_then(|json| self.entry.update(&json))
        {
            console::warn(error.at(&lane.id));
        }
    }
}
