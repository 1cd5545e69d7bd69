//! `pretag dispatch`: starts the workflow on GitHub, follows it, and downloads its receipts.

use indexmap::IndexMap;

use super::context::Context;
pub use super::dispatch_inputs::DispatchRequest;
use super::dispatch_inputs::workflow_inputs;
pub use super::dispatched_run::DispatchedRun;
use super::lane_receipts::{LaneReceipt, LaneReceipts};
use super::run_job::check_attestation;
use super::selection::{LaneSelection, skips_paid_lanes};
use super::tested_content::plan_contents;
use crate::evidence::receipt::{Receipt, ReceiptFolder};
use crate::github::api::GitHub;
use crate::github::workflow;
use crate::support::console;
use crate::support::error::{Error, Result};
use crate::sys::git::Repo;
use crate::sys::process::wait_for_ctrl_c;

pub enum DispatchResult {
    /// No lane was selected, so nothing was started.
    NothingToRun,
    /// The user pressed Ctrl-C. The run goes on.
    Interrupted {
        run_id: u64,
    },
    Started(Box<DispatchedRun>),
}

pub async fn dispatch(request: &DispatchRequest, context: &Context) -> Result<DispatchResult> {
    let selection = &request.selection;
    if selection.exact || selection.needs_from.is_some() {
        let error = Error::usage("the workflow decides on --exact and --needs-from itself");
        return Err(error.remedy("leave them out"));
    }
    check_attestation(request.attest, request.note.is_some(), selection)?;
    let project = context.project()?;
    let repo = &project.repo;
    let preview = LaneSelection {
        leaves_versions_open: true,
        exact: request.attest.is_some(),
        attesting: request.attest.is_some(),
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
            run.skipped_paid_lanes = request.attest.is_none() && plans.iter().any(skips_paid_lanes);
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
