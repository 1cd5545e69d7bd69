//! What a gate's job in the workflow decides around its `run` or `attest`.

use std::path::{Path, PathBuf};

use super::context::Context;
use super::reporting::verdict_with_receipts;
use super::selection::LaneSelection;
use super::show::ShowResult;
use crate::evidence::receipt::{FoundReceipts, Outcome, Receipt};
use crate::evidence::record::newest_receipt;
use crate::github::workflow::{Leg, PlanHandoff, artifact};
use crate::lanes::{Assignments, ScheduleNotes};
use crate::support::console;
use crate::support::error::{Error, Result};
use crate::support::template::Variables;
use crate::verdict::Scope;

/// What is left for a gate's job to do.
pub struct PreparedJob {
    pub selection: LaneSelection,
    /// The name under which the job uploads its receipts.
    pub artifact_name: String,
}

/// Applies what the plan job has settled to the job's own inputs. Gives nothing if all of the
/// job's lanes have passed in an earlier attempt of this run.
pub fn prepare_job(
    mut selection: LaneSelection,
    leg: &Leg,
    handoff: Option<PlanHandoff>,
    context: &Context,
) -> Result<Option<PreparedJob>> {
    let handoff = handoff.map(|handoff| handoff.for_leg(leg)).transpose()?;
    if let Some(handoff) = &handoff
        && !selection.lanes.is_empty()
    {
        let earlier = earlier_receipts(selection.needs_from.as_ref(), &handoff.commit);
        let earlier: Vec<_> = earlier
            .iter()
            .filter(|receipt| leg.has_made(receipt))
            .collect();
        let share = handoff.remaining_budget(leg, &earlier);
        selection.budget = selection.budget.into_iter().chain(share).min();
        selection.lanes.retain(|lane| !has_passed(lane, &earlier));
        if selection.lanes.is_empty() {
            return Ok(None);
        }
    }
    let handoff = handoff.unwrap_or_default();
    let first_lane = selection
        .lanes
        .first()
        .map(|lane| handoff.current_lane_id(lane));
    let artifact_name = artifact::name(first_lane.as_deref(), &handoff.batch);
    if let Some(commit) = handoff.other_commit() {
        selection.at = Some(commit.to_owned());
        selection.config_from.clone_from(&handoff.config_from);
        selection.workflow.has_older_files = true;
    } else if let Some(tag) = &leg.release {
        selection.at = Some(tag.clone());
    }
    selection.with.extend(leg.with_arguments());
    // A leg of its own reports the fails that stand.
    selection.workflow.schedule_notes = handoff.schedule_notes.map(|notes| ScheduleNotes {
        standing_fails: Vec::new(),
        ..notes
    });
    selection.allow_paid |= handoff.allow_paid;
    selection.workflow.passed_needs = handoff.met;
    selection.workflow.files_of_passed_needs = handoff.met_files;
    selection.workflow.untested_versions = handoff.lags;
    let is_one_of_several = selection.needs_from.is_some();
    if is_one_of_several {
        selection.exact = true;
        selection.set = variables_in_use(&selection, context)?;
    }
    Ok(Some(PreparedJob {
        selection,
        artifact_name,
    }))
}

/// The receipts that this workflow run has made of the commit so far.
fn earlier_receipts(folder: Option<&PathBuf>, commit: &str) -> Vec<Receipt> {
    FoundReceipts::search(folder.filter(|path| path.exists()))
        .verified()
        .receipts
        .into_iter()
        .map(|stored| stored.receipt)
        .filter(|receipt| receipt.commit == commit)
        .collect()
}

/// GitHub re-runs every job that waits for a failed one, whatever became of that job's own lanes.
fn has_passed(lane: &str, earlier: &[&Receipt]) -> bool {
    let attempts = earlier
        .iter()
        .copied()
        .filter(|receipt| receipt.lane == lane);
    let passed = newest_receipt(attempts)
        .is_some_and(|receipt| receipt.outcome == Outcome::Pass && !receipt.dirty);
    if passed {
        console::note(format!(
            "{lane} passed in an earlier attempt, and is not run again"
        ));
    }
    passed
}

/// A job is given the whole run's variables, which the plan has checked. This keeps those that
/// its own lanes use, because a variable that reaches no lane would be an error.
fn variables_in_use(selection: &LaneSelection, context: &Context) -> Result<Vec<String>> {
    if selection.set.is_empty() {
        return Ok(Vec::new());
    }
    let runbook = selection.content(context)?.project.runbook;
    let assignments = Assignments::parse(&selection.set)?;
    let selectors = match &selection.lanes[..] {
        [] => &["*".to_owned()],
        named => named,
    };
    let mut used = Variables::new();
    for selector in selectors {
        for index in runbook.select(selector)? {
            used.extend(assignments.for_lane(&runbook.lanes[index]));
        }
    }
    Ok(used
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect())
}

/// Adds the job's receipts to its summary. A summary that cannot be written fails no job.
pub fn summarise_job(receipts: &Path, selection: &LaneSelection, context: &Context) {
    let found = FoundReceipts::search([receipts]);
    let mut verdict = None;
    // One job among several has too few receipts for a verdict.
    if selection.needs_from.is_none() {
        let scope = Scope {
            profile: selection.profile.clone(),
            ..Scope::default()
        };
        verdict = verdict_with_receipts(&found, &scope, context);
    }
    let shown = ShowResult { found, verdict };
    if let Err(error) = shown.tell_github(&context.secrets.redactor()) {
        console::warn(error.at("no job summary").message());
    }
}

/// Refuses inputs that contradict each other about what is to be tested.
pub fn check_tested_content(selection: &LaneSelection) -> Result<()> {
    if selection.supported && selection.at.is_some() {
        let error = Error::usage("the inputs at and supported each say what to test");
        return Err(error.remedy("leave out one of them"));
    }
    if selection.config_from.is_some() && !selection.supported && selection.at.is_none() {
        let error = Error::usage("config-from gives newer gates to an older commit");
        return Err(error.remedy("name that commit in the input at, or turn on supported"));
    }
    Ok(())
}

/// Refuses inputs that do not go with an attestation, or that go only with one. The plan job asks
/// too, so that no later job has to refuse them.
pub fn check_attestation(
    outcome: Option<Outcome>,
    has_note: bool,
    selection: &LaneSelection,
) -> Result<()> {
    let (cause, remedy) = match outcome {
        Some(_) if selection.lanes.is_empty() => (
            "an attestation is never for all lanes",
            "name the lanes that it is for",
        ),
        Some(_) if selection.supported || selection.config_from.is_some() => (
            "an attestation is for one commit, by its own config",
            "leave out the inputs supported and config-from",
        ),
        Some(Outcome::Waived) if !has_note => {
            ("a waiver needs a reason", "give it in the input note")
        }
        None if has_note => (
            "a note goes with an attestation",
            "choose a result in the input attest",
        ),
        _ => return Ok(()),
    };
    Err(Error::usage(cause).remedy(remedy))
}
