//! Pushes a commit through GitHub's Git Data API. It names no author, because only then does GitHub
//! sign a bot's commit.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::branch::BotBranch;
use super::candidates::{CandidateCommit, CandidateCommits, PushStrategy};
use super::lineage::BASE_TRAILER;
use super::proposal::Proposal;
use crate::github::api::{
    ApiError, GitHub, Method, Replay, RequestBody, Route, TreeEntry, TreeObject,
};
use crate::sys::git::{GitEntry, SUBMODULE};

pub struct CommitPusher<'a> {
    pub github: &'a GitHub,
    pub branch: &'a BotBranch,
    pub proposal: &'a Proposal,
    /// The commit message, up to where the bot's own trailers go.
    pub message: &'a str,
}

#[derive(Deserialize)]
struct CreatedObject {
    sha: String,
}

impl<'a> CommitPusher<'a> {
    /// Pushes the first candidate that GitHub allows, and returns it with the branch's new tip.
    pub async fn push_best<'c>(
        &self,
        candidates: &'c CandidateCommits,
    ) -> Result<(&'c CandidateCommit, String), ApiError> {
        if let Some(replacing) = &candidates.replacing_branch {
            match self.push(replacing).await {
                Ok(tip) => return Ok((replacing, tip)),
                // Going on is safe after any error. If the branch was replaced after all, the next
                // commit is no fast-forward, and GitHub refuses it.
                Err(error) => tracing::debug!(?error, "trying another commit"),
            }
        }
        let merging = &candidates.merging_in_base;
        let error = match self.push(merging).await {
            Ok(tip) => return Ok((merging, tip)),
            Err(error) => error,
        };
        if error.may_be_about_workflows()
            && let Some(behind) = &candidates.behind_base
        {
            tracing::debug!(?error, "trying another commit");
            return Ok((behind, self.push(behind).await?));
        }
        Err(error)
    }

    /// Makes the commit, moves the branch to it, and returns its id.
    async fn push(&self, candidate: &CandidateCommit) -> Result<String, ApiError> {
        if let Some(tip) = &candidate.existing_commit {
            return Ok(tip.clone());
        }
        let message = format!(
            "{}{BASE_TRAILER}{}\n{}",
            self.message, candidate.built_on, self.branch.after_pull_trailer
        );
        let body = RequestBody::Commit {
            message: &self.github.redactor().composed(&message),
            tree: &self.create_tree(candidate).await?,
            parents: &candidate.parents,
        };
        let commit = self.create_object("git/commits", &body).await?;
        self.move_branch(&commit, candidate.strategy).await?;
        Ok(commit)
    }

    /// Moves the branch in one step, and never over a commit that this round has not read.
    async fn move_branch(&self, commit: &str, strategy: PushStrategy) -> Result<(), ApiError> {
        let name = &self.branch.name;
        match &self.branch.tip {
            Some(tip) if strategy == PushStrategy::ReplaceBranch => {
                self.github.replace_tip(name, &tip.commit, commit).await?;
            }
            Some(_) => {
                let route = Route::new(format!("git/refs/heads/{name}"));
                let body = RequestBody::MoveRef {
                    sha: commit,
                    force: false,
                };
                self.github
                    .write::<IgnoredAny>(Method::PATCH, &route, &body, Replay::Safe)
                    .await?;
            }
            None => {
                let route = Route::new("git/refs");
                let body = RequestBody::NewRef {
                    r#ref: format!("refs/heads/{name}"),
                    sha: commit,
                };
                self.github
                    .write::<IgnoredAny>(Method::POST, &route, &body, Replay::Safe)
                    .await?;
            }
        }
        Ok(())
    }

    async fn create_tree(&self, candidate: &CandidateCommit) -> Result<String, ApiError> {
        if candidate.differences.is_empty() {
            return Ok(candidate.from_tree.clone());
        }
        let mut entries = Vec::new();
        for (path, (old, new)) in &candidate.differences {
            // GitHub wants a mode and a type even for a path that is removed.
            let mode = new.as_ref().or(old.as_ref()).map_or(0, |entry| entry.mode);
            let object = match new {
                Some(entry) => self.tree_object(entry).await?,
                None => TreeObject::Sha(None),
            };
            entries.push(TreeEntry {
                path,
                mode: format!("{mode:o}"),
                r#type: if mode == SUBMODULE { "commit" } else { "blob" },
                object,
            });
        }
        let body = RequestBody::Tree {
            base_tree: &candidate.from_tree,
            tree: entries,
        };
        self.create_object("git/trees", &body).await
    }

    /// Says how a tree refers to this entry's content. New binary content is uploaded first.
    async fn tree_object(&self, entry: &GitEntry) -> Result<TreeObject<'a>, ApiError> {
        let Some(content) = self.proposal.new_blobs.get(&entry.id) else {
            return Ok(TreeObject::Sha(Some(entry.id.clone())));
        };
        // Text travels inside the tree, so that more records do not mean more requests.
        if let Ok(text) = str::from_utf8(content)
            && !text.contains('\0')
        {
            return Ok(TreeObject::Content(text));
        }
        let blob = RequestBody::Blob {
            content: BASE64_STANDARD.encode(content),
            encoding: "base64",
        };
        let id = self.create_object("git/blobs", &blob).await?;
        Ok(TreeObject::Sha(Some(id)))
    }

    /// Creates a git object, and returns its id. The request may be repeated, because an object
    /// that no ref leads to is harmless.
    async fn create_object(&self, path: &str, body: &RequestBody<'_>) -> Result<String, ApiError> {
        let route = Route::new(path);
        let created: CreatedObject = self
            .github
            .write(Method::POST, &route, body, Replay::Safe)
            .await?;
        Ok(created.sha)
    }
}
