//! The flags and the output of `pretag record`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::output::{
    OutputFormat, error_messages, pull_request_json, pull_request_line, set_pull_request_outputs,
};
use crate::commands::Context;
use crate::commands::record::{RecordMode, RecordRequest, RecordResult, export_records, record};
use crate::commands::signing::{RequestedKey, SigningOptions};
use crate::config::{RECORDS_FOLDER, SIGNATURES_FOLDER};
use crate::evidence::record::Admitted;
use crate::github::bot_pr::BotPrOutcome;
use crate::support::console;
use crate::support::error::{Exit, Result};

/// Turn receipts into records, and update the pages that show them
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Read the receipts in these folders or zips [default: pretag-receipts]
    receipts: Vec<PathBuf>,
    /// Record through the bot pull request, and leave the checkout untouched
    #[arg(long, conflicts_with = "check")]
    pr: bool,
    /// Propose the pull request for this branch [default: the current branch]
    #[arg(long, value_name = "BRANCH", requires = "pr")]
    base: Option<String>,
    /// Print the diff, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Only check that the pages are up to date. This reads no receipt unless you name it
    #[arg(long, conflicts_with = "dry_run")]
    check: bool,
    /// Accept only the lanes with these ids, and report any of them that left no receipt
    #[arg(long, value_name = "LANE")]
    expect: Vec<String>,
    /// Accept only receipts that tested this commit
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// Sign the records that this adds, with git's SSH signing key
    #[arg(long, conflicts_with = "check")]
    sign: bool,
    /// Sign them with this SSH key instead
    #[arg(long, value_name = "FILE", conflicts_with = "check")]
    sign_key: Option<PathBuf>,
    /// Only write the records into this folder, for a workflow to attest
    #[arg(long, value_name = "DIR", conflicts_with_all = ["sign", "sign_key", "bundle", "pr", "check", "dry_run"])]
    to_attest: Option<PathBuf>,
    /// Store this Sigstore bundle with the records that it attests
    #[arg(long, value_name = "FILE", conflicts_with = "check")]
    bundle: Option<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  pretag record               # Record what is in pretag-receipts
  pretag record --sign        # Sign the new records with git's SSH key
  pretag record artifact.zip  # Record a downloaded artifact
  pretag record --pr          # Propose the records in a pull request
  pretag record --check       # Fail if a page no longer shows the records";

pub async fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let mode = if args.check {
        RecordMode::Check
    } else if args.dry_run {
        RecordMode::DryRun
    } else {
        RecordMode::Write
    };
    let key = RequestedKey::from_flags(args.sign, args.sign_key);
    let request = RecordRequest {
        receipts: args.receipts,
        through_pr: args.pr,
        base: args.base,
        mode,
        expected_lanes: args.expect,
        commit: args.commit,
        expected_elsewhere: Vec::new(),
        signing: SigningOptions {
            key,
            bundle: args.bundle,
        },
    };
    match &args.to_attest {
        Some(folder) => export_and_print(&request, folder, context, format),
        None => record_and_print(&request, context, format).await,
    }
}

pub fn export_and_print(
    request: &RecordRequest,
    folder: &Path,
    context: &Context,
    format: OutputFormat,
) -> Result<Exit> {
    let files = export_records(request, folder, context)?;
    match format {
        OutputFormat::Json => {
            let files: Vec<_> = files.iter().map(|path| path.to_string_lossy()).collect();
            console::json(&json!({ "files": files }))?;
        }
        OutputFormat::Text => {
            let folder = folder.display();
            console::out(format!("Records to attest, in {folder}: {}", files.len()))?;
        }
    }
    Ok(if files.is_empty() {
        Exit::Incomplete
    } else {
        Exit::Done
    })
}

pub async fn record_and_print(
    request: &RecordRequest,
    context: &Context,
    format: OutputFormat,
) -> Result<Exit> {
    let result = record(request, context).await?;
    let update = &result.change.update;
    set_pull_request_outputs(context, result.change.pull.as_ref())?;
    match format {
        OutputFormat::Json => console::json(&as_json(&result, request.mode))?,
        OutputFormat::Text if request.mode == RecordMode::Write => {
            console::out(as_text(&result.change))?
        }
        OutputFormat::Text if update.files.is_empty() => console::out("Everything is up to date.")?,
        OutputFormat::Text => console::out(update.diff.trim_end_matches('\n'))?,
    }
    if result.is_outdated {
        let files = update.files.join(", ");
        console::note(format!("Out of date: {files}. Run `pretag record`."));
    }
    Ok(result.exit())
}

fn as_json(result: &RecordResult, mode: RecordMode) -> Value {
    let change = &result.change;
    let added: HashSet<_> = change
        .update
        .added
        .iter()
        .map(|record| &record.receipt.id)
        .collect();
    let mut lanes = Vec::new();
    for Admitted { record, .. } in &result.admitted {
        lanes.push(json!({
            "lane": record.lane,
            "outcome": record.outcome,
            "record": record.path(),
            "new": added.contains(&record.receipt.id),
        }));
    }
    let diff = match mode {
        RecordMode::Write => None,
        RecordMode::DryRun | RecordMode::Check => Some(&change.update.diff),
    };
    json!({
        "lanes": lanes,
        "files": change.update.files,
        "diff": diff,
        "refused": error_messages(&result.refused),
        "pull_request": change.pull.as_ref().map(pull_request_json),
        "ready": change.ready,
        "warnings": change.warnings,
    })
}

fn as_text(change: &BotPrOutcome) -> String {
    let update = &change.update;
    let mut lines = Vec::new();
    for record in &update.added {
        let is_signed = !record.signatures.signatures().is_empty();
        let signed = if is_signed { ", signed" } else { "" };
        lines.push(format!(
            "Recorded {}: {}{signed}",
            record.label(),
            record.outcome
        ));
    }
    for path in &update.files {
        if !path.starts_with(RECORDS_FOLDER) && !path.starts_with(SIGNATURES_FOLDER) {
            lines.push(format!("Updated {path}"));
        }
    }
    let has_changed = !update.files.is_empty();
    if has_changed && let Some(ready) = change.ready {
        let makes = if ready { "makes" } else { "does not make" };
        lines.push(format!("Merging {makes} the base ready to tag."));
    }
    lines.push(match &change.pull {
        Some(pull) => pull_request_line(pull),
        None if has_changed => "Commit these files, then ask `pretag check`.".to_owned(),
        None => "Nothing changed: there is no new receipt to record.".to_owned(),
    });
    lines.join("\n")
}
