//! The action's commands that a gate's job uses.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::shared_inputs::{attested_outcome, receipts_folder};
use crate::cli::output::{OutputFormat, set_step_output};
use crate::cli::run::print;
use crate::commands::attest::{AttestRequest, attest};
use crate::commands::follow_up::report_standing_fails;
use crate::commands::job_checkout::show_commit;
use crate::commands::run::{self, RunRequest};
use crate::commands::run_job::{
    check_attestation, check_tested_content, prepare_job, summarise_job,
};
use crate::commands::{Context, LaneSelection};
use crate::evidence::receipt::{FoundReceipts, Outcome};
use crate::github::workflow::runner::PidFile;
use crate::github::workflow::{ActionInputs, Leg, PlanHandoff, log_lines, placeholder_line};
use crate::support::error::{Error, Exit, Result};
use crate::support::{console, files};

pub fn checkout(mut inputs: ActionInputs, context: &Context) -> Result<Exit> {
    let Some(handoff) = PlanHandoff::from_inputs(&mut inputs)? else {
        let error = Error::usage("checkout needs to know what was planned");
        return Err(error.remedy("give it the plan's output `handoff`"));
    };
    let leg = Leg::from_words(inputs.words("lanes")?)?;
    let kept = inputs.words("keep")?;
    inputs.finish("checkout")?;
    if let Some(commit) = handoff.for_leg(&leg)?.other_commit() {
        show_commit(commit, &kept, context)?;
    }
    Ok(Exit::Done)
}

/// Writes the receipts as lines for the job's log, into the file that the input `log-file` names.
/// They do not go through the console, whose redactor would mask what it cannot read.
pub fn copy_to_log(mut inputs: ActionInputs) -> Result<Exit> {
    let found = FoundReceipts::search([receipts_folder(&mut inputs)]).verified();
    let path = PathBuf::from(inputs.text("log-file").unwrap_or_default());
    inputs.finish("copy-to-log")?;
    let mut text = String::new();
    for stored in &found.receipts {
        match log_lines(stored) {
            Ok(lines) => text += &lines,
            Err(error) => {
                console::error(&error);
                text += &placeholder_line(stored);
            }
        }
    }
    found.refused.iter().for_each(console::error);
    files::write(&path, text.as_bytes())?;
    Ok(Exit::Done)
}

pub fn run(mut inputs: ActionInputs, context: &Context) -> Result<Exit> {
    let receipts = receipts_folder(&mut inputs);
    let handoff = PlanHandoff::from_inputs(&mut inputs)?;
    let leg = Leg::from_words(inputs.words("lanes")?)?;
    let outcome = attested_outcome(&mut inputs)?;
    let mut selection = LaneSelection {
        lanes: leg.lanes.clone(),
        needs_from: inputs.text("needs-from").map(PathBuf::from),
        with: inputs.words("with")?,
        at: inputs.text("at"),
        supported: inputs.flag("supported")?,
        config_from: inputs.text("config-from"),
        set: inputs.words("variables")?,
        allow_paid: inputs.flag("allow-paid")?,
        out: Some(receipts.clone()),
        ..LaneSelection::default()
    };
    let mut note = None;
    let mut jobs = NonZeroUsize::MIN;
    if outcome.is_some() {
        note = inputs.text("note");
        inputs.finish("attest")?;
    } else {
        selection.profile = inputs.text("profile");
        selection.pending = inputs.flag("pending")?;
        selection.budget = inputs.amount("budget")?;
        jobs = inputs.count("jobs")?.unwrap_or(jobs);
        inputs.finish("run")?;
    }

    check_tested_content(&selection)?;
    check_attestation(outcome, note.is_some(), &selection)?;
    if leg.reports_standing_fails {
        return Ok(report_standing_fails(
            &handoff.unwrap_or_default().standing_fails(),
        ));
    }
    let Some(job) = prepare_job(selection, &leg, handoff, context)? else {
        return Ok(Exit::Done);
    };
    let _pid_file = PidFile::create()?;
    // These come before the run, so that the upload finds them even if this process is killed.
    set_step_output(context, "receipts", receipts.display())?;
    set_step_output(context, "artifact-name", &job.artifact_name)?;

    let request = RunRequest {
        selection: job.selection,
        jobs,
        keep: false,
    };
    let selection = &request.selection;
    let exit = if outcome.is_some() {
        let request = attest_request(selection, outcome, note);
        let result = attest(&request, context)?;
        print(&result, &request.selection(), OutputFormat::Text)?;
        result.exit
    } else {
        let result = run::run(&request, context)?;
        print(&result, selection, OutputFormat::Text)?;
        result.exit
    };
    summarise_job(&receipts, selection, context);
    Ok(exit)
}

fn attest_request(
    selection: &LaneSelection,
    outcome: Option<Outcome>,
    note: Option<String>,
) -> AttestRequest {
    AttestRequest {
        lanes: selection.lanes.clone(),
        outcome,
        note,
        out: selection.out.clone(),
        allow_paid: selection.allow_paid,
        set: selection.set.clone(),
        with: selection.with.clone(),
        at: selection.at.clone(),
        needs_from: selection.needs_from.clone(),
        workflow: selection.workflow.clone(),
        ..AttestRequest::default()
    }
}
