//! `pretag dispatch`: starts the workflow on GitHub, follows it, and downloads its receipts.

use std::path::PathBuf;

use indexmap::IndexMap;

use super::context::Context;
use super::lane_receipts::{LaneReceipt, LaneReceipts};
use super::selection::{LaneSelection, skips_paid_lanes};
use super::tested_content::plan_contents;
use crate::evidence::receipt::{Receipt, ReceiptFolder};
use crate::fingerprint::Project;
use crate::github::api::{GitHub, Pull, RunConclusion};
use crate::github::workflow;
use crate::redact::Redacted;
use crate::support::console;
use crate::support::error::{Error, Exit, Result};
use crate::sys::git::Repo;
use crate::sys::process::wait_for_ctrl_c;

pub struct DispatchRequest {
    pub selection: LaneSelection,
    /// The branch or tag to run, if not the current branch.
    pub reference: Option<String>,
    /// The release that the workflow seals afterwards, if the commit is then ready.
    pub tag: Option<String>,
    /// Whether the workflow runs only its plan.
    pub dry_run: bool,
    /// Whether to return as soon as the run has started.
    pub no_wait: bool,
    /// Where the receipts go, if not to the usual folder.
    pub out: Option<PathBuf>,
}

pub enum DispatchResult {
    /// No lane was selected, so nothing was started.
    NothingToRun,
    /// The user pressed Ctrl-C. The run goes on.
    Interrupted {
        run_id: u64,
    },
    Started(Box<DispatchedRun>),
}

/// What is known about a run that was started.
#[derive(Default)]
pub struct DispatchedRun {
    pub id: u64,
    pub url: Option<String>,
    /// How the run ended, if it was followed to its end.
    pub ended: Option<RunConclusion>,
    /// The newest receipt of each lane.
    pub lanes: LaneReceipts,
    /// Why any other receipts could not be read.
    pub refused: Vec<Error>,
    pub pull_request: Option<Pull>,
    /// Whether lanes were skipped for want of `--allow-paid`.
    pub skipped_paid_lanes: bool,
    /// Whether the request was one that may rightly bring no receipt.
    may_be_idle: bool,
}

pub async fn dispatch(request: &DispatchRequest, context: &Context) -> Result<DispatchResult> {
    let selection = &request.selection;
    if selection.exact || selection.needs_from.is_some() {
        let error = Error::usage("the workflow decides on --exact and --needs-from itself");
        return Err(error.remedy("leave them out"));
    }
    let project = context.project()?;
    let repo = &project.repo;
    let preview = LaneSelection {
        leaves_versions_open: true,
        ..selection.clone()
    };
    let contents = preview.contents(context)?;
    let plans = plan_contents(&contents)?;
    let is_idle = plans.iter().all(|plan| plan.lanes.is_empty());
    // What is pending is for GitHub's copy to say, because it may have newer records.
    if is_idle && !selection.pending {
        return Ok(DispatchResult::NothingToRun);
    }

    let inputs = workflow_inputs(request, &project)?;
    let reference = match &request.reference {
        Some(reference) => reference.clone(),
        None => current_branch(repo)?,
    };
    let github = GitHub::connect(repo.root(), &context.secrets)?;
    let folder = if request.no_wait || request.dry_run {
        None
    } else {
        let usual = selection.receipts_folder(&project);
        Some(ReceiptFolder::create(
            request.out.as_ref().unwrap_or(&usual),
        )?)
    };
    warn_about_local_work(&github, repo, &reference).await?;

    let file = project.runbook.config.workflow.file_name();
    let run_id = github.dispatch(file, &reference, inputs).await?;
    let followed = tokio::select! {
        biased;
        Ok(()) = wait_for_ctrl_c() => return Ok(DispatchResult::Interrupted { run_id }),
        followed = follow(&github, run_id, &reference, request, folder.as_ref()) => followed,
    };
    match followed {
        Ok(mut run) => {
            run.skipped_paid_lanes = plans.iter().any(skips_paid_lanes);
            run.lanes.explain_fails(&project);
            for result in &mut run.lanes.0 {
                let mut tested = contents.iter();
                let content =
                    tested.find(|content| content.project.snapshot.commit == result.receipt.commit);
                result.release = content.and_then(|content| content.release.clone());
            }
            Ok(DispatchResult::Started(Box::new(run)))
        }
        Err(error) => Err(error.at(format!("lost track ({})", how_to_resume(run_id)))),
    }
}

pub fn how_to_resume(run_id: u64) -> String {
    format!("the run goes on; `pretag show --run {run_id}` fetches its receipts")
}

/// The inputs that differ from the workflow's defaults.
fn workflow_inputs(
    request: &DispatchRequest,
    project: &Project,
) -> Result<IndexMap<&'static str, Redacted<String>>> {
    let selection = &request.selection;
    let budget = selection.budget.map(|amount| amount.to_string());
    let values = [
        ("lanes", shell_words::join(&selection.lanes)),
        ("profile", selection.profile.clone().unwrap_or_default()),
        ("pending", flag_value(selection.pending)),
        ("allow-paid", flag_value(selection.allow_paid)),
        ("variables", shell_words::join(&selection.set)),
        ("with", shell_words::join(&selection.with)),
        (
            "at",
            name_on_github(selection.at.as_deref(), &project.repo)?,
        ),
        ("supported", flag_value(selection.supported)),
        (
            "config-from",
            name_on_github(selection.config_from.as_deref(), &project.repo)?,
        ),
        ("budget", budget.unwrap_or_default()),
        ("tag", request.tag.clone().unwrap_or_default()),
        ("dry-run", flag_value(request.dry_run)),
    ];
    let redactor = project.redactor();
    let mut inputs = IndexMap::new();
    for (name, value) in values {
        if value.is_empty() {
            continue;
        }
        let redacted = redactor.composed(&value);
        if *redacted != value {
            let message =
                format!("the input {name} holds a secret, and anyone can read a run's inputs");
            return Err(Error::usage(message).remedy("list it under the gate's `secrets` instead"));
        }
        inputs.insert(name, redacted);
    }
    Ok(inputs)
}

