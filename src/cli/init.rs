use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::workflow::read_text;
use super::{Context, Format};
use crate::config::{CONFIG_PATHS, Source, WORKFLOW_PATH};
use crate::github::workflow::{ActionReference, Jobs, Workflow};
use crate::init::starter;
use crate::lanes::Runbook;
use crate::support::console::{self, STRONG};
use crate::support::error::{Cause, Exit, Result};
use crate::sys::git::Repo;

/// Write a starter pretag.toml and the workflow; overwrite nothing
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag init
  pretag init --action OWNER/pretag@COMMIT   A build from source must be told where its action is
  pretag init --no-workflow                  For gates that run only on your own machine

Run it again at any time to list the secrets and settings that the workflow needs.")]
pub struct Args {
    /// The `uses:` reference of pretag's action [default: that of this release]
    #[arg(long, value_name = "REFERENCE", value_parser = ActionReference::parse)]
    action: Option<ActionReference>,
    /// Write only the config
    #[arg(long, conflicts_with = "action")]
    no_workflow: bool,
}

const ALLOW_PULL_REQUESTS: &str = "Settings > Actions > General: turn on \
    \"Allow GitHub Actions to create and approve pull requests\".";

#[derive(Default, Serialize)]
struct Outcome {
    written: Vec<String>,
    kept: Vec<String>,
    /// What the workflow needs on GitHub.
    secrets: BTreeSet<String>,
    settings: Vec<String>,
    /// What a new config was fitted to; empty if the config was kept.
    release_tools: Vec<&'static str>,
    warnings: Vec<String>,
}

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let repo = Repo::discover()?;
    let root = repo.root();
    let config_path = config_path(root, context)?;

    let existing =
        exists(&config_path).then(|| Runbook::read(&repo, Some(&config_path), &context.secrets));
    let existing = existing.transpose()?;
    let file = existing
        .as_ref()
        .map_or(WORKFLOW_PATH, |it| it.config.workflow.path())
        .to_owned();
    let workflow_path = root.join(&file);
    let workflow = read_text(&workflow_path);
    let action = match ActionReference::choose(args.action, existing.as_ref(), workflow.as_deref())
    {
        _ if args.no_workflow => None,
        Err(_) if workflow.is_some() => None,
        chosen => Some(chosen?),
    };

    // Both files are worked out before either is written.
    let name =
        crate::support::files::slashed(config_path.strip_prefix(root).unwrap_or(&config_path));
    let mut outcome = Outcome::default();
    let mut files = Vec::new();
    let runbook = match existing {
        Some(runbook) => {
            outcome.kept.push(name);
            runbook
        }
        None => {
            let starter = starter(&repo, action.as_ref().map(ActionReference::as_str))?;
            (outcome.release_tools, outcome.warnings) = (starter.release_tools, starter.warnings);
            let source = Source::new(name.clone(), starter.config.clone().into_bytes())?;
            files.push((name, config_path, starter.config));
            Runbook::new(source, &context.secrets)?
        }
    };
    if let Some(action) = &action {
        let Workflow { text, secrets, .. } = Workflow::new(&repo, &runbook, action, true, "")?;
        files.push((file, workflow_path, text));
        outcome.secrets = secrets;
        outcome.require(&runbook, &Jobs::new(&runbook)?);
    }
    for (name, path, content) in files {
        if exists(&path) {
            outcome.kept.push(name);
        } else {
            crate::support::files::write(&path, content.as_bytes())?;
            outcome.written.push(name);
        }
    }
    match context.format {
        Format::Json => console::json(&outcome)?,
        Format::Text => console::out(outcome.text(&runbook.source.name))?,
    }
    Ok(Exit::Done)
}

fn config_path(root: &Path, context: &Context) -> Result<PathBuf> {
    if let Some(path) = &context.config {
        return std::path::absolute(path).or_usage(|| "--config");
    }
    let [first, second] = CONFIG_PATHS.map(|path| root.join(path));
    Ok(if !exists(&first) && exists(&second) {
        second
    } else {
        first
    })
}

/// A broken link exists too.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl Outcome {
    fn require(&mut self, runbook: &Runbook, jobs: &Jobs) {
        let options = &runbook.config.workflow;
        let placements = || jobs.all.iter().map(|job| &job.placement);

        self.settings.push(match options.write_secret() {
            Some(name) => {
                format!("Let the token or App behind {name} write contents and pull requests.")
            }
            None => ALLOW_PULL_REQUESTS.to_owned(),
        });
        let environments = placements().flat_map(|job| &job.environment);
        let environments: BTreeSet<_> = environments.chain(&options.record_environment).collect();
        self.settings.extend(environments.into_iter().map(|name| {
            format!("Settings > Environments: create \"{name}\", with its reviewers and its jobs' secrets.")
        }));
    }

    fn text(&self, config: &str) -> String {
        let written = self.written.iter().map(|name| format!("Wrote {name}"));
        let kept = self
            .kept
            .iter()
            .map(|name| format!("Kept {name}, which exists already"));
        let mut lines: Vec<_> = written.chain(kept).collect();
        let is_new = !self.release_tools.is_empty();
        if is_new {
            let tools = self.release_tools.join(" and ");
            lines.push(format!(
                "Releases are made with {tools}: the gates ignore what a version bump changes."
            ));
        }
        lines.extend(self.warnings.iter().map(|warning| format!("  {warning}")));
        lines.push(console::paint(STRONG, "\nNext"));
        lines.push(if is_new {
            format!("  Describe your gates in {config}, commit, and try them with `pretag run`.")
        } else {
            "  `pretag check` says which gates still need a result.".to_owned()
        });
        if self.settings.is_empty() {
            return lines.join("\n");
        }
        lines.push(
            "  Run `pretag workflow` after each change, and push to the default branch.".into(),
        );
        lines.push(console::paint(STRONG, "\nStill needed on GitHub"));
        if self.secrets.is_empty() {
            lines.push(
                "  No secret yet. Once a gate names one, run `pretag init` again for the list."
                    .into(),
            );
        }
        lines.extend(
            self.secrets
                .iter()
                .map(|name| format!("  The secret {name}: `gh secret set {name}`")),
        );
        lines.extend(self.settings.iter().map(|setting| format!("  {setting}")));
        lines.push("  Then `pretag doctor` checks them.".into());
        lines.join("\n")
    }
}
