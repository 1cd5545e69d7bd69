//! Reads what the issues about breaks rest on: the default branch, and its open bot pull request.

use super::branch::BotBranch;
use super::origin::OriginRemote;
use super::propose::BotPr;
use crate::evidence::record::Records;
use crate::fingerprint::Project;
use crate::github::api::{GitHub, Pull};
use crate::github::issues::keep_issues;
use crate::support::error::Result;
use crate::sys::git::Snapshot;

impl BotPr<'_> {
    /// Opens, updates and closes the issues. They are about the default branch whatever the base
    /// is, because a fail on another branch is work in progress.
    pub async fn keep_issues(&self) -> Result<()> {
        let github = GitHub::connect(self.checkout.root(), self.secrets)?;
        let origin = OriginRemote::new(self.checkout, &github)?;
        let Some(name) = origin.default_branch()? else {
            return Ok(());
        };
        let name = name.trim_start_matches("refs/heads/");
        let pulls = github.bot_pulls(name).await?;
        let branch = BotBranch::read(&origin, name, &pulls)?;
        let repo = origin.repo();
        let config = self.config.map(|path| repo.root().join(path));
        let project = Project::at_commit(
            repo.clone(),
            config.as_deref(),
            &branch.base_commit,
            self.secrets,
        )?;
        if !project.runbook.config.workflow.issues {
            return Ok(());
        }
        let mut records = Records::read(&project)?;
        if let Some(tip) = &branch.tip
            && pulls.iter().any(Pull::is_open)
        {
            records.add_stored(repo, &Snapshot::of_commit(repo, &tip.commit)?)?;
        }
        keep_issues(&github, &project, &records, name).await
    }
}
