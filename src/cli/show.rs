//! The flags and the output of `pretag show`.

use std::path::PathBuf;

use super::output::OutputFormat;
use crate::commands::Context;
use crate::commands::show::{Exports, ShowRequest, show};
use crate::report;
use crate::support::console;
use crate::support::error::{Exit, Result};

/// Show what happened in a run, or export its receipts
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Folders or zips of receipts
    #[arg(default_value = "pretag-receipts")]
    receipts: Vec<PathBuf>,
    /// Download the receipts of this workflow run into pretag-receipts, and show those
    #[arg(long, value_name = "ID", conflicts_with = "receipts")]
    run: Option<u64>,
    /// Write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write JUnit XML, one test case for each lane
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the receipts and the report as a reproducible zip, to attach to a release
    #[arg(long, value_name = "FILE")]
    zip: Option<PathBuf>,
    /// Write an in-toto test-result statement
    #[arg(long, value_name = "FILE")]
    statement: Option<PathBuf>,
    /// Write only that statement's predicate, for GitHub's attestation action
    #[arg(long, value_name = "FILE")]
    predicate: Option<PathBuf>,
    /// Add to the job's summary in GitHub Actions, and annotate the lanes that did not pass
    #[arg(long)]
    github: bool,
}

const EXAMPLES: &str = "\
Examples:
  pretag show                            # Show what is in pretag-receipts
  pretag show artifact.zip --html report.html
  pretag show --run 1234567890           # Show a run on GitHub
  pretag show --zip evidence-v1.4.0.zip  # Keep the evidence after the artifacts expire

The exit code is 0 whatever the lanes' outcomes, and 2 if a receipt cannot be read.";

pub async fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let request = ShowRequest {
        receipts: args.receipts,
        run: args.run,
        with_verdict: args.github || args.html.is_some() || format == OutputFormat::Text,
        tell_github: args.github,
    };
    let result = show(&request, context).await?;
    if result.found.receipts.is_empty() {
        return Ok(result.exit());
    }
    match format {
        OutputFormat::Text => {
            console::out(report::text(&result.review(), result.verdict.as_ref()))?
        }
        OutputFormat::Json => console::json(&result.review())?,
    }
    let exports = Exports {
        html: args.html,
        junit: args.junit,
        zip: args.zip,
        statement: args.statement,
        predicate: args.predicate,
    };
    result.export(&exports, &context.secrets.redactor())?;
    Ok(result.exit())
}
