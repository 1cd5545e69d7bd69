//! Runs the selected lanes on one content, and writes their receipts.

use std::num::NonZeroUsize;

use super::exits::graver_exit;
use super::lane_receipts::LaneReceipts;
use super::selection::{LaneSelection, skips_paid_lanes};
use super::tested_content::TestedContent;
use crate::config::Amount;
use crate::evidence::receipt::SpendHistories;
use crate::lanes::Plan;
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

impl RunResult {
    /// The result of a run in which nothing has happened yet.
    pub(super) fn empty() -> Self {
        Self {
            lanes: LaneReceipts::default(),
            wants_signatures: false,
            awaits_record: false,
            awaiting_person: Vec::new(),
            skipped_paid_lanes: false,
            exit: Exit::Done,
        }
    }

    pub(super) fn add(&mut self, later: Self) {
        self.lanes.0.extend(later.lanes.0);
        self.wants_signatures |= later.wants_signatures;
        self.awaits_record |= later.awaits_record;
        for lane in later.awaiting_person {
            if !self.awaiting_person.contains(&lane) {
                self.awaiting_person.push(lane);
            }
        }
        self.skipped_paid_lanes |= later.skipped_paid_lanes;
        self.exit = graver_exit(self.exit, later.exit);
    }
}

/// Runs the lanes of one content, and takes what they are charged out of the `budget`.
pub(super) fn run_content(
    request: &RunRequest,
    content: &TestedContent,
    budget: &mut Option<Amount>,
) -> Result<RunResult> {
    let plan = content.selection.plan(&content.project)?;
    run_planned(request, content, &plan, budget)
}

pub(super) fn run_planned(
    request: &RunRequest,
    content: &TestedContent,
    plan: &Plan,
    budget: &mut Option<Amount>,
) -> Result<RunResult> {
    let selection = &content.selection;
    let project = &content.project;
    let lanes: Vec<_> = plan.lanes.iter().map(|planned| planned.lane).collect();
    let has_budget = budget.is_some() || lanes.iter().any(|lane| lane.settings.budget.is_some());
    let spend_histories = if has_budget {
        spend_histories(project, plan, &selection.workflow)?
    } else {
        SpendHistories::new()
    };
    let options = SessionOptions {
        receipts_folder: &selection.receipts_folder(project),
        jobs: request.jobs.get(),
        keep_workspaces: request.keep,
        budget: *budget,
        spend_histories,
        allow_dirty: selection.allow_dirty,
        attachments: &[],
    };
    let mut session = Session::open(project, &lanes, &options)?;
    session.needs_from.clone_from(&selection.needs_from);
    let finished = tokio::task::block_in_place(|| run_plan(&session, plan, &Performer::Steps))?;
    *budget = session.remaining_budget();
    let mut results = LaneReceipts::from_finished(finished);
    results.explain_fails(project);
    for result in &mut results.0 {
        result.release.clone_from(&content.release);
    }

    let exit = match results.exit() {
        _ if session.was_cancelled() => Exit::Cancelled,
        Exit::Done | Exit::Incomplete if session.has_unsaved_login() => Exit::Internal,
        exit => selection.exit_if_idle(plan).unwrap_or(exit),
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
        skipped_paid_lanes: skips_paid_lanes(plan),
        exit,
    })
}
