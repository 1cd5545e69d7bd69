//! The bot's pull requests.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{ApiError, Body, GitHub, Method, Replay, Route};
use crate::redact::Redacted;

/// Followed by the base branch. Not `pretag/`, which a branch named `pretag` would rule out.
pub const BRANCH_PREFIX: &str = "pretag-records/";
/// How many of a base's pull requests are remembered.
const REMEMBERED: usize = 20;
const NEW_PULL_TRIES: u32 = 4;

#[derive(Debug, Clone, Deserialize)]
pub struct Pull {
    pub number: u64,
    #[serde(rename = "html_url")]
    pub url: String,
    state: String,
    pub body: Option<String>,
    pub head: Head,
    #[serde(default)]
    labels: Vec<Label>,
    #[serde(default)]
    pub(super) node_id: String,
    user: Option<User>,
    requested_reviewers: Option<Vec<User>>,
    requested_teams: Option<Vec<Team>>,
    auto_merge: Option<IgnoredAny>,
}

#[derive(Debug, Clone, Deserialize)]
struct User {
    login: String,
}

#[derive(Debug, Clone, Deserialize)]
struct Team {
    slug: String,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Head {
    /// For a closed pull request, where its branch stood then.
    pub sha: String,
}

#[derive(Debug, Clone, Deserialize)]
struct Label {
    name: String,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn has_label(&self, name: &str) -> bool {
        self.labels
            .iter()
            .any(|it| it.name.eq_ignore_ascii_case(name))
    }

    pub fn is_by(&self, login: &str) -> bool {
        self.user
            .iter()
            .any(|it| it.login.eq_ignore_ascii_case(login))
    }

    /// Whether a review by this login or `ORG/TEAM` has been asked for, and not given.
    pub fn awaits(&self, reviewer: &str) -> bool {
        match reviewer.split_once('/') {
            Some((_, team)) => self
                .requested_teams
                .iter()
                .flatten()
                .any(|it| it.slug.eq_ignore_ascii_case(team)),
            None => self
                .requested_reviewers
                .iter()
                .flatten()
                .any(|it| it.login.eq_ignore_ascii_case(reviewer)),
        }
    }

    pub fn merges_by_itself(&self) -> bool {
        self.auto_merge.is_some()
    }
}

impl GitHub {
    pub async fn open_bot_pull(&self, base: &str) -> Result<Option<Pull>, ApiError> {
        Ok(self.bot_pulls(base).await?.into_iter().find(Pull::is_open))
    }

    /// Open or not, newest first.
    pub async fn bot_pulls(&self, base: &str) -> Result<Vec<Pull>, ApiError> {
        let route = Route::new("pulls")
            .query("state", "all")
            .query(
                "head",
                format!("{}:{BRANCH_PREFIX}{base}", self.repository.owner),
            )
            .query("base", base)
            .query("per_page", REMEMBERED);
        let mut pulls: Vec<Pull> = self.get(&route).await?;
        pulls.sort_by_key(|pull| std::cmp::Reverse(pull.number));
        Ok(pulls)
    }

    pub async fn create_pull(
        &self,
        base: &str,
        title: &Redacted<String>,
        body: &Redacted<String>,
        draft: bool,
    ) -> Result<Pull, ApiError> {
        let head = format!("{BRANCH_PREFIX}{base}");
        let pull = Body::NewPull {
            head: &head,
            base,
            title,
            body,
            draft,
        };
        self.write(Method::POST, &Route::new("pulls"), &pull, Replay::Never)
            .await
    }

    pub async fn describe_pull(
        &self,
        pull: &Pull,
        body: &Redacted<String>,
    ) -> Result<Pull, ApiError> {
        let route = Route::new(format!("pulls/{}", pull.number));
        self.write(
            Method::PATCH,
            &route,
            &Body::PullText { body },
            Replay::Safe,
        )
        .await
    }

    pub async fn label_pull(&self, pull: &Pull, labels: &[String]) -> Result<(), ApiError> {
        let route = Route::new(format!("issues/{}/labels", pull.number));
        let redactor = self.redactor();
        let labels = &labels
            .iter()
            .map(|label| redactor.composed(label))
            .collect::<Vec<_>>();
        self.add_to_pull(&route, &Body::Labels { labels }).await
    }

    /// Each name is a login or `ORG/TEAM`.
    pub async fn request_reviews(&self, pull: &Pull, names: &[String]) -> Result<(), ApiError> {
        let route = Route::new(format!("pulls/{}/requested_reviewers", pull.number));
        let mut reviewers = Vec::new();
        let mut team_reviewers = Vec::new();
        let redactor = self.redactor();
        for name in names {
            match name.split_once('/') {
                Some((_, team)) => team_reviewers.push(redactor.composed(team)),
                None => reviewers.push(redactor.composed(name)),
            }
        }
        self.add_to_pull(
            &route,
            &Body::Reviewers {
                reviewers,
                team_reviewers,
            },
        )
        .await
    }

    pub async fn is_reviewed(&self, pull: &Pull) -> Result<bool, ApiError> {
        let route = Route::new(format!("pulls/{}/reviews", pull.number)).query("per_page", 1);
        Ok(!self.get::<Vec<IgnoredAny>>(&route).await?.is_empty())
    }

    async fn add_to_pull(&self, route: &Route, body: &Body<'_>) -> Result<(), ApiError> {
        let mut tries = 0;
        loop {
            tries += 1;
            match self
                .write::<IgnoredAny>(Method::POST, route, body, Replay::Safe)
                .await
            {
                // For a moment, parts of GitHub do not know of a new pull request.
                Err(error)
                    if tries < NEW_PULL_TRIES
                        && (error.status() == Some(404) || error.says("could not resolve")) =>
                {
                    tokio::time::sleep(Duration::from_millis(250) * tries.pow(2)).await;
                }
                done => return done.map(drop),
            }
        }
    }
}
