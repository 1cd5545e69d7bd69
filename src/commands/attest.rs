//! `pretag attest`: writes down a person's result as a receipt.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::context::Context;
use super::lane_receipts::{LaneReceipts, exit_for};
use super::run::RunResult;
use super::selection::LaneSelection;
use super::tested_content::TestedContent;
use crate::evidence::receipt::{Outcome, Receipt, current_user};
use crate::lanes::{Assignments, Need, PlannedLane};
use crate::run::{
    ChecklistAnswer, Interviewer, Performer, RawAttestation, Session, SessionOptions, run_plan,
};
use crate::support::error::{Error, ErrorContext, Exit, Remedy, Result};
use crate::verdict::WorkflowContext;

const ATTACHMENT_LIMIT: u64 = 64 << 20;
const NOTE_LIMIT: usize = 4000;

/// Asks a person about each item of a lane's checklist. It gives nothing if the input ends first.
pub type Interview = fn(lane: &str, items: &[String]) -> Option<Vec<ChecklistAnswer>>;

#[derive(Default)]
pub struct AttestRequest {
    pub lanes: Vec<String>,
    /// The commit that the result is for, if not the working tree.
    pub at: Option<String>,
    /// The result that the person states. Without one, they are interviewed.
    pub outcome: Option<Outcome>,
    /// How to ask the person, if there is a terminal to ask on.
    pub interview: Option<Interview>,
    pub note: Option<String>,
    /// Who attests, if that is not the current user.
    pub by: Option<String>,
    pub attachments: Vec<PathBuf>,
    /// Where the receipts go, if not to the usual folder.
    pub out: Option<PathBuf>,
    pub allow_paid: bool,
    pub allow_dirty: bool,
    /// Variables, each written as `NAME=VALUE`.
    pub set: Vec<String>,
    /// The versions that the result is for, each written as `TOOL@VERSION`.
    pub with: Vec<String>,
    /// Whether raw output and scratch data stay on disk.
    pub keep: bool,
    /// The folder with the receipts of needed lanes, if that is not `out`.
    pub needs_from: Option<PathBuf>,
    /// What a workflow's job knows beyond its checkout.
    pub workflow: WorkflowContext,
}

pub fn attest(request: &AttestRequest, context: &Context) -> Result<RunResult> {
    let TestedContent {
        project,
        mut selection,
        ..
    } = request.selection().content(context)?;
    let out = selection.receipts_folder(&project);
    selection.needs_from = request.needs_from.clone().or(Some(out.clone()));
    let plan = selection.plan(&project)?;

    // A lane's steps run around its checklist only if the person may still pass it.
    let may_pass = matches!(request.outcome, None | Some(Outcome::Pass));
    if may_pass {
        for planned in &plan.lanes {
            request.check_can_pass(planned)?;
        }
    }
    let statement = request.statement(current_user(&project.repo))?;
    let performer = if may_pass {
        Performer::Interview(request.person(statement))
    } else {
        Performer::Statement(statement)
    };

    let lanes: Vec<_> = plan.lanes.iter().map(|planned| planned.lane).collect();
    let options = SessionOptions {
        receipts_folder: &out,
        jobs: 1,
        keep_workspaces: request.keep,
        budget: None,
        spend_histories: Default::default(),
        allow_dirty: request.allow_dirty,
        attachments: &request.attachments,
    };
    let session = Session::open(&project, &lanes, &options)?;
    let finished = tokio::task::block_in_place(|| run_plan(&session, &plan, &performer))?;
    let mut results = LaneReceipts::from_finished(finished);
    results.explain_fails(&project);
    let exit = if session.has_unsaved_login() {
        Exit::Internal
    } else {
        exit_by_steps(&results)
    };
    Ok(RunResult {
        wants_signatures: results.want_signatures(&project.runbook),
        lanes: results,
        awaits_record: false,
        awaiting_person: Vec::new(),
        skipped_paid_lanes: false,
        exit,
    })
}

/// Writing down what the person said is a success, whatever they said. Only a lane that its own
/// steps stopped gives another exit code.
fn exit_by_steps(results: &LaneReceipts) -> Exit {
    if results.receipts().any(was_stopped_by_steps) {
        exit_for(
            results
                .receipts()
                .filter(|receipt| was_stopped_by_steps(receipt)),
        )
    } else {
        Exit::Done
    }
}

fn was_stopped_by_steps(receipt: &Receipt) -> bool {
    receipt
        .reason
        .as_ref()
        .is_some_and(|reason| reason.kind.outcome().is_some())
}

