//! Brings the repository's issues in line with the records.

use super::changes::{IssueChange, IssueScope, issue_changes};
use crate::evidence::record::{Records, Seal, supported_releases};
use crate::fingerprint::Project;
use crate::github::api::{GitHub, IssueState};
use crate::support::console;
use crate::support::error::{Error, Result};
use crate::verdict::ContentHistory;

/// pretag reads only the issues with this label, which a stranger cannot give.
const LABEL: &str = "pretag";
/// GitHub punishes a burst of new issues, and nobody would read them. The rest follow next time.
const MAX_NEW_ISSUES: usize = 10;

/// `records` are those of the default `branch` and of its open bot pull request.
pub async fn keep_issues(
    github: &GitHub,
    project: &Project,
    records: &Records,
    branch: &str,
) -> Result<()> {
    let config = &project.runbook.config;
    let seals = Seal::read(project)?;
    // A release that no schedule tests again would keep its issue open long after a fix.
    let mut releases = Vec::new();
    if config
        .workflow
        .schedule
        .iter()
        .any(|schedule| schedule.supported)
    {
        releases = supported_releases(&seals, config);
    }
    let histories = ContentHistory::all(project, records, &releases)?;
    let issues = github.issues_with_label(LABEL).await?;
    let scope = IssueScope {
        config_name: &project.runbook.source.name,
        branch,
    };
    let (edits, new): (Vec<_>, Vec<_>) = issue_changes(&histories, &issues, &scope)
        .into_iter()
        .partition(|change| change.issue.is_some());
    if new.len() > MAX_NEW_ISSUES {
        let waiting = new.len() - MAX_NEW_ISSUES;
        console::warn(format!(
            "{waiting} more breaks get their issues in later runs"
        ));
    }
    for change in edits.iter().chain(new.iter().take(MAX_NEW_ISSUES)) {
        send(github, change).await?;
    }
    Ok(())
}

async fn send(github: &GitHub, change: &IssueChange<'_>) -> Result<()> {
    let IssueChange {
        title, body, state, ..
    } = change;
    if let Some(issue) = change.issue {
        github.edit_issue(issue, title, body, *state).await?;
        let verb = match state {
            IssueState::Open => "Updated",
            IssueState::Closed => "Closed",
        };
        console::note(format!("{verb} {}: {title}", issue.url));
        return Ok(());
    }
    let issue = github.create_issue(title, body, LABEL).await?;
    console::note(format!("Opened {}: {title}", issue.url));
    if issue.labels.is_empty() {
        let message = format!("GitHub dropped the label `{LABEL}`, by which pretag finds it again");
        return Err(Error::internal(message)
            .at(&issue.url)
            .remedy("add the label by hand, and use a token that has push access"));
    }
    Ok(())
}
