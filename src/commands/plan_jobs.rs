//! The workflow's `plan` job: which lanes each later job runs, and what it is told.

use serde_json::Value;

use super::context::Context;
use super::selection::LaneSelection;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::Seal;
use crate::fingerprint::Project;
use crate::github::history::{OriginAccess, records_deleted_before_clone};
use crate::github::workflow::{PlanHandoff, WorkflowJobs, matrices};
use crate::lanes::Plan;
use crate::support::error::{Error, Exit, Result};
use crate::support::{console, cut};
use crate::sys::git::Repo;
use crate::verdict::spend_histories;

/// The lanes and the handoff each reach a later job in one variable, which Linux limits to 128 KiB.
const MAX_OUTPUT_BYTES: usize = 120 << 10;

pub struct PlanJobsRequest {
    /// If its `at` names a commit, that must be sealed or be in the workflow's history.
    pub selection: LaneSelection,
    /// The result that a person states, if the run is an attestation.
    pub attest: Option<Outcome>,
    /// The digest of the jobs that the running workflow was written with.
    pub wiring: Option<String>,
    /// The branch whose open bot pull request may hold newer records.
    pub base: Option<String>,
    /// The cron expression of the schedule that started the run.
    pub schedule: Option<String>,
}

/// Plans the workflow's jobs, once the request's schedule and commit have been looked up.
pub struct JobPlanner {
    /// The commit that is tested.
    pub project: Project,
    selection: LaneSelection,
    attest: Option<Outcome>,
    jobs: WorkflowJobs,
}

pub struct JobPlan<'a> {
    pub plan: Plan<'a>,
    /// Each job's matrix.
    pub matrices: Value,
    /// What the later jobs are told, as JSON.
    pub handoff: String,
    /// The ids of the planned lanes, as shell words.
    pub lanes: String,
    pub exit: Exit,
}

impl JobPlanner {
    pub async fn new(request: PlanJobsRequest, context: &Context) -> Result<Self> {
        let checkout = context.project()?;
        let mut selection = request.selection;
        let mut jobs = WorkflowJobs::new(&checkout.runbook)?;
        if let Some(wiring) = &request.wiring {
            if *wiring != jobs.wiring_digest() {
                return Err(workflow_is_outdated(&checkout));
            }
            selection.workflow.runs_elsewhere = true;
        }
        if let Some(cron) = &request.schedule {
            follow_schedule(&mut selection, cron, &checkout)?;
        }
        if selection.pending
            && let Some(base) = &request.base
        {
            selection.workflow.proposed_records =
                context.bot_pr(&checkout, Some(base)).records().await?;
            selection.workflow.deleted_records =
                records_deleted_before_clone(&checkout, OriginAccess::JobToken)?;
        }
        let project = match &selection.at {
            Some(rev) => {
                let tested = context.project_at(Some(&vouched_commit(rev, &checkout)?))?;
                jobs.assign_lanes_of_other_commit(&tested.runbook, &checkout.runbook.config);
                tested
            }
            None => checkout,
        };
        Ok(Self {
            project,
            selection,
            attest: request.attest,
            jobs,
        })
    }

    pub fn plan(&self) -> Result<JobPlan<'_>> {
        let Self {
            project,
            selection,
            jobs,
            ..
        } = self;
        let plan = selection.plan(project)?;
        let matrices = serde_json::to_value(matrices(jobs, &plan, self.attest)?)?;
        let mut handoff = PlanHandoff::new(project, &plan, jobs, selection.allow_paid);
        if let Some(budget) = selection.budget {
            let histories = spend_histories(project, &plan, &selection.workflow)?;
            let unfunded = handoff.share_out_budget(budget, &plan, &histories);
            if !unfunded.is_empty() {
                console::warn(format!(
                    "the budget of {budget} leaves nothing for {}; raise it, or select fewer lanes",
                    cut::list(&unfunded, 5)
                ));
            }
        }
        let handoff = serde_json::to_string(&handoff)?;
        let lanes = shell_words::join(plan.lanes.iter().map(|planned| &planned.lane.id));
        if lanes.len().max(handoff.len()) > MAX_OUTPUT_BYTES {
            let limit = MAX_OUTPUT_BYTES >> 10;
            let error = Error::usage(format!("the planned lanes' ids come to over {limit} KiB"));
            return Err(error.remedy("dispatch them in parts"));
        }
        Ok(JobPlan {
            exit: selection.exit_if_idle(&plan).unwrap_or(Exit::Done),
            plan,
            matrices,
            handoff,
            lanes,
        })
    }
}

fn workflow_is_outdated(project: &Project) -> Error {
    Error::usage("the workflow no longer fits the config")
        .at(project.runbook.config.workflow.path())
        .remedy("run `pretag workflow`, then commit and push the result")
}

fn follow_schedule(selection: &mut LaneSelection, cron: &str, project: &Project) -> Result<()> {
    let schedules = &project.runbook.config.workflow.schedule;
    let Some(schedule) = schedules.iter().find(|schedule| schedule.has_cron(cron)) else {
        return Err(workflow_is_outdated(project));
    };
    if !selection.lanes.is_empty()
        || selection.profile.is_some()
        || selection.allow_paid
        || selection.budget.is_some()
    {
        let error = Error::usage("the config says what a schedule runs");
        return Err(error.remedy("leave out the inputs lanes, profile, allow-paid and budget"));
    }
    selection.profile.clone_from(&schedule.profile);
    selection.allow_paid = schedule.allow_paid;
    selection.budget = schedule.budget;
    selection.pending = true;
    selection.workflow.is_scheduled = true;
    Ok(())
}

/// The commit that `rev` names. Its code gets the secrets that this branch may have, so it must
/// be sealed on this branch, or be part of its history.
fn vouched_commit(rev: &str, checkout: &Project) -> Result<String> {
    let repo = &checkout.repo;
    let seals = Seal::read(checkout)?;
    let commit = match seals.iter().find(|seal| *seal.tag == rev) {
        Some(seal) => repo.resolve(&seal.commit)?,
        // A job's checkout has other branches only as remote ones.
        None => repo
            .resolve(rev)
            .or_else(|error| repo.resolve(&format!("origin/{rev}")).map_err(|_| error))?,
    };
    let is_sealed = seals.iter().any(|seal| seal.commit == commit);
    if is_sealed || is_ancestor_of_head(repo, &commit) {
        return Ok(commit);
    }
    let message = format!(
        "`{rev}` is neither sealed nor an ancestor of the commit that the workflow runs on"
    );
    Err(Error::usage(message)
        .remedy("start the workflow on a branch that has it, with `pretag dispatch --ref`"))
}

fn is_ancestor_of_head(repo: &Repo, commit: &str) -> bool {
    repo.run(&["merge-base", "--is-ancestor", commit, "HEAD"])
        .is_ok()
}
