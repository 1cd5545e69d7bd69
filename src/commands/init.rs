//! `pretag init`: writes a starter config and the workflow, and overwrites nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::context::Context;
use super::workflow::read_workflow;
use crate::config::{CONFIG_PATHS, ConfigSource, WORKFLOW_PATH};
use crate::github::workflow::{
    ActionReference, RequiredSecret, Workflow, WorkflowJobs, WorkflowRequirements,
};
use crate::init::{IgnoredBump, LinesByFile, starter};
use crate::lanes::Runbook;
use crate::support::error::{ErrorContext, Result};
use crate::support::{cut, files};
use crate::sys::git::Repo;

/// The most files or lines to name in a sentence. The JSON has them all.
const MOST_PLACES: usize = 10;
const ALLOW_PULL_REQUESTS: &str = "Settings > Actions > General: turn on \
    \"Allow GitHub Actions to create and approve pull requests\".";

pub struct InitRequest {
    /// Where the workflow finds pretag's action, if the user says so.
    pub action: Option<ActionReference>,
    pub no_workflow: bool,
}

/// What `init` did, and what is left to set up. The fields are those of the command's JSON.
#[derive(Default, Serialize)]
pub struct InitResult {
    #[serde(skip)]
    pub config_name: String,
    pub written: Vec<String>,
    /// The files that existed already.
    pub kept: Vec<String>,
    /// The secrets that the workflow needs on GitHub.
    pub secrets: BTreeSet<String>,
    /// The commands that store them, each where only its job can read it.
    pub secret_commands: Vec<String>,
    /// What would keep the secrets from other branches.
    pub suggestions: Vec<String>,
    /// The settings that the workflow needs on GitHub, each as an instruction.
    pub settings: Vec<String>,
    /// The release tools that a new config was fitted to. It is empty if the config was kept.
    pub release_tools: Vec<&'static str>,
    /// What a new config ignores of a version bump.
    pub ignored: Option<IgnoredBump>,
    pub warnings: Vec<String>,
}

struct NewFile {
    name: String,
    path: PathBuf,
    content: String,
}

pub fn init(request: InitRequest, context: &Context) -> Result<InitResult> {
    let repo = Repo::discover()?;
    let root = repo.root();
    let config_path = config_path(root, context)?;
    let existing = if exists(&config_path) {
        Some(Runbook::from_disk(
            &repo,
            Some(&config_path),
            &context.secrets,
        )?)
    } else {
        None
    };
    let workflow_path = root.join(match &existing {
        Some(runbook) => runbook.config.workflow.path(),
        None => WORKFLOW_PATH,
    });
    let action = choose_action(request, existing.as_ref(), &workflow_path)?;

    // All files are worked out before any is written, so that an error leaves nothing behind.
    let config_name = files::slashed(config_path.strip_prefix(root).unwrap_or(&config_path));
    let mut result = InitResult::default();
    let mut new_files = Vec::new();
    let runbook = if let Some(runbook) = existing {
        result.kept.push(config_name);
        runbook
    } else {
        let starter = starter(&repo, action.as_ref().map(ActionReference::as_str))?;
        result.release_tools = starter.release_tools;
        result.warnings = warnings_about(&starter.ignored.not_ignored);
        result.ignored = Some(starter.ignored);
        let source = ConfigSource::new(config_name.clone(), starter.config.clone().into_bytes())?;
        new_files.push(NewFile {
            name: config_name,
            path: config_path,
            content: starter.config,
        });
        Runbook::new(source, &context.secrets)?
    };
    result.config_name.clone_from(&runbook.source.name);
    if let Some(action) = &action {
        new_files.extend(workflow_files(&repo, &runbook, action, &mut result)?);
    }

    for file in new_files {
        if exists(&file.path) {
            result.kept.push(file.name);
        } else {
            files::write(&file.path, file.content.as_bytes())?;
            result.written.push(file.name);
        }
    }
    Ok(result)
}

fn warnings_about(not_ignored: &LinesByFile) -> Vec<String> {
    if not_ignored.is_empty() {
        return Vec::new();
    }
    let places = cut::list(&name_places(not_ignored), MOST_PLACES);
    vec![format!(
        "The same number also stands in {places}, where it still counts. If a bump changes it there, add that place to `ignore`."
    )]
}

