//! The workflow's `plan` job: which lanes each later job runs, and what it is told.

use std::path::PathBuf;

use super::context::Context;
use super::exits::graver_exit;
use super::seal_request::SealRequest;
use super::selection::LaneSelection;
use super::tested_content::{TestedContent, plan_contents};
use super::vouching::vouched_commit;
use crate::config::Amount;
use crate::evidence::produced::{FilesAtHand, ProducedStore};
use crate::evidence::receipt::Outcome;
use crate::fingerprint::Project;
use crate::github::history::{OriginAccess, records_deleted_before_clone};
use crate::github::workflow::{
    ContentPlan, Matrices, PlanHandoff, WorkflowJobs, artifact, fetch_produced_files, matrices,
    share_out_budget,
};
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
    /// The release that the run is to seal afterwards.
    pub tag: Option<String>,
    /// Whether the workflow gives lanes that take turns the time to share a leg.
    pub joins_legs: bool,
}

/// Plans the workflow's jobs, once the request's schedule and commits have been looked up.
pub struct JobPlanner {
    /// The commit that the workflow runs on or that `at` names, and the supported releases.
    pub contents: Vec<TestedContent>,
    /// The commit that the workflow runs on.
    own_commit: String,
    /// Whether the contents that are not the checkout are supported releases.
    fans_out: bool,
    is_pending: bool,
    attest: Option<Outcome>,
    jobs: WorkflowJobs,
    joins_legs: bool,
    /// Whether the run seals a release afterwards.
    seals: bool,
}

pub struct JobPlan<'a> {
    /// One for each content.
    pub plans: Vec<ContentPlan<'a>>,
    pub matrices: Matrices<'a>,
    pub handoff: PlanHandoff,
    pub exit: Exit,
}

impl JobPlanner {
    pub async fn new(request: PlanJobsRequest, context: &Context) -> Result<Self> {
        let checkout = context.project()?;
        let mut jobs = WorkflowJobs::new(&checkout.runbook)?;
        let selection = checked_selection(&request, &checkout, &jobs, context).await?;
        let mut contents = selection.contents(context)?;
        for content in &mut contents {
            let tested = &content.project.runbook;
            if !content.project.snapshot.is_work_tree {
                jobs.assign_lanes_of_other_commit(tested, &checkout.runbook.config);
                content.selection.workflow.lanes_without_job = jobs.lanes_without_job(tested);
            }
        }
        let seals = request.tag.is_some();
        if jobs.has_producers {
            // The real plan then finds those files at hand, and does not build them again.
            for (content, plan) in contents.iter().zip(plan_contents(&contents)?) {
                fetch_produced_files(&content.project, &plan.earlier_files(seals), None).await?;
            }
        }
        Ok(Self {
            contents,
            own_commit: checkout.snapshot.commit,
            fans_out: selection.at.is_none(),
            is_pending: selection.pending,
            attest: request.attest,
            jobs,
            joins_legs: request.joins_legs,
            seals,
        })
    }

