//! The flags and the output of `pretag init`.

use super::output::OutputFormat;
use crate::commands::Context;
use crate::commands::init::{InitRequest, InitResult, init, name_places};
use crate::github::workflow::ActionReference;
use crate::init::IgnoredBump;
use crate::support::console::{self, STRONG, paint};
use crate::support::error::{Exit, Result};

/// Write a starter pretag.toml and the workflow, unless they exist
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag init
  pretag init --action OWNER/pretag@COMMIT  # Tell a build from source where its action is
  pretag init --no-workflow                 # Run the gates only on your own machine

Run it again at any time to list the secrets and settings that the workflow needs.")]
pub struct Args {
    /// Name pretag's action as OWNER/pretag@COMMIT [default: the action of this release]
    #[arg(long, value_name = "REFERENCE", value_parser = ActionReference::parse)]
    action: Option<ActionReference>,
    /// Write only the config
    #[arg(long, conflicts_with = "action")]
    no_workflow: bool,
}

pub fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let request = InitRequest {
        action: args.action,
        no_workflow: args.no_workflow,
    };
    let result = init(request, context)?;
    match format {
        OutputFormat::Json => console::json(&result)?,
        OutputFormat::Text => console::out(as_text(&result))?,
    }
    Ok(Exit::Done)
}

fn as_text(result: &InitResult) -> String {
    let mut lines = Vec::new();
    for name in &result.written {
        lines.push(format!("Wrote {name}"));
    }
    for name in &result.kept {
        lines.push(format!("Kept {name}, which exists already"));
    }
    let is_new_config = result.ignored.is_some();
    if let Some(ignored) = &result.ignored {
        lines.extend(bump_lines(ignored, &result.release_tools));
    }
    for warning in &result.warnings {
        lines.push(format!("Warning: {warning}"));
    }

    lines.push(paint(STRONG, "\nNext"));
    if is_new_config {
        let config = &result.config_name;
        lines.push(format!(
            "  Describe your gates in {config}, commit, and try them with `pretag run`."
        ));
    } else {
        lines.push("  `pretag check` says which gates still need a result.".to_owned());
    }
    let has_workflow = !result.settings.is_empty();
    if has_workflow {
        lines.extend(github_steps(result));
    }
    lines.join("\n")
}

/// Says exactly what a bump may change, since pretag does not know what a release tool will write.
fn bump_lines(ignored: &IgnoredBump, release_tools: &[&str]) -> Vec<String> {
    let tools = release_tools.join(" and ");
    let files = ignored.files.join(", ");
    let mut lines = vec![format!(
        "Releases are made with {tools}: a release may write its notes, so the gates ignore {files}."
    )];
    if ignored.versions.is_empty() {
        lines.push("No version number was found, so changing one makes results stale.".to_owned());
        return lines;
    }
    lines.push(
        "They also ignore the version in these lines, as long as a bump moves them together:"
            .to_owned(),
    );
    lines.extend(
        name_places(&ignored.versions)
            .iter()
            .map(|place| format!("  {place}")),
    );
    lines.push("Any other change makes results stale, even if a release tool makes it.".to_owned());
    lines
}

fn github_steps(result: &InitResult) -> Vec<String> {
    let mut lines = vec![
        "  Run `pretag workflow` after each change, and push to the default branch.".to_owned(),
        paint(STRONG, "\nStill needed on GitHub"),
    ];
    if result.secrets.is_empty() {
        let line = "  No secret yet. Once a gate names one, run `pretag init` again for the list.";
        lines.push(line.to_owned());
    }
    // A secret can be stored in an environment only once that exists.
    for setting in &result.settings {
        lines.push(format!("  {setting}"));
    }
    for command in &result.secret_commands {
        lines.push(format!("  Store a secret: `{command}`"));
    }
    lines.push("  Then `pretag doctor` checks them.".to_owned());
    if !result.suggestions.is_empty() {
        lines.push(paint(
            STRONG,
            "\nAny branch can read a secret that is in no environment",
        ));
        for suggestion in &result.suggestions {
            lines.push(format!("  {suggestion}"));
        }
        lines.push("  Then run `pretag workflow`, and `pretag init` again. A private repository needs a paid plan for this.".to_owned());
    }
    lines
}