impl AttestRequest {
    pub fn selection(&self) -> LaneSelection {
        LaneSelection {
            lanes: self.lanes.clone(),
            set: self.set.clone(),
            at: self.at.clone(),
            with: self.with.clone(),
            leaves_versions_open: !matches!(self.outcome, None | Some(Outcome::Pass)),
            exact: true,
            attesting: true,
            allow_paid: self.allow_paid,
            allow_dirty: self.allow_dirty,
            out: self.out.clone(),
            workflow: self.workflow.clone(),
            ..LaneSelection::default()
        }
    }

    /// Refuses a lane that a person cannot pass, before anything is asked or written.
    fn check_can_pass(&self, planned: &PlannedLane) -> Result<()> {
        let lane = planned.lane;
        let id = &lane.id;
        if !lane.is_checklist() {
            let error = Error::usage("this gate has no checklist, so only a run can pass it");
            let remedy = format!("run `pretag run {id}`, or give --fail, --blocked or --waive");
            return Err(error.at(id).remedy(remedy));
        }
        if self.outcome.is_none() && self.interview.is_none() {
            let error = Error::usage("there is no terminal to ask on").at(id);
            return Err(error.remedy("give --pass, --fail, --blocked or --waive"));
        }
        if lane.is_paid() && !lane.steps.is_empty() && !self.allow_paid {
            let error = Error::usage("this gate's steps cost money").at(id);
            return Err(error.remedy("add --allow-paid"));
        }
        if let Some((needed, _)) = planned.needs.iter().find(|(_, need)| *need == Need::Unmet) {
            let error = Error::usage(format!("it needs {}, which has no fresh pass", needed.id));
            return Err(error.at(id).remedy("run or attest that lane first"));
        }
        Assignments::parse(&self.set)?.check_required(lane)
    }

    /// What the person says about every lane, before any checklist is answered.
    fn statement(&self, current_user: Option<String>) -> Result<RawAttestation> {
        let note = trimmed(self.note.as_deref());
        if self.outcome == Some(Outcome::Waived) && note.is_none() {
            let error = Error::usage("a waiver needs its reason");
            return Err(error.remedy("say why with --note TEXT"));
        }
        let mut texts = self.note.iter().chain(&self.by);
        if texts.any(|text| text.len() > NOTE_LIMIT) {
            let error = Error::usage(format!("--note and --by take at most {NOTE_LIMIT} bytes"));
            return Err(error.remedy("put the rest in a file, and --attach it"));
        }
        let Some(by) = trimmed(self.by.as_deref()).or(current_user) else {
            return Err(Error::usage("it is not known who attests").remedy("give --by NAME"));
        };
        let attachments = self.attachments.iter().map(|path| read_attachment(path));
        Ok(RawAttestation {
            outcome: self.outcome.unwrap_or(Outcome::Pass),
            by,
            note,
            answers: Vec::new(),
            attachments: attachments.collect::<Result<_>>()?,
        })
    }

    fn person(&self, statement: RawAttestation) -> Interviewer {
        let interview = match self.interview {
            Some(interview) if self.outcome.is_none() => interview,
            _ => pass_every_item,
        };
        Arc::new(move |lane, items| {
            let answers = interview(lane, &items)?;
            Some(RawAttestation {
                outcome: worst_outcome(&answers),
                answers,
                ..statement.clone()
            })
        })
    }
}

fn pass_every_item(_lane: &str, items: &[String]) -> Option<Vec<ChecklistAnswer>> {
    let pass = ChecklistAnswer {
        outcome: Outcome::Pass,
        note: None,
    };
    Some(vec![pass; items.len()])
}

fn worst_outcome(answers: &[ChecklistAnswer]) -> Outcome {
    for outcome in [Outcome::Fail, Outcome::Blocked] {
        if answers.iter().any(|answer| answer.outcome == outcome) {
            return outcome;
        }
    }
    Outcome::Pass
}

/// The text without the space around it, or nothing if it is blank.
fn trimmed(text: Option<&str>) -> Option<String> {
    text.map(str::trim)
        .filter(|text| !text.is_empty())
        .map(String::from)
}

/// Returns the file's name and its raw content.
fn read_attachment(path: &Path) -> Result<(String, Vec<u8>)> {
    let place = format!("cannot attach {}", path.display());
    let metadata = path
        .metadata()
        .or_usage(|| &place)
        .remedy("give --attach a file that exists")?;
    if !metadata.is_file() || metadata.len() > ATTACHMENT_LIMIT {
        let limit = ATTACHMENT_LIMIT >> 20;
        let error = Error::usage(format!("not a regular file of at most {limit} MiB")).at(place);
        return Err(error.remedy("attach a smaller file, or a zip of a folder"));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let content = std::fs::read(path).or_usage(|| &place)?;
    Ok((name.into_owned(), content))
}
