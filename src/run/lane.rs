//! Takes one lane from its preconditions to its written receipt.

use std::path::PathBuf;

use super::attested::{Interviewer, RawAttestation};
use super::journaling::AttemptLog;
use super::machine::Machine;
use super::problem::Problem;
use super::produce::keep_if_passed;
use super::result::{RawResult, TrialResult, listed_paths};
use super::session::Session;
use super::tested::DirtyPaths;
use super::{progress, rotation, single_trial, trials};
use crate::evidence::receipt::{ReasonKind, Receipt};
use crate::lanes::{Lane, PlannedLane};
use crate::report;
use crate::support::console;
use crate::support::error::Result;

/// Who gives the lanes their results.
pub enum Performer {
    /// The steps run, and nobody is asked anything.
    Steps,
    /// The steps run, and this person goes through the checklist.
    Interview(Interviewer),
    /// Nothing runs: a person's statement is the result.
    Statement(RawAttestation),
}

/// A lane whose receipt has been written.
#[derive(Debug)]
pub struct FinishedLane {
    pub receipt: Receipt,
    pub path: PathBuf,
    /// The secrets that a provider refused, or whose quota is spent.
    pub(super) refused_secrets: Vec<String>,
}

/// Runs the lane and writes its receipt, whatever the outcome.
pub fn run_lane(
    session: &Session,
    planned: &PlannedLane,
    performer: &Performer,
) -> Result<FinishedLane> {
    let lane = planned.lane;
    let _span = tracing::debug_span!("lane", id = lane.id).entered();
    let person = match performer {
        Performer::Steps => None,
        Performer::Interview(person) => Some(person),
        Performer::Statement(attested) => {
            let mut result = RawResult::new(session, planned);
            result.attested = Some(attested.clone());
            return write_receipt(session, result.redact(None)?);
        }
    };

    if let Err(problem) = check_preconditions(lane, &session.machine) {
        return skip_lane(session, planned, problem);
    }
    let _login_locks = match rotation::lock_logins(lane, &session.machine) {
        Ok(locks) => locks,
        Err(problem) => return skip_lane(session, planned, problem),
    };
    let mut checkout = match session.provenance.enter(lane) {
        Ok(checkout) => checkout,
        Err(error) => return skip_lane(session, planned, Problem::environment(error)),
    };

    let mut result;
    if let Err(problem) = require_clean_if_paid(session, lane, &checkout.tested.dirty_paths) {
        result = single_trial::not_started(session, planned, problem)?;
    } else {
        let mut log = AttemptLog::begin(session, planned)?;
        result = trials::run(session, planned, person, &mut checkout, &mut log)?;
        result.draft.receipt.id = log.id().to_owned();
    }
    let receipt = &mut result.draft.receipt;
    let dirty = checkout.leave(receipt);
    receipt.dirty = !dirty.is_empty();
    receipt.uncommitted = listed_paths(&dirty, &session.project.redactor());
    write_receipt(session, result)
}

/// Nothing is spent on a result that could not be recorded, unless the user has asked for that.
fn require_clean_if_paid(
    session: &Session,
    lane: &Lane,
    dirty: &DirtyPaths,
) -> Result<(), Problem> {
    if dirty.is_empty() || !lane.is_paid() || lane.steps.is_empty() || session.allow_dirty {
        return Ok(());
    }
    let mut message = format!(
        "costs money, and its result could not be recorded because of these files:{}",
        dirty.explain()
    );
    // The action has no such input, since a workflow runs lanes in order to record them.
    if !console::in_actions() {
        message += "\nadd --allow-dirty to run it all the same";
    }
    Err(Problem::new(ReasonKind::NotAuthorised, message))
}

/// Writes the receipt of a lane that `problem` keeps from running.
pub fn skip_lane(
    session: &Session,
    planned: &PlannedLane,
    problem: Problem,
) -> Result<FinishedLane> {
    let result = single_trial::not_started(session, planned, problem)?;
    write_receipt(session, result)
}

fn check_preconditions(lane: &Lane, machine: &Machine) -> Result<(), Problem> {
    let this_system = std::env::consts::OS;
    let has_steps = !lane.steps.is_empty();
    if let Some(platform) = &lane.settings.platform
        && platform != this_system
    {
        return Err(Problem::environment(format!(
            "the lane is for {platform}, and this is {this_system}"
        )));
    }
    if let Some(why) = lane.why_unsupported() {
        return Err(Problem::environment(why));
    }
    if has_steps && let Some(why) = lane.job.why_not_here() {
        return Err(Problem::environment(why));
    }
    if lane.has_rubric() && machine.config().judge.is_none() {
        return Err(Problem::new(
            ReasonKind::Judge,
            "the lane has a rubric; add a `[judge]` table to the config",
        ));
    }
    if has_steps {
        machine.credentials.require(lane)?;
    }
    Ok(())
}

fn write_receipt(session: &Session, mut result: TrialResult) -> Result<FinishedLane> {
    if let Some(staged_set) = &result.staged_set {
        keep_if_passed(staged_set, &mut result.draft, &session.produced_store);
    }
    // Held output waits until all trials have ended, because a later one may reveal a secret.
    if !result.was_shown_live {
        progress::show_held_output(&result.draft);
    }
    let redactor = session.project.redactor();
    let (receipt, path) =
        result
            .draft
            .publish(&session.receipts, &redactor, report::receipt_page)?;
    progress::show_outcome(&receipt);
    Ok(FinishedLane {
        receipt,
        path,
        refused_secrets: result.refused_secrets,
    })
}
