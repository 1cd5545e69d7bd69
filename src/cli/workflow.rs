//! The flags and the output of `pretag workflow`.

use serde_json::json;

use super::output::OutputFormat;
use crate::commands::Context;
use crate::commands::workflow::{WorkflowFile, WorkflowRequest, WorkflowStatus, workflow};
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
    let has_drifted = result
        .files
        .iter()
        .any(|file| file.status != WorkflowStatus::UpToDate);
    match format {
        OutputFormat::Json => console::json(&json!({
            "file": result.files.first().map(|file| &file.path),
            "drifted": has_drifted,
            "written": has_drifted && !args.check,
        }))?,
        OutputFormat::Text => {
            for file in &result.files {
                console::out(as_text(file, &result.config_name))?;
            }
            if has_drifted && !args.check {
                console::out(
                    "Next: commit and push, then run `pretag doctor`, which names the secrets and settings that are missing",
                )?;
            }
        }
    }
    Ok(result.exit())
}

fn as_text(file: &WorkflowFile, config: &str) -> String {
    let path = &file.path;
    match &file.status {
        WorkflowStatus::UpToDate => format!("{path} is up to date"),
        WorkflowStatus::Written => format!("Wrote {path}"),
        WorkflowStatus::Removed => format!("Removed {path}"),
        WorkflowStatus::Drifted { diff } => {
            format!("{diff}{path} has drifted from {config}: run `pretag workflow`")
        }
    }
}
