use std::path::Path;

use serde_json::json;

use super::{Context, Format};
use crate::github::workflow::{ActionReference, Workflow};
use crate::lanes::Runbook;
use crate::support::console;
use crate::support::error::{Exit, Result};
use crate::sys::git::Repo;

/// Write the GitHub workflow, .github/workflows/pretag.yml, from the config
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag workflow           After changing a gate's secrets, needs, runner or timeout
  pretag workflow --check   In CI: exit 1 if the workflow has drifted from the config")]
pub struct Args {
    /// Write nothing; show the difference, and exit 1 if there is one
    #[arg(long)]
    check: bool,
    /// The `uses:` reference of pretag's action [default: the config's, else the workflow's]
    #[arg(long, value_name = "REFERENCE", value_parser = ActionReference::parse)]
    action: Option<ActionReference>,
}

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let repo = Repo::discover()?;
    let runbook = Runbook::read(&repo, context.config.as_deref(), &context.secrets)?;
    let file = runbook.config.workflow.path();
    let path = repo.root().join(file);
    let found = read_text(&path).unwrap_or_default();
    Workflow::check_owner(&repo, &runbook, &found)?;
    let is_given = args.action.is_some();
    let action = ActionReference::choose(args.action, Some(&runbook), Some(&found))?;
    let workflow = Workflow::new(&repo, &runbook, &action, is_given, &found)?;
    workflow.warnings.iter().for_each(console::warn);
    let wanted = workflow.text;
    let drifted = found != wanted;
    if drifted && !args.check {
        crate::support::files::write(&path, wanted.as_bytes())?;
    }
    match (context.format, drifted, args.check) {
        (Format::Json, ..) => console::json(&json!({
            "file": file,
            "drifted": drifted,
            "written": drifted && !args.check,
        })),
        (_, false, _) => console::out(format!("{file} is up to date")),
        (_, true, false) => console::out(format!("Wrote {file}")),
        (_, true, true) => {
            let diff = similar::TextDiff::from_lines(&found, &wanted);
            console::out(format!(
                "{}{file} has drifted from {}: run `pretag workflow`",
                diff.unified_diff().header(file, file),
                runbook.source.name
            ))
        }
    }?;
    Ok(if drifted && args.check {
        Exit::Failed
    } else {
        Exit::Done
    })
}

/// A file as it was meant, however it was saved; `None` if it cannot be read.
pub fn read_text(path: &Path) -> Option<String> {
    Some(as_meant(&std::fs::read(path).ok()?))
}

pub fn as_meant(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}
