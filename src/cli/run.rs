//! The flags and the output of `pretag run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::lane_summary;
use super::output::OutputFormat;
use super::selection::{ScheduleFlag, SelectionFlags, retry_command};
use crate::commands::run::{RunRequest, RunResult, run};
use crate::commands::{Context, LaneSelection};
use crate::support::console;
use crate::support::error::{Exit, Result};

/// Run lanes and write their receipts
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag run                                 # Run the free lanes
  pretag run --pending --allow-paid          # Run what the release still lacks
  pretag run direct/claude --set model=NAME  # Try one lane with another model
  pretag run --at v1.2.0 --pending           # Test that release with today's tools
  pretag run --jobs 4 --profile runtime")]
pub struct Args {
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    schedule: ScheduleFlag,
    /// Run paid lanes on uncommitted changes, although their results cannot be recorded
    #[arg(long)]
    allow_dirty: bool,
    /// Put the receipts in this folder [default: pretag-receipts in the repository]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run this many lanes at once
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Keep raw output and scratch data, unredacted, and say where they are
    #[arg(long)]
    keep: bool,
}

pub fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let request = RunRequest {
        selection: LaneSelection {
            allow_dirty: args.allow_dirty,
            out: args.out,
            schedule: args.schedule.schedule,
            ..args.selection.into()
        },
        jobs: args.jobs,
        keep: args.keep,
    };
    let result = run(&request, context)?;
    print(&result, &request.selection, format)?;
    Ok(result.exit)
}

/// Prints the result of `run` or of `attest`.
pub fn print(result: &RunResult, selection: &LaneSelection, format: OutputFormat) -> Result<()> {
    let mut advice = Vec::new();
    let has_clean_receipt = result.lanes.receipts().any(|receipt| !receipt.dirty);
    // In the workflow, the record job writes the results down.
    if has_clean_receipt && !console::in_actions() {
        let command = record_command(result.wants_signatures, selection);
        advice.push(format!("run `{command}` to keep these results"));
    } else if result.awaits_record {
        advice.push("run `pretag record` to keep the results that are waiting".to_owned());
    }
    if !result.awaiting_person.is_empty() {
        let mut words = result.awaiting_person.clone();
        if let Some(rev) = &selection.at {
            words.extend(["--at".to_owned(), rev.clone()]);
        }
        let arguments = shell_words::join(words);
        advice.push(format!(
            "run `pretag attest {arguments}` to answer the checklist"
        ));
    }
    if result.skipped_paid_lanes {
        advice.push(lane_summary::ALLOW_PAID_ADVICE.to_owned());
    }
    let command = if selection.attesting { "attest" } else { "run" };
    let retry = retry_command(command, selection);
    lane_summary::print(&result.lanes, &advice, &retry, format)
}

pub fn record_command(wants_signatures: bool, selection: &LaneSelection) -> String {
    let mut command = "pretag record".to_owned();
    if wants_signatures {
        command += " --sign";
    }
    if let Some(folder) = &selection.out {
        command += &format!(" {}", shell_words::quote(&folder.to_string_lossy()));
    }
    command
}
