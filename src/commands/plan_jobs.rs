//! The workflow's `plan` job: which lanes each later job runs, and what it is told.

use std::path::PathBuf;

use super::context::Context;
use super::seal_request::SealRequest;
use super::selection::LaneSelection;
use crate::config::Glob;
use crate::evidence::produced::{FilesAtHand, ProducedStore};
use crate::evidence::receipt::Outcome;
use crate::evidence::record::Seal;
use crate::fingerprint::Project;
use crate::github::history::{OriginAccess, records_deleted_before_clone};
use crate::github::workflow::{
    Matrices, PlanHandoff, WorkflowJobs, artifact, fetch_produced_files, matrices,
};
use crate::lanes::Plan;
use crate::support::environment::variable;
use crate::support::error::{Error, Exit, Result};
use crate::support::{console, cut};
use crate::sys::git::Repo;
use crate::verdict::spend_histories;

pub struct PlanJobsRequest {
    /// If its `at` names a commit, that must be one which the workflow's branch vouches for.
    pub selection: LaneSelection,
    /// The result that a person states, if the run is an attestation.
    pub attest: Option<Outcome>,
    /// The digest of the jobs that the running workflow was written with.
    pub wiring: Option<String>,
    /// The branch whose open bot pull request may hold newer records.
    pub base: Option<String>,
    /// The cron expression of the schedule that started the run.
    pub schedule: Option<String>,
    /// The release that the run is to seal afterwards.
    pub tag: Option<String>,
    /// Whether the workflow gives lanes that take turns the time to share a leg.
    pub joins_legs: bool,
}

/// Plans the workflow's jobs, once the request's schedule and commit have been looked up.
pub struct JobPlanner {
    /// The commit that is tested.
    pub project: Project,
    selection: LaneSelection,
    attest: Option<Outcome>,
    jobs: WorkflowJobs,
    joins_legs: bool,
    /// Whether the run seals a release afterwards.
    seals: bool,
}

pub struct JobPlan<'a> {
    pub plan: Plan<'a>,
    pub matrices: Matrices<'a>,
    pub handoff: PlanHandoff,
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
        let other_commit = match &selection.at {
            Some(rev) => Some(vouched_commit(rev, &checkout, &jobs)?),
            None => None,
        };
        let seals = request.tag.is_some();
        if let Some(tag) = request.tag {
            let rev = other_commit.as_deref().unwrap_or("HEAD");
            check_release_name(tag, checkout.repo.resolve(rev)?, &checkout)?;
        }
        let project = match &other_commit {
            Some(commit) => {
                let tested = context.project_at(Some(commit))?;
                jobs.assign_lanes_of_other_commit(&tested.runbook, &checkout.runbook.config);
                tested
            }
            None => checkout,
        };
        if jobs.has_producers {
            // The real plan then finds those files at hand, and does not build them again.
            let files = selection.plan(&project)?.earlier_files(seals);
            fetch_produced_files(&project, &files, None).await?;
        }
        Ok(Self {
            seals,
            project,
            selection,
            attest: request.attest,
            jobs,
            joins_legs: request.joins_legs,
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
        let matrices = matrices(jobs, &plan, self.attest, self.joins_legs)?;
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
        Ok(JobPlan {
            exit: selection.exit_if_idle(&plan).unwrap_or(Exit::Done),
            plan,
            matrices,
            handoff,
        })
    }

    /// Fills a new store with the files of earlier runs that the later jobs want. Returns its
    /// folder, unless they want none.
    pub fn hand_over_files(&self, plan: &Plan) -> Result<Option<PathBuf>> {
        let at_hand = FilesAtHand::new(&self.project.repo, None)?;
        let mut files = plan.earlier_files(self.seals);
        files.retain(|file| at_hand.has_copy_of(file) && !plan.lacks_files.contains(&file.lane));
        if files.is_empty() {
            return Ok(None);
        }
        let temporary = variable("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
        let folder = temporary.join(artifact::files_name());
        at_hand.add_to(&ProducedStore::at(folder.clone()), &files)?;
        Ok(Some(folder))
    }
}

/// A name that cannot be sealed must stop the run before its lanes are paid for.
fn check_release_name(tag: String, commit: String, checkout: &Project) -> Result<()> {
    let repo = &checkout.repo;
    if repo.has_tag(&tag) && repo.resolve(&format!("refs/tags/{tag}"))? != commit {
        let error = Error::usage(format!(
            "the tag {tag} points to another commit than {commit:.12}"
        ));
        return Err(
            error.remedy("give the release another name, or give that tag in the input at too")
        );
    }
    let request = SealRequest {
        tag,
        rev: Some(commit),
        ..SealRequest::default()
    };
    request.find_seal_of_named_commit(checkout)?;
    Ok(())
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
/// be sealed on this branch, or be part of its history or of a release branch's.
fn vouched_commit(rev: &str, checkout: &Project, jobs: &WorkflowJobs) -> Result<String> {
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
    if is_sealed
        || is_ancestor_of_head(repo, &commit)
        || is_on_release_branch(&commit, checkout, jobs)?
    {
        return Ok(commit);
    }
    let message = format!(
        "`{rev}` is neither sealed nor an ancestor of the commit that the workflow runs on"
    );
    Err(Error::usage(message)
        .remedy("if it is on a protected branch, name that in `release-branches` under [workflow]"))
}

/// Where no job has an environment or signs, every branch can get the secrets by itself, and so
/// every branch counts unless the config lists some.
fn is_on_release_branch(commit: &str, checkout: &Project, jobs: &WorkflowJobs) -> Result<bool> {
    let patterns = &checkout.runbook.config.workflow.release_branches;
    let branches = checkout.repo.run_for_text(&[
        "for-each-ref",
        "--format=%(refname:lstrip=3)",
        "--contains",
        commit,
        "refs/remotes/origin",
    ])?;
    if patterns.is_empty() {
        let has_environment = jobs
            .gate_jobs
            .iter()
            .any(|job| job.placement.environment.is_some());
        return Ok(!has_environment && jobs.signing.is_none() && !branches.is_empty());
    }
    let mut globs = patterns
        .iter()
        .filter_map(|pattern| Glob::new(pattern).ok());
    Ok(globs.any(|glob| branches.lines().any(|branch| glob.matches(branch))))
}

fn is_ancestor_of_head(repo: &Repo, commit: &str) -> bool {
    repo.run(&["merge-base", "--is-ancestor", commit, "HEAD"])
        .is_ok()
}