fn name_on_github(rev: Option<&str>, repo: &Repo) -> Result<String> {
    match rev {
        Some(tag) if repo.has_tag(tag) => Ok(tag.to_owned()),
        // Any name but a tag's may mean another commit on GitHub, or none.
        Some(rev) => repo.resolve(rev),
        None => Ok(String::new()),
    }
}

/// What tells the receipt of one planned run from those of the others.
fn run_key(receipt: &Receipt, with: &[String]) -> (String, String, Vec<String>) {
    let asked_tools = with
        .iter()
        .filter_map(|argument| Some(argument.rsplit_once('@')?.0));
    let versions = asked_tools
        .filter_map(|tool| receipt.tools.get(tool))
        .map(ToString::to_string);
    (receipt.commit.clone(), receipt.label(), versions.collect())
}

fn flag_value(is_on: bool) -> String {
    if is_on {
        "true".to_owned()
    } else {
        String::new()
    }
}

fn current_branch(repo: &Repo) -> Result<String> {
    let head = repo
        .run_for_text(&["symbolic-ref", "--quiet", "HEAD"])
        .unwrap_or_default();
    let branch = head.strip_prefix("refs/heads/").map(str::to_owned);
    branch.ok_or_else(|| {
        Error::usage("HEAD is on no branch, and GitHub starts a workflow only on a branch or tag")
            .remedy("name one with --ref")
    })
}

async fn warn_about_local_work(github: &GitHub, repo: &Repo, reference: &str) -> Result<()> {
    let local = repo.resolve("HEAD")?;
    let remote = match github.resolve_ref(reference).await {
        // A token can start a workflow without the right to read the repository's contents.
        Err(error) if error.status() == Some(403) => {
            console::warn(format!(
                "this token cannot see which commit of {reference} will run"
            ));
            None
        }
        remote => remote?,
    };
    if let Some(remote) = remote
        && remote != local
        // An annotated tag is an object of its own, which may point to the local commit.
        && repo.resolve(&remote).ok().as_ref() != Some(&local)
    {
        console::warn(format!(
            "GitHub will run {remote:.12} of {reference}, not your local commit {local:.12}"
        ));
    }
    let changes = repo.run_for_text(&["status", "--porcelain", "--untracked-files=no"])?;
    if !changes.is_empty() {
        console::warn("your uncommitted changes are not part of the run");
    }
    Ok(())
}

/// Waits for the run unless asked not to, and downloads its receipts if there is a `folder`.
async fn follow(
    github: &GitHub,
    id: u64,
    base: &str,
    request: &DispatchRequest,
    folder: Option<&ReceiptFolder>,
) -> Result<DispatchedRun> {
    let started = github.run_status(id).await?;
    let mut run = DispatchedRun {
        id,
        url: started.html_url.clone(),
        may_be_idle: folder.is_none() || request.selection.pending,
        ..DispatchedRun::default()
    };
    console::note(format!("Started run {id} on {base}"));
    if !request.no_wait {
        run.ended = Some(github.follow(started).await?);
    }
    let Some(folder) = folder else {
        return Ok(run);
    };

    let found = workflow::receipts_of_run(github, id, folder)
        .await?
        .verified();
    // After a re-run a planned run has several receipts. They come oldest first, so the newest stays.
    let mut newest = IndexMap::new();
    for stored in found.receipts {
        let result = LaneReceipt {
            regression: None,
            receipt: stored.receipt,
            path: stored.place.into(),
            release: None,
        };
        newest.insert(run_key(&result.receipt, &request.selection.with), result);
    }
    run.lanes = LaneReceipts(newest.into_values().collect());
    run.refused = found.refused;
    match github.pull_for_run_on(base).await {
        Ok(pull) => run.pull_request = pull,
        Err(error) => console::warn(Error::from(error).at("cannot find the pull request")),
    }
    Ok(run)
}

impl DispatchedRun {
    /// Whether the release was sealed, if the run came as far as trying to.
    pub fn sealed(&self) -> Option<bool> {
        self.ended.as_ref()?.sealed
    }

    /// How the workflow ended, if it broke in a way that the lanes' receipts do not explain.
    pub fn unexplained_failure(&self) -> Option<&RunConclusion> {
        self.ended.as_ref().filter(|ended| {
            let is_unexplained = self.lanes.exit() == Exit::Done
                || self.lanes.is_empty()
                || ended.conclusion == "cancelled"
                || ended.failed_jobs.iter().any(|job| job == "record");
            ended.conclusion != "success" && ended.sealed.is_none() && is_unexplained
        })
    }

    /// The seal or else the lanes decide the exit code, unless the workflow itself broke.
    pub fn exit(&self) -> Exit {
        if let Some(sealed) = self.sealed() {
            return if sealed { Exit::Done } else { Exit::Failed };
        }
        let failure = self.unexplained_failure();
        let by_lanes = self.lanes.exit();
        if failure.is_some_and(|ended| ended.conclusion == "cancelled") {
            Exit::Cancelled
        } else if by_lanes == Exit::Failed {
            Exit::Failed
        } else if failure.is_some() || !self.refused.is_empty() {
            Exit::Internal
        } else if self.lanes.is_empty() && self.may_be_idle {
            Exit::Done
        } else {
            by_lanes
        }
    }
}
