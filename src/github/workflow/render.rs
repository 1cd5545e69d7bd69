//! Generates the workflow file for a config, taking account of the file that is already there.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::jobs::WorkflowJobs;
use super::pins::{self, PretagPin};
use super::reference::ActionReference;
use super::template::{self, default_config_path};
use super::warnings::warnings;
use super::{rules, yaml};
use crate::config::WORKFLOW_PATH;
use crate::lanes::Runbook;
use crate::support::error::{Error, Result};
use crate::sys::git::Repo;

/// The start of the line by which a generated workflow is recognised.
const HEADER: &str = "# Written by `pretag workflow`";

/// Finds the `config` input of a workflow's `plan` step.
static CONFIG_INPUT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"command: plan\n +config: (.+)").expect("a valid pattern"));

/// A generated workflow file.
pub struct Workflow {
    pub text: String,
    /// The second workflow, which posts the verdict, if the config asks for it.
    pub status_text: Option<String>,
    /// The name of every secret that the workflow reads.
    pub secrets: BTreeSet<String>,
    pub warnings: Vec<String>,
}

impl Workflow {
    /// Generates the workflow. `existing` is the text of the present file, whose updated action
    /// versions are kept. `action_is_given` says whether `action` comes from the command line.
    pub fn new(
        repo: &Repo,
        runbook: &Runbook,
        action: &ActionReference,
        action_is_given: bool,
        existing: &str,
    ) -> Result<Self> {
        let jobs = WorkflowJobs::new(runbook)?;
        let secrets = rules::check(runbook, &jobs)?;
        let generated = template::render(repo, runbook, &jobs, action, &secrets)?;
        let pretag_pin = PretagPin {
            action: action.name(),
            is_in_config: runbook.config.workflow.action.as_deref() == Some(action.as_str()),
            is_on_command_line: action_is_given,
        };
        let text = pins::keep_updates(&generated, existing, &pretag_pin);
        let mut status_text = None;
        if !runbook.config.workflow.status.is_empty() {
            status_text = Some(template::render_status(repo, runbook, action, &text)?);
        }
        let mut warnings = warnings(repo.root(), runbook, &jobs);
        if action.is_placeholder() {
            warnings.push(format!(
                "{} is a placeholder, so this workflow cannot start; \
                 give --action the repository that holds pretag, and one of its commits",
                action.as_str()
            ));
        }
        Ok(Self {
            text,
            status_text,
            secrets,
            warnings,
        })
    }

    /// Whether pretag wrote this text as a workflow that posts the verdict.
    pub fn is_status_workflow(text: &str) -> bool {
        text.starts_with(HEADER) && !text.contains("workflow_dispatch:")
    }

    /// Refuses to replace a file that belongs to another config, or that a person wrote.
    pub fn check_owner(repo: &Repo, runbook: &Runbook, existing: &str) -> Result<()> {
        let path = runbook.config.workflow.path();
        if !existing.contains(HEADER) {
            if existing.trim().is_empty() || path == WORKFLOW_PATH {
                return Ok(());
            }
            return Err(foreign_file(path, "pretag did not write this workflow"));
        }
        let owner = match CONFIG_INPUT.captures(existing) {
            Some(input) => Some(yaml::unquote(&input[1])),
            None => default_config_path(repo).map(str::to_owned),
        };
        if let Some(owner) = owner
            && owner != runbook.source.name
            && repo.root().join(&owner).exists()
        {
            return Err(foreign_file(
                path,
                &format!("this is the workflow of {owner}"),
            ));
        }
        Ok(())
    }
}

fn foreign_file(path: &str, cause: &str) -> Error {
    Error::usage(cause).at(path).remedy(
        "name another file under `[workflow]`, as in `file = \".github/workflows/NAME.yml\"`",
    )
}