    pub fn plan(&self) -> Result<JobPlan<'_>> {
        let mut plans = Vec::new();
        for (content, plan) in self.contents.iter().zip(plan_contents(&self.contents)?) {
            let release = if self.fans_out {
                content.release.as_deref()
            } else {
                None
            };
            plans.push(ContentPlan { release, plan });
        }
        Ok(JobPlan {
            matrices: matrices(&self.jobs, &plans, self.attest, self.joins_legs)?,
            handoff: self.handoff(&plans)?,
            exit: self.exit(&plans),
            plans,
        })
    }

    fn handoff(&self, plans: &[ContentPlan]) -> Result<PlanHandoff> {
        let mut parts = Vec::new();
        for (content, ContentPlan { plan, .. }) in self.contents.iter().zip(plans) {
            let allow_paid = content.selection.allow_paid;
            parts.push(PlanHandoff::new(
                &content.project,
                plan,
                &self.jobs,
                allow_paid,
            ));
        }
        if let Some(budget) = self
            .contents
            .first()
            .and_then(|content| content.selection.budget)
        {
            self.share_out(budget, &mut parts, plans)?;
        }
        let mut handoff = PlanHandoff {
            commit: self.own_commit.clone(),
            ..PlanHandoff::default()
        };
        for (part, content) in parts.into_iter().zip(plans) {
            match content.release {
                Some(tag) => handoff.add_release(tag, part),
                None => handoff = part,
            }
        }
        Ok(handoff)
    }

    fn share_out(
        &self,
        budget: Amount,
        parts: &mut [PlanHandoff],
        plans: &[ContentPlan],
    ) -> Result<()> {
        let mut spenders = Vec::new();
        for ((part, content), ContentPlan { plan, .. }) in
            parts.iter_mut().zip(&self.contents).zip(plans)
        {
            let histories = spend_histories(&content.project, plan, &content.selection.workflow)?;
            spenders.push((part, plan, histories));
        }
        let unfunded = share_out_budget(budget, &mut spenders);
        if !unfunded.is_empty() {
            console::warn(format!(
                "the budget of {budget} leaves nothing for {}; raise it, or select fewer lanes",
                cut::list(&unfunded, 5)
            ));
        }
        Ok(())
    }

    /// Any other exit code than 0 keeps the later jobs from starting.
    fn exit(&self, plans: &[ContentPlan]) -> Exit {
        let mut exit = Exit::Done;
        for (content, ContentPlan { plan, .. }) in self.contents.iter().zip(plans) {
            match content.selection.exit_if_idle(plan) {
                Some(if_idle) => exit = graver_exit(exit, if_idle),
                None => return Exit::Done,
            }
        }
        if plans.is_empty() && !self.is_pending {
            Exit::Incomplete
        } else {
            exit
        }
    }

    /// Fills a new store with the files of earlier runs that the later jobs want. Returns its
    /// folder, unless they want none.
    pub fn hand_over_files(&self, plans: &[ContentPlan]) -> Result<Option<PathBuf>> {
        let at_hand = FilesAtHand::new(&Repo::discover()?, None)?;
        let mut files = Vec::new();
        for ContentPlan { plan, .. } in plans {
            let mut earlier = plan.earlier_files(self.seals);
            earlier
                .retain(|file| at_hand.has_copy_of(file) && !plan.lacks_files.contains(&file.lane));
            files.extend(earlier);
        }
        if files.is_empty() {
            return Ok(None);
        }
        let temporary = variable("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
        let folder = temporary.join(artifact::files_name());
        at_hand.add_to(&ProducedStore::at(folder.clone()), &files)?;
        Ok(Some(folder))
    }
}

/// The request's selection, with commits in place of names, and with the records that wait in the
/// bot's pull request.
async fn checked_selection(
    request: &PlanJobsRequest,
    checkout: &Project,
    jobs: &WorkflowJobs,
    context: &Context,
) -> Result<LaneSelection> {
    let mut selection = request.selection.clone();
    selection.leaves_versions_open = request
        .attest
        .is_some_and(|outcome| outcome != Outcome::Pass);
    if let Some(wiring) = &request.wiring {
        if *wiring != jobs.wiring_digest() {
            return Err(workflow_is_outdated(checkout));
        }
        selection.workflow.runs_elsewhere = true;
    }
    if let Some(cron) = &selection.schedule {
        check_schedule(&selection, cron, checkout)?;
    }
    // An attestation runs no lane that it needs, whose pass may still wait to be merged.
    if (selection.pending || selection.schedule.is_some() || selection.attesting)
        && let Some(base) = &request.base
    {
        selection.workflow.proposed_records =
            context.bot_pr(checkout, Some(base)).records().await?;
        selection.workflow.deleted_records =
            records_deleted_before_clone(checkout, OriginAccess::JobToken)?;
    }
    for rev in [&mut selection.at, &mut selection.config_from]
        .into_iter()
        .flatten()
    {
        *rev = vouched_commit(rev, checkout, jobs)?;
    }
    if let Some(tag) = &request.tag {
        if selection.supported || selection.config_from.is_some() {
            let error = Error::usage("a run seals one commit, by its own gates");
            return Err(error.remedy("leave out the input tag, or supported and config-from"));
        }
        let rev = selection.at.as_deref().unwrap_or("HEAD");
        check_release_name(tag.clone(), checkout.repo.resolve(rev)?, checkout)?;
    }
    Ok(selection)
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

fn check_schedule(selection: &LaneSelection, cron: &str, project: &Project) -> Result<()> {
    let schedules = &project.runbook.config.workflow.schedule;
    if !schedules.iter().any(|schedule| schedule.has_cron(cron)) {
        return Err(workflow_is_outdated(project));
    }
    if !selection.lanes.is_empty()
        || !selection.with.is_empty()
        || selection.profile.is_some()
        || selection.allow_paid
        || selection.budget.is_some()
        || selection.at.is_some()
        || selection.supported
    {
        let error = Error::usage("the config says what a schedule runs");
        return Err(error.remedy(
            "leave out the inputs lanes, with, profile, allow-paid, budget, at and supported",
        ));
    }
    Ok(())
}
