//! `pretag workflow`: writes the GitHub workflow from the config, or says whether it has drifted.

use std::path::Path;

use super::context::Context;
use crate::github::workflow::{ActionReference, Workflow};
use crate::lanes::Runbook;
use crate::support::error::{Error, ErrorContext, Exit, Result};
use crate::support::text::decode;
use crate::support::{console, files};
use crate::sys::git::Repo;

pub struct WorkflowRequest {
    /// Whether only to compare, and write nothing.
    pub check: bool,
    /// Where the workflow finds pretag's action, if the user says so.
    pub action: Option<ActionReference>,
}

pub struct WorkflowResult {
    pub config_name: String,
    /// The main workflow, and then the one that posts the verdict if that is wanted or was there.
    pub files: Vec<WorkflowFile>,
}

pub struct WorkflowFile {
    /// The path in the repository.
    pub path: String,
    pub status: WorkflowStatus,
}

#[derive(PartialEq, Eq)]
pub enum WorkflowStatus {
    UpToDate,
    Written,
    Removed,
    /// The file differs from what the config gives, and was left as it is.
    Drifted {
        diff: String,
    },
}

impl WorkflowResult {
    pub fn exit(&self) -> Exit {
        let mut statuses = self.files.iter().map(|file| &file.status);
        if statuses.any(|status| matches!(status, WorkflowStatus::Drifted { .. })) {
            Exit::Failed
        } else {
            Exit::Done
        }
    }
}

pub fn workflow(request: WorkflowRequest, context: &Context) -> Result<WorkflowResult> {
    let repo = Repo::discover()?;
    let runbook = Runbook::from_disk(&repo, context.config.as_deref(), &context.secrets)?;
    let options = &runbook.config.workflow;
    let current = read_workflow(&repo.root().join(options.path())).unwrap_or_default();
    Workflow::check_owner(&repo, &runbook, &current)?;

    let names_action = request.action.is_some();
    let action = ActionReference::choose(request.action, Some(&runbook), Some(&current))?;
    let wanted = Workflow::new(&repo, &runbook, &action, names_action, &current)?;
    let status_path = options.status_path();
    let current_status = read_workflow(&repo.root().join(&status_path)).unwrap_or_default();
    let has_own_status = Workflow::is_status_workflow(&current_status);
    if wanted.status_text.is_some() && !has_own_status && !current_status.trim().is_empty() {
        let error = Error::usage("`status` under [workflow] needs this name for a file of its own");
        return Err(error
            .at(status_path)
            .remedy("delete this file, or rename it"));
    }

    wanted.warnings.iter().for_each(console::warn);
    let mut files = vec![update(
        &repo,
        options.path(),
        &current,
        &wanted.text,
        request.check,
    )?];
    if wanted.status_text.is_some() || has_own_status {
        let text = wanted.status_text.unwrap_or_default();
        files.push(update(
            &repo,
            &status_path,
            &current_status,
            &text,
            request.check,
        )?);
    }
    Ok(WorkflowResult {
        config_name: runbook.source.name.clone(),
        files,
    })
}

/// Gives the file its `wanted` text, or removes it if that is empty.
fn update(
    repo: &Repo,
    name: &str,
    current: &str,
    wanted: &str,
    only_compares: bool,
) -> Result<WorkflowFile> {
    let path = repo.root().join(name);
    let status = if current == wanted {
        WorkflowStatus::UpToDate
    } else if only_compares {
        let diff = similar::TextDiff::from_lines(current, wanted);
        WorkflowStatus::Drifted {
            diff: diff.unified_diff().header(name, name).to_string(),
        }
    } else if wanted.is_empty() {
        std::fs::remove_file(&path).or_usage(|| format!("cannot remove {name}"))?;
        WorkflowStatus::Removed
    } else {
        files::write(&path, wanted.as_bytes())?;
        WorkflowStatus::Written
    };
    Ok(WorkflowFile {
        path: name.to_owned(),
        status,
    })
}

/// The text of a workflow file, or nothing if it cannot be read.
pub(super) fn read_workflow(path: &Path) -> Option<String> {
    let bytes = std::fs::read(path).ok()?;
    Some(workflow_text(&bytes))
}

/// The text with Unix line ends, so that the way an editor saved it is no drift.
pub(super) fn workflow_text(bytes: &[u8]) -> String {
    decode(bytes).replace("\r\n", "\n")
}
