//! Lists what a config's workflow requires of the repository on GitHub.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::pins::unpinned_actions;
use super::reference::ActionReference;
use super::render::Workflow;
use super::yaml;
use crate::lanes::Runbook;
use crate::support::error::Result;
use crate::sys::git::Repo;

static JOB_START: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^  [\w-]+:$"));
static JOB_ENVIRONMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^    environment: (.+)$"));
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)\$\{\{.*?\}\}"));
/// Finds `secrets.NAME` or `secrets['NAME']` in an expression, with any `||` after it. It also
/// matches string literals, so that their content is passed over.
static SECRET_REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)'[^']*'|[^\w.-]secrets\s*(?:\.\s*(?<dotted>\w+)|\[\s*'+(?<indexed>\w+))(?<fallback>\s*\|\|)?",
    )
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// The file, secrets and environments that a repository must have for its workflow.
pub struct WorkflowRequirements {
    /// The path of the workflow file.
    pub path: String,
    /// Whether the existing file fits the config, as `workflow --check` judges it.
    pub is_current: bool,
    pub secrets: BTreeSet<RequiredSecret>,
    pub environments: BTreeSet<String>,
    /// Where the workflow finds pretag's action.
    pub action: ActionReference,
    /// The actions that it names by a tag or a branch, and not by a commit.
    pub unpinned_actions: BTreeSet<String>,
}

/// A secret that a job of the workflow reads.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequiredSecret {
    pub name: String,
    /// The environment of the job.
    pub environment: Option<String>,
    /// Whether the job can take a variable of that name from its setup instead.
    pub has_fallback: bool,
}

/// Works out the requirements. `existing` is the text of the workflow file, or empty without one.
pub fn requirements(
    repo: &Repo,
    runbook: &Runbook,
    existing: &str,
) -> Result<WorkflowRequirements> {
    // No requirement depends on where pretag's action is, so any reference will do.
    let action = ActionReference::choose(None, Some(runbook), Some(existing))
        .unwrap_or_else(|_| ActionReference::repository_root());
    let action_is_given = false;
    let workflow = Workflow::new(repo, runbook, &action, action_is_given, existing)?;
    Ok(WorkflowRequirements::of(
        &workflow, runbook, action, existing,
    ))
}

impl RequiredSecret {
    /// The command that stores the secret where only its job can read it.
    pub fn set_command(&self) -> String {
        match &self.environment {
            Some(name) => format!(
                "gh secret set {} --env {}",
                self.name,
                shell_words::quote(name)
            ),
            None => format!("gh secret set {}", self.name),
        }
    }
}

impl WorkflowRequirements {
    /// Reads the generated text, so that no config key which adds a secret can be forgotten.
    pub fn of(
        workflow: &Workflow,
        runbook: &Runbook,
        action: ActionReference,
        existing: &str,
    ) -> Self {
        let mut requirements = Self {
            path: runbook.config.workflow.path().to_owned(),
            is_current: workflow.text == existing,
            secrets: BTreeSet::new(),
            environments: BTreeSet::new(),
            action,
            unpinned_actions: unpinned_actions(&workflow.text),
        };
        for job_text in JOB_START.split(&workflow.text) {
            requirements.add_job(job_text);
        }
        requirements
    }

    fn add_job(&mut self, job_text: &str) {
        let environment = JOB_ENVIRONMENT
            .captures(job_text)
            .map(|line| yaml::unquote(&line[1]));
        for expression in EXPRESSION.find_iter(job_text) {
            for reference in SECRET_REFERENCE.captures_iter(expression.as_str()) {
                if let Some(name) = reference.name("dotted").or(reference.name("indexed"))
                    && !name.as_str().eq_ignore_ascii_case("GITHUB_TOKEN")
                {
                    self.secrets.insert(RequiredSecret {
                        name: name.as_str().to_owned(),
                        environment: environment.clone(),
                        has_fallback: reference.name("fallback").is_some(),
                    });
                }
            }
        }
        if let Some(environment) = environment {
            self.environments.insert(environment);
        }
    }
}
