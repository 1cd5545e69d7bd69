//! The flags and the output of `pretag dispatch`.

use std::path::PathBuf;

use serde_json::json;

use super::lane_summary;
use super::output::{OutputFormat, pull_request_json};
use super::selection::{SelectionFlags, retry_command};
use crate::commands::dispatch::{
    DispatchRequest, DispatchResult, DispatchedRun, dispatch, how_to_resume,
};
use crate::commands::{Context, LaneReceipts};
use crate::evidence::receipt::Outcome;
use crate::support::console;
use crate::support::error::{Error, Exit, Result};

/// Start the workflow on GitHub, follow it, and download its receipts
///
/// This uses GITHUB_TOKEN, GH_TOKEN or the login of `gh`. It exits as `run` would, or with 4 if the
/// workflow itself broke.
#[derive(Debug, clap::Args)]
#[command(mut_arg("exact", |arg| arg.hide(true)), mut_arg("needs_from", |arg| arg.hide(true)))]
#[command(after_help = "\
Examples:
  pretag dispatch --pending --allow-paid    # Run what the release still lacks
  pretag dispatch direct/claude --ref main  # Run one lane on another branch
  pretag dispatch --at v1.2.0 --pending     # Test that release with today's tools
  pretag dispatch --no-wait                 # Start the run, and do not follow it")]
pub struct Args {
    #[command(flatten)]
    selection: SelectionFlags,
    /// Run this branch or tag [default: the current branch]
    #[arg(long = "ref", value_name = "NAME")]
    reference: Option<String>,
    /// Seal the tested commit as this release, if it is ready afterwards
    #[arg(long, value_name = "TAG")]
    tag: Option<String>,
    /// Give the lanes this result under your name, as `pretag attest` does
    #[arg(long, value_name = "RESULT")]
    attest: Option<StatedResult>,
    /// Say what you saw, or why you waive
    #[arg(
        long,
        value_name = "TEXT",
        requires = "attest",
        required_if_eq("attest", "waive")
    )]
    note: Option<String>,
    /// Run only the workflow's plan
    #[arg(long)]
    dry_run: bool,
    /// Return as soon as the run has started
    #[arg(long)]
    no_wait: bool,
    /// Put the receipts in this folder [default: pretag-receipts in the repository]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["no_wait", "dry_run"])]
    out: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum StatedResult {
    Pass,
    Fail,
    Blocked,
    Waive,
}

impl From<StatedResult> for Outcome {
    fn from(result: StatedResult) -> Self {
        match result {
            StatedResult::Pass => Self::Pass,
            StatedResult::Fail => Self::Fail,
            StatedResult::Blocked => Self::Blocked,
            StatedResult::Waive => Self::Waived,
        }
    }
}

pub async fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let request = DispatchRequest {
        selection: args.selection.into(),
        reference: args.reference,
        tag: args.tag,
        attest: args.attest.map(Outcome::from),
        note: args.note,
        dry_run: args.dry_run,
        no_wait: args.no_wait,
        out: args.out,
    };
    let retry = retry_command("dispatch", &request.selection);
    match dispatch(&request, context).await? {
        DispatchResult::NothingToRun => {
            lane_summary::print(&LaneReceipts::default(), &[], &retry, format)?;
            Ok(Exit::Incomplete)
        }
        DispatchResult::Interrupted { run_id } => {
            console::note(format!("Stopped following: {}", how_to_resume(run_id)));
            Ok(Exit::Cancelled)
        }
        DispatchResult::Started(run) => {
            print(&run, &retry, request.tag.as_deref(), format)?;
            Ok(run.exit())
        }
    }
}

fn print(run: &DispatchedRun, retry: &str, tag: Option<&str>, format: OutputFormat) -> Result<()> {
    run.refused.iter().for_each(console::error);
    let page = run.url.clone().unwrap_or(format!("run {}", run.id));
    match format {
        OutputFormat::Json => console::json(&json!({
            "run": {
                "id": run.id,
                "url": run.url,
                "conclusion": run.ended.as_ref().map(|ended| &ended.conclusion),
            },
            "sealed": run.sealed(),
            "pull_request": run.pull_request.as_ref().map(pull_request_json),
            "lanes": lane_summary::lanes_json(&run.lanes),
        }))?,
        OutputFormat::Text => {
            console::out(format!("Run: {page}"))?;
            let mut advice = Vec::new();
            if let Some(pull) = &run.pull_request {
                advice.push(format!("review and merge {}", pull.url));
            }
            if run.skipped_paid_lanes {
                advice.push(lane_summary::ALLOW_PAID_ADVICE.to_owned());
            }
            if !run.lanes.is_empty() {
                lane_summary::print(&run.lanes, &advice, retry, format)?;
            }
            if let (Some(tag), Some(sealed)) = (tag, run.sealed()) {
                console::out(sealing_line(tag, sealed, &page))?;
            }
        }
    }
    if let Some(ended) = run.unexplained_failure() {
        let mut message = format!("the run ended as {}", ended.conclusion);
        for job in &ended.failed_jobs {
            message += &format!(", in {job}");
        }
        let remedy = if ended.conclusion == "cancelled" && ended.failed_jobs.is_empty() {
            "start it again; of the runs that take turns, GitHub keeps only the newest waiting"
                .to_owned()
        } else {
            format!("read the log at {page}")
        };
        console::error(&Error::internal(message).remedy(remedy));
    }
    Ok(())
}

fn sealing_line(tag: &str, sealed: bool, page: &str) -> String {
    if sealed {
        format!("Sealed {tag}, in the pull request. Tag the commit that the run tested.")
    } else {
        format!("{tag} was not sealed. The summary at {page} says why.")
    }
}
