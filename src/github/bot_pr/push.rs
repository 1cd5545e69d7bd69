//! Commits through the Git Data API. With no author given, GitHub signs a bot's commit.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::branch::BotBranch;
use super::lineage::BASE;
use super::proposal::Proposal;
use super::ways::{CandidateCommit, PushStrategy};
use crate::github::api::{ApiError, Body, GitHub, Method, Replay, Route, TreeEntry, TreeObject};
use crate::sys::git::SUBMODULE;

#[derive(Deserialize)]
struct Created {
    sha: String,
}

/// Takes the first of `ways` that GitHub allows, and returns it with the branch's new tip.
pub async fn push<'w>(
    github: &GitHub,
    branch: &BotBranch,
    proposal: &Proposal,
    ways: &'w [CandidateCommit],
    opening: &str,
) -> Result<(&'w CandidateCommit, String), ApiError> {
    let mut rest = ways;
    loop {
        let way = &rest[0];
        let others = &rest[1..];
        let pushed = match &way.done {
            Some(tip) => Ok(tip.clone()),
            None => commit(github, branch, proposal, way, opening).await,
        };
        match pushed {
            // If the branch was replaced after all, the next way is no fast-forward, and is refused.
            Err(error)
                if !others.is_empty()
                    && (way.kind == PushStrategy::Afresh || error.may_be_about_workflows()) =>
            {
                tracing::debug!(?error, "trying another commit");
                rest = others;
            }
            pushed => return Ok((way, pushed?)),
        }
    }
}

async fn tree(
    github: &GitHub,
    proposal: &Proposal,
    way: &CandidateCommit,
) -> Result<String, ApiError> {
    if way.differences.is_empty() {
        return Ok(way.from_tree.clone());
    }
    let mut entries = Vec::new();
    for (path, (old, new)) in &way.differences {
        let mode = new.as_ref().or(old.as_ref()).map_or(0, |entry| entry.mode);
        let kind = if mode == SUBMODULE { "commit" } else { "blob" };
        let content = new
            .as_ref()
            .and_then(|entry| proposal.contents.get(&entry.id));
        // Text travels inside the tree, so that the number of requests does not grow with it.
        let object = match content.map(|bytes| (bytes, str::from_utf8(bytes))) {
            Some((_, Ok(text))) if !text.contains('\0') => TreeObject::Content(text),
            Some((bytes, _)) => {
                let blob = Body::Blob {
                    content: BASE64_STANDARD.encode(bytes),
                    encoding: "base64",
                };
                TreeObject::Sha(Some(create(github, "git/blobs", &blob).await?))
            }
            None => TreeObject::Sha(new.as_ref().map(|entry| entry.id.clone())),
        };
        entries.push(TreeEntry {
            path,
            mode: format!("{mode:o}"),
            r#type: kind,
            object,
        });
    }
    let body = Body::Tree {
        base_tree: &way.from_tree,
        tree: entries,
    };
    create(github, "git/trees", &body).await
}

/// Makes the commit, then moves the branch once, and never over a commit that was not read.
async fn commit(
    github: &GitHub,
    branch: &BotBranch,
    proposal: &Proposal,
    way: &CandidateCommit,
    opening: &str,
) -> Result<String, ApiError> {
    let message = format!("{opening}{BASE}{}\n{}", way.built_on, branch.trailer);
    let commit = Body::Commit {
        message: &github.redactor().composed(&message),
        tree: &tree(github, proposal, way).await?,
        parents: &way.parents,
    };
    let sha = create(github, "git/commits", &commit).await?;

    let name = &branch.name;
    let (method, path, body) = match &branch.tip {
        Some(tip) if way.kind == PushStrategy::Afresh => {
            github.replace_tip(name, &tip.commit, &sha).await?;
            return Ok(sha);
        }
        Some(_) => (
            Method::PATCH,
            format!("git/refs/heads/{name}"),
            Body::MoveRef {
                sha: &sha,
                force: false,
            },
        ),
        None => (
            Method::POST,
            "git/refs".to_owned(),
            Body::NewRef {
                r#ref: format!("refs/heads/{name}"),
                sha: &sha,
            },
        ),
    };
    github
        .write::<IgnoredAny>(method, &Route::new(path), &body, Replay::Safe)
        .await?;
    Ok(sha)
}

/// An object that no ref names is harmless, so making one twice is too.
async fn create(github: &GitHub, path: &str, body: &Body<'_>) -> Result<String, ApiError> {
    let created: Created = github
        .write(Method::POST, &Route::new(path), body, Replay::Safe)
        .await?;
    Ok(created.sha)
}
