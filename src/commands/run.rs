//! `pretag run`: runs the selected lanes and writes their receipts.

use std::num::NonZeroUsize;

use super::context::Context;
use super::lane_receipts::LaneReceipts;
use super::selection::{LaneSelection, skips_paid_lanes};
use crate::evidence::receipt::SpendHistories;
use crate::run::{Performer, Session, SessionOptions, run_plan};
use crate::support::error::{Exit, Result};
use crate::verdict::spend_histories;

pub struct RunRequest {
    pub selection: LaneSelection,
    /// How many lanes run at once.
    pub jobs: NonZeroUsize,
    /// Whether raw output and scratch data stay on disk.
    pub keep: bool,
}

/// What `run` or `attest` has done.
pub struct RunResult {
    pub lanes: LaneReceipts,
    /// Whether these results count only once they are signed.
    pub wants_signatures: bool,
    /// Whether lanes were left out because their results only need recording.
    pub awaits_record: bool,
    /// The ids of the selected lanes that only a person can pass.
    pub awaiting_person: Vec<String>,
    /// Whether lanes were skipped for want of `--allow-paid`.
    pub skipped_paid_lanes: bool,
    pub exit: Exit,
}

pub fn run(request: &RunRequest, context: &Context) -> Result<RunResult> {
    let selection = &request.selection;
    let project = context.project_at(selection.at.as_deref())?;
    let plan = selection.plan(&project)?;
    let lanes: Vec<_> = plan.lanes.iter().map(|planned| planned.lane).collect();
    let has_budget =
        selection.budget.is_some() || lanes.iter().any(|lane| lane.settings.budget.is_some());
    let spend_histories = if has_budget {
        spend_histories(&project, &plan, &selection.workflow)?
    } else {
        SpendHistories::new()
    };
    let options = SessionOptions {
        receipts_folder: &selection.receipts_folder(&project),
        jobs: request.jobs.get(),
        keep_workspaces: request.keep,
        budget: selection.budget,
        spend_histories,
        allow_dirty: selection.allow_dirty,
        attachments: &[],
    };
    let session = Session::open(&project, &lanes, &options)?;
    let finished = tokio::task::block_in_place(|| run_plan(&session, &plan, &Performer::Steps))?;
    let results = LaneReceipts::from_finished(finished);

    let exit = match results.exit() {
        _ if session.was_cancelled() => Exit::Cancelled,
        Exit::Done | Exit::Incomplete if session.has_unsaved_login() => Exit::Internal,
        exit => selection.exit_if_idle(&plan).unwrap_or(exit),
    };
    let awaiting_person = plan
        .omitted
        .iter()
        .filter(|omitted| omitted.awaits_person)
        .map(|omitted| omitted.lane.id.clone())
        .collect();
    Ok(RunResult {
        wants_signatures: results.want_signatures(&project.runbook),
        lanes: results,
        awaits_record: plan.awaits_record,
        awaiting_person,
        skipped_paid_lanes: skips_paid_lanes(&plan),
        exit,
    })
}
