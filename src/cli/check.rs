//! The flags and the output of `pretag check`.

use std::path::PathBuf;

use super::output::OutputFormat;
use super::verdict_flags::VerdictFlags;
use crate::commands::Context;
use crate::commands::check::{CheckRequest, check};
use crate::report;
use crate::support::console;
use crate::support::error::{Exit, Result};

/// Say whether a commit may be tagged
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Judge this commit [default: the working tree]
    rev: Option<String>,
    #[command(flatten)]
    verdict: VerdictFlags,
    /// Post the verdict on GitHub as the status of REV or HEAD. This implies --remote
    #[arg(long, conflicts_with = "as_of")]
    status: bool,
    /// Print only the disclosures, as Markdown for release notes
    #[arg(long)]
    notes: bool,
    /// Also write the verdict as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  pretag check                                 # Judge the working tree
  pretag check v1.2.0 --notes                  # List what that release should disclose
  pretag check --html verdict.html             # Write the verdict as a page
  pretag check HEAD --profile release          # Judge a commit by one profile
  pretag check HEAD~1 --records-from HEAD      # Count the records of a later commit
  pretag check HEAD --config-from origin/main  # Judge by another branch's rules
  pretag check --status                        # Post the verdict on HEAD as a commit status";

pub async fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let request = CheckRequest {
        rev: args.rev,
        options: args.verdict.into(),
        post_status: args.status,
        html: args.html,
        ..CheckRequest::default()
    };
    let result = check(&request, context).await?;
    let verdict = &result.verdict;
    match format {
        OutputFormat::Json => console::json(&report::check_json(verdict))?,
        OutputFormat::Text if args.notes => {
            console::out(report::disclosure_list(&verdict.disclosures))?
        }
        OutputFormat::Text => console::out(report::check_text(verdict))?,
    }
    result.write_reports(&request)?;
    result.exit()
}
