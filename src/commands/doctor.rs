//! `pretag doctor`: gathers the facts about the repository on GitHub, and has them judged.

use chrono::{DateTime, Utc};

use super::context::Context;
use super::workflow::{read_workflow, workflow_text};
use crate::evidence::trust::{SigstoreRoots, TrustAnchors};
use crate::github::api::{GitHub, UnreadableSetting};
use crate::github::bot_pr::{OriginRemote, branch_in_the_way};
use crate::github::doctor::{DoctorFacts, DoctorFinding, DoctorStatus, WorkflowFileState};
use crate::github::workflow;
use crate::lanes::Runbook;
use crate::support::error::{Error, Exit, Result};
use crate::sys::git::{Repo, Snapshot};

pub struct DoctorResult {
    /// The repository's name, as `OWNER/NAME`.
    pub repository: String,
    pub findings: Vec<DoctorFinding>,
}

impl DoctorResult {
    pub fn worst_status(&self) -> Option<DoctorStatus> {
        self.findings.iter().map(|finding| finding.status).max()
    }

    pub fn exit(&self) -> Exit {
        match self.worst_status() {
            Some(DoctorStatus::Ok) => Exit::Done,
            Some(DoctorStatus::Problem) => Exit::Failed,
            Some(DoctorStatus::Unknown) | None => Exit::Incomplete,
        }
    }
}

pub async fn doctor(context: &Context) -> Result<DoctorResult> {
    let repo = Repo::discover()?;
    let runbook = Runbook::from_disk(&repo, context.config.as_deref(), &context.secrets)?;
    let options = &runbook.config.workflow;
    let in_checkout = read_workflow(&repo.root().join(options.path()));
    let existing = in_checkout.as_deref().unwrap_or_default();
    let requirements = workflow::requirements(&repo, &runbook, existing)?;

    let github = GitHub::connect(repo.root(), &context.secrets)?;
    let origin = OriginRemote::new(&repo, &github)?;
    let settings = github
        .settings(options.file_name(), &requirements.environments)
        .await?;
    let branch = &settings.default_branch;
    let on_default_branch = fetch_workflow(&origin, branch, &requirements.path)
        .and_then(|text| workflow_state(&repo, &runbook, text.as_deref()));
    let repository = github.repository.to_string();
    let action_source = match requirements.action.repository_and_version() {
        Some((name, version)) if !name.eq_ignore_ascii_case(&repository) => {
            Some(github.action_source(&name, version).await)
        }
        _ => None,
    };
    let facts = DoctorFacts {
        repository: &repository,
        action_source,
        newest_private_authority: newest_private_authority(&runbook, context)?,
        now: Utc::now(),
        config: &runbook.config,
        requirements: &requirements,
        settings: &settings,
        in_checkout: workflow_state(&repo, &runbook, in_checkout.as_deref())?,
        on_default_branch: on_default_branch.map_err(unreadable),
        branch_in_the_way: branch_in_the_way(&origin, branch).map_err(unreadable),
    };
    let findings = facts.findings();
    Ok(DoctorResult {
        repository,
        findings,
    })
}

fn newest_private_authority(runbook: &Runbook, context: &Context) -> Result<Option<DateTime<Utc>>> {
    if runbook.config.trust.workflow.is_none() {
        return Ok(None);
    }
    let anchors = TrustAnchors::read(&context.project()?)?;
    Ok(SigstoreRoots::new(anchors.root.as_deref())?.newest_private_authority())
}

fn workflow_state(repo: &Repo, runbook: &Runbook, text: Option<&str>) -> Result<WorkflowFileState> {
    let Some(text) = text else {
        return Ok(WorkflowFileState::Absent);
    };
    if workflow::requirements(repo, runbook, text)?.is_current {
        Ok(WorkflowFileState::Current)
    } else {
        Ok(WorkflowFileState::Drifted)
    }
}

/// Makes a failed git call an unknown fact, so that the other checks are still reported.
fn unreadable(error: Error) -> UnreadableSetting {
    UnreadableSetting {
        cause: error.message().to_owned(),
        is_forbidden: true,
    }
}

/// The text of the workflow on a branch at GitHub, if both exist.
fn fetch_workflow(origin: &OriginRemote, branch: &str, path: &str) -> Result<Option<String>> {
    let reference = format!("refs/heads/{branch}");
    if !origin.refs(&[&reference])?.contains_key(&reference) {
        return Ok(None);
    }
    origin.fetch(&[&reference], 1)?;
    let snapshot = Snapshot::of_commit(origin.repo(), &reference)?;
    let Some(file) = snapshot.get(path).filter(|entry| entry.is_file()) else {
        return Ok(None);
    };
    let content = snapshot.read_all(&[file])?.pop();
    Ok(content.map(|bytes| workflow_text(&bytes)))
}
