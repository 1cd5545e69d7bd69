//! The flags and the output of `pretag retract`.

use std::path::PathBuf;

use serde_json::json;

use super::output::{OutputFormat, error_messages, pull_request_json, pull_request_line};
use crate::commands::Context;
use crate::commands::retract::{RetractRequest, RetractResult, retract};
use crate::commands::signing::RequestedKey;
use crate::support::console;
use crate::support::error::{Exit, Result};

/// Withdraw a result that was false
///
/// The record stays, and stops counting. Every `check` discloses the retraction.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag retract direct/codex --note 'The test account had expired'
  pretag retract .pretag/records/unit-20260131T120000Z-0123456789abcdef.json --note 'No test ran'")]
pub struct Args {
    /// Give a record's path, or a lane's id to retract its newest fail
    record: String,
    /// Say why the result was false
    #[arg(long, value_name = "TEXT")]
    note: String,
    /// Say who you are [default: the actor in GitHub Actions, or git's user.name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Sign the retraction with git's SSH signing key
    #[arg(long)]
    sign: bool,
    /// Sign it with this SSH key instead
    #[arg(long, value_name = "FILE")]
    sign_key: Option<PathBuf>,
    /// Join the bot pull request, and leave the checkout untouched
    #[arg(long)]
    pr: bool,
    /// Propose the pull request for this branch [default: the current branch]
    #[arg(long, value_name = "BRANCH", requires = "pr")]
    base: Option<String>,
}

pub async fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let request = RetractRequest {
        record: args.record,
        note: args.note,
        by: args.by,
        key: RequestedKey::from_flags(args.sign, args.sign_key),
        through_pr: args.pr,
        base: args.base,
    };
    let result = retract(&request, context).await?;
    let update = &result.change.update;
    update.refused.iter().for_each(console::error);
    match format {
        OutputFormat::Json => console::json(&json!({
            "lane": result.record.lane,
            "outcome": result.record.outcome,
            "record": result.record.path(),
            "file": result.retraction.path(),
            "files": update.files,
            "refused": error_messages(&update.refused),
            "pull_request": result.change.pull.as_ref().map(pull_request_json),
        }))?,
        OutputFormat::Text => console::out(as_text(&result))?,
    }
    Ok(result.exit())
}

fn as_text(result: &RetractResult) -> String {
    let record = &result.record;
    let files = &result.change.update.files;
    if !files.contains(&result.retraction.path()) {
        return "Nothing was retracted.".to_owned();
    }
    let mut lines = vec![format!(
        "Retracted {}: {} of {}",
        record.lane,
        record.outcome,
        record.date()
    )];
    lines.extend(files.iter().map(|path| format!("Wrote {path}")));
    lines.push(match &result.change.pull {
        Some(pull) => pull_request_line(pull),
        None => "Commit these files, then ask `pretag check`.".to_owned(),
    });
    lines.join("\n")
}