/// Such as `Cargo.lock:12,40`, for each file.
pub fn name_places(lines_by_file: &LinesByFile) -> Vec<String> {
    let mut places = Vec::new();
    for (path, lines) in lines_by_file {
        let mut numbers: Vec<_> = lines
            .iter()
            .take(MOST_PLACES)
            .map(usize::to_string)
            .collect();
        if lines.len() > MOST_PLACES {
            numbers.push("…".to_owned());
        }
        places.push(format!("{path}:{}", numbers.join(",")));
    }
    places
}

/// Generates the workflows, and notes in `result` what they need on GitHub.
fn workflow_files(
    repo: &Repo,
    runbook: &Runbook,
    action: &ActionReference,
    result: &mut InitResult,
) -> Result<Vec<NewFile>> {
    let action_is_given = true;
    let existing_text = "";
    let workflow = Workflow::new(repo, runbook, action, action_is_given, existing_text)?;
    let required = WorkflowRequirements::of(&workflow, runbook, action.clone(), existing_text);
    result.secret_commands = required
        .secrets
        .iter()
        .map(RequiredSecret::set_command)
        .collect();
    result.secret_commands.dedup();
    result.settings = required_settings(runbook, &required);
    result.suggestions = suggested_environments(runbook)?;
    result.secrets = workflow.secrets;

    let options = &runbook.config.workflow;
    let mut contents = vec![(options.path().to_owned(), workflow.text)];
    if let Some(text) = workflow.status_text {
        contents.push((options.status_path(), text));
    }
    let files = contents.into_iter().map(|(name, content)| NewFile {
        path: repo.root().join(&name),
        name,
        content,
    });
    Ok(files.collect())
}

/// The action that a new workflow uses, or nothing if no workflow is to be made.
fn choose_action(
    request: InitRequest,
    runbook: Option<&Runbook>,
    workflow_path: &Path,
) -> Result<Option<ActionReference>> {
    if request.no_workflow {
        return Ok(None);
    }
    let workflow = read_workflow(workflow_path);
    match ActionReference::choose(request.action, runbook, workflow.as_deref()) {
        Ok(action) => Ok(Some(action)),
        // An existing workflow is kept, so it does not matter that its action is unknown.
        Err(_) if workflow.is_some() => Ok(None),
        Err(error) => Err(error),
    }
}

fn config_path(root: &Path, context: &Context) -> Result<PathBuf> {
    if let Some(path) = &context.config {
        return std::path::absolute(path).or_usage(|| "--config");
    }
    let [usual, other] = CONFIG_PATHS.map(|path| root.join(path));
    if !exists(&usual) && exists(&other) {
        Ok(other)
    } else {
        Ok(usual)
    }
}

/// Unlike `Path::exists`, this counts a broken link, which must not be overwritten either.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn required_settings(runbook: &Runbook, required: &WorkflowRequirements) -> Vec<String> {
    let options = &runbook.config.workflow;
    let mut settings = vec![match options.write_secret() {
        Some(name) => {
            format!("Let the token or App behind {name} write contents and pull requests.")
        }
        None => ALLOW_PULL_REQUESTS.to_owned(),
    }];
    for name in &required.environments {
        settings.push(format!(
            "Settings > Environments: create \"{name}\", and name the branches that may use it."
        ));
    }
    settings
}

/// An environment for each job that has secrets and none yet.
fn suggested_environments(runbook: &Runbook) -> Result<Vec<String>> {
    let mut suggestions = Vec::new();
    for job in WorkflowJobs::new(runbook)?.gate_jobs {
        let gate = &job.placement.gate;
        let suggestion = format!("Give the gate {gate} `environment = \"{gate}\"`.");
        let is_exposed = job.placement.environment.is_none() && !job.placement.secrets.is_empty();
        if is_exposed && !suggestions.contains(&suggestion) {
            suggestions.push(suggestion);
        }
    }
    let options = &runbook.config.workflow;
    let record_has_secret = options.write_secret().is_some() || options.sign_key_secret.is_some();
    if record_has_secret && options.record_environment.is_none() {
        suggestions.push("Give [workflow] `record-environment = \"records\"`.".to_owned());
    }
    Ok(suggestions)
}
