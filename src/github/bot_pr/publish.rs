//! Brings a proposal to GitHub: pushes its commit, then opens or updates the pull request.

use super::branch::BotBranch;
use super::candidates::{CandidateCommit, CandidateCommits};
use super::commit_message;
use super::description::describe;
use super::extras::PullExtras;
use super::new_fails::proposed_regressions;
use super::origin::OriginRemote;
use super::proposal::Proposal;
use super::push::CommitPusher;
use crate::github::api::{ApiError, GitHub, Pull};
use crate::support::error::{Error, Result};
use crate::verdict::Verdict;

/// One attempt to publish a proposal.
pub struct PullPublisher<'a> {
    pub github: &'a GitHub,
    pub origin: &'a OriginRemote<'a>,
    pub branch: &'a BotBranch,
    pub proposal: &'a Proposal,
    /// What `check` will say once the proposal is merged.
    pub verdict: &'a Result<Verdict>,
}

/// The state in which publishing has left the pull request.
pub struct PublishedPull {
    /// `None` if no pull request was open, and none was needed.
    pub pull: Option<Pull>,
    pub warnings: Vec<String>,
}

impl PublishedPull {
    pub fn unchanged(pull: Option<Pull>) -> Self {
        Self {
            pull,
            warnings: Vec::new(),
        }
    }
}

pub enum PublishError {
    /// Someone else changed the branch or its pull request meanwhile.
    Overtaken,
    /// A request failed, which may or may not be due to a race.
    Api(ApiError),
    /// Another attempt would fail in the same way.
    Other(Error),
}

impl From<ApiError> for PublishError {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

impl From<Error> for PublishError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl PullPublisher<'_> {
    pub async fn publish(&self, open_pull: Option<Pull>) -> Result<PublishedPull, PublishError> {
        let branch = self.branch;
        // Even with nothing to propose, an open pull request must not offer what the base dropped.
        let offers_dropped_files = open_pull.is_some() && branch.may_hold_dropped_files();
        if self.proposal.differences.is_empty() && !offers_dropped_files {
            return Ok(PublishedPull::unchanged(open_pull));
        }
        branch.require_usable_name()?;

        let candidates = CandidateCommits::new(branch, self.proposal)?;
        let pusher = CommitPusher {
            github: self.github,
            branch,
            proposal: self.proposal,
            message: &commit_message::for_proposal(self.proposal, &branch.base_name),
        };
        let (pushed, new_tip) = pusher.push_best(&candidates).await?;
        let has_news = open_pull.is_none() || pushed.existing_commit.is_none();
        let pull = self.open_or_update(open_pull, pushed).await?;
        // If the branch has moved on, this description may have replaced a newer one.
        if !pull.is_open() || self.origin.branch_tip(&branch.name)? != Some(new_tip) {
            return Err(PublishError::Overtaken);
        }

        let extras = PullExtras {
            github: self.github,
            pull: &pull,
            options: &self.proposal.project.runbook.config.record,
            has_news,
            needs_squash: pushed.keeps_dropped_commits(branch),
        };
        let mut warnings = pushed.cautions(branch);
        warnings.extend(extras.apply().await);
        Ok(PublishedPull {
            pull: Some(pull),
            warnings,
        })
    }

    async fn open_or_update(
        &self,
        open_pull: Option<Pull>,
        pushed: &CandidateCommit,
    ) -> Result<Pull, ApiError> {
        let redactor = self.github.redactor();
        let regressions = proposed_regressions(self.proposal, self.origin);
        let description = describe(
            self.proposal,
            self.branch,
            self.verdict,
            &regressions,
            pushed,
        );
        let description = redactor.composed(&description);
        let Some(pull) = open_pull else {
            let title = redactor.composed(&self.title());
            let draft = self.proposal.project.runbook.config.record.draft;
            let base_name = &self.branch.base_name;
            return self
                .github
                .create_pull(base_name, &title, &description, draft)
                .await;
        };
        // After a push the description is sent even if it is the same, because the reply says
        // whether the pull request was still open for the new commit.
        if pushed.existing_commit.is_some() && pull.body.as_ref() == Some(&*description) {
            return Ok(pull);
        }
        self.github.set_description(&pull, &description).await
    }

    fn title(&self) -> String {
        let project = &self.proposal.project;
        // Unreadable `[vars]` have been reported with the targets, and must not stop the recording.
        project
            .vars()
            .and_then(|vars| {
                project
                    .runbook
                    .pull_request_title(&vars, &self.branch.base_name)
            })
            .unwrap_or_else(|_| "Record release gate results".to_owned())
    }
}
