//! The flags and the output of `pretag workflow`.

use serde_json::json;

use super::output::OutputFormat;
use crate::commands::Context;
use crate::commands::workflow::{WorkflowRequest, WorkflowResult, WorkflowStatus, workflow};
use crate::github::workflow::ActionReference;
use crate::support::console;
use crate::support::error::{Exit, Result};

/// Write the GitHub workflow, .github/workflows/pretag.yml, from the config
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag workflow          # Update it after you have changed the config
  pretag workflow --check  # Fail in CI if it no longer fits the config")]
pub struct Args {
    /// Only show what would change, and exit 1 if anything would
    #[arg(long)]
    check: bool,
    /// Name pretag's action as OWNER/pretag@COMMIT [default: as in the config or the workflow]
    #[arg(long, value_name = "REFERENCE", value_parser = ActionReference::parse)]
    action: Option<ActionReference>,
}

pub fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let request = WorkflowRequest {
        check: args.check,
        action: args.action,
    };
    let result = workflow(request, context)?;
    match format {
        OutputFormat::Json => console::json(&json!({
            "file": result.file,
            "drifted": !matches!(result.status, WorkflowStatus::UpToDate),
            "written": matches!(result.status, WorkflowStatus::Written),
        }))?,
        OutputFormat::Text => console::out(as_text(&result))?,
    }
    Ok(result.exit())
}

fn as_text(result: &WorkflowResult) -> String {
    let file = &result.file;
    match &result.status {
        WorkflowStatus::UpToDate => format!("{file} is up to date"),
        WorkflowStatus::Written => format!("Wrote {file}"),
        WorkflowStatus::Drifted { diff } => {
            let config = &result.config_name;
            format!("{diff}{file} has drifted from {config}: run `pretag workflow`")
        }
    }
}
