//! `pretag workflow`: writes the GitHub workflow from the config, or says whether it has drifted.

use std::path::Path;

use super::context::Context;
use crate::github::workflow::{ActionReference, Workflow};
use crate::lanes::Runbook;
use crate::support::error::{Exit, Result};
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
    /// The workflow's path in the repository.
    pub file: String,
    pub config_name: String,
    pub status: WorkflowStatus,
}

pub enum WorkflowStatus {
    UpToDate,
    Written,
    /// The file differs from what the config gives, and was left as it is.
    Drifted {
        diff: String,
    },
}

impl WorkflowResult {
    pub fn exit(&self) -> Exit {
        match self.status {
            WorkflowStatus::UpToDate | WorkflowStatus::Written => Exit::Done,
            WorkflowStatus::Drifted { .. } => Exit::Failed,
        }
    }
}

pub fn workflow(request: WorkflowRequest, context: &Context) -> Result<WorkflowResult> {
    let repo = Repo::discover()?;
    let runbook = Runbook::from_disk(&repo, context.config.as_deref(), &context.secrets)?;
    let file = runbook.config.workflow.path();
    let path = repo.root().join(file);
    let current = read_workflow(&path).unwrap_or_default();
    Workflow::check_owner(&repo, &runbook, &current)?;

    let names_action = request.action.is_some();
    let action = ActionReference::choose(request.action, Some(&runbook), Some(&current))?;
    let wanted = Workflow::new(&repo, &runbook, &action, names_action, &current)?;
    wanted.warnings.iter().for_each(console::warn);
    let status = if current == wanted.text {
        WorkflowStatus::UpToDate
    } else if request.check {
        let diff = similar::TextDiff::from_lines(&current, &wanted.text);
        WorkflowStatus::Drifted {
            diff: diff.unified_diff().header(file, file).to_string(),
        }
    } else {
        files::write(&path, wanted.text.as_bytes())?;
        WorkflowStatus::Written
    };
    Ok(WorkflowResult {
        file: file.to_owned(),
        config_name: runbook.source.name.clone(),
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
