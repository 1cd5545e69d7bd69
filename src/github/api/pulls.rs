//! Finds, opens and edits the bot's pull requests.

use std::cmp::Reverse;
use std::time::Duration;

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::api_error::ApiError;
use super::body::RequestBody;
use super::client::GitHub;
use super::retry::Replay;
use super::route::Route;
use super::wording::RefusalReason;
use crate::redact::Redacted;

/// The bot's branch is named by this prefix and the base branch. The prefix is not `pretag/`,
/// because git could not make such a branch in a repository that has one called `pretag`.
pub const BRANCH_PREFIX: &str = "pretag-records/";
/// How many of a base's newest bot pull requests are read. Older rejections are forgotten.
const MAX_LISTED_PULLS: usize = 20;
/// How often to try adding to a pull request that GitHub claims not to know.
const MAX_NEW_PULL_TRIES: u32 = 4;

/// A pull request, as it stood when it was read.
#[derive(Debug, Clone, Deserialize)]
pub struct Pull {
    pub number: u64,
    #[serde(rename = "html_url")]
    pub url: String,
    state: String,
    pub body: Option<String>,
    pub head: PullHead,
    #[serde(default)]
    labels: Vec<PullLabel>,
    #[serde(default)]
    pub(super) node_id: String,
    user: Option<GitHubUser>,
    requested_reviewers: Option<Vec<GitHubUser>>,
    requested_teams: Option<Vec<GitHubTeam>>,
    auto_merge: Option<IgnoredAny>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct PullHead {
    /// The tip of the branch. For a closed pull request, it is the tip at the time of closing.
    pub sha: String,
}

#[derive(Debug, Clone, Deserialize)]
struct PullLabel {
    name: String,
}

#[derive(Debug, Clone, Deserialize)]
struct GitHubUser {
    login: String,
}

#[derive(Debug, Clone, Deserialize)]
struct GitHubTeam {
    slug: String,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn has_label(&self, name: &str) -> bool {
        self.labels
            .iter()
            .any(|label| label.name.eq_ignore_ascii_case(name))
    }

    pub fn is_opened_by(&self, login: &str) -> bool {
        self.user
            .as_ref()
            .is_some_and(|user| user.login.eq_ignore_ascii_case(login))
    }

    /// Whether this login or `ORG/TEAM` has been asked for a review, and has not given it yet.
    pub fn awaits_review_by(&self, reviewer: &str) -> bool {
        if let Some((_, slug)) = reviewer.split_once('/') {
            let teams = self.requested_teams.as_deref().unwrap_or_default();
            teams
                .iter()
                .any(|team| team.slug.eq_ignore_ascii_case(slug))
        } else {
            let users = self.requested_reviewers.as_deref().unwrap_or_default();
            users
                .iter()
                .any(|user| user.login.eq_ignore_ascii_case(reviewer))
        }
    }

    pub fn has_auto_merge(&self) -> bool {
        self.auto_merge.is_some()
    }
}

impl GitHub {
    /// The bot's pull requests into `base`, whether open or closed, newest first.
    pub async fn bot_pulls(&self, base: &str) -> Result<Vec<Pull>, ApiError> {
        let head = format!("{}:{BRANCH_PREFIX}{base}", self.repository.owner);
        let route = Route::new("pulls")
            .query("state", "all")
            .query("head", head)
            .query("base", base)
            .query("per_page", MAX_LISTED_PULLS);
        let mut pulls: Vec<Pull> = self.get(&route).await?;
        pulls.sort_by_key(|pull| Reverse(pull.number));
        Ok(pulls)
    }

    /// Finds the bot's open pull request into `base`.
    pub async fn find_open_bot_pull(&self, base: &str) -> Result<Option<Pull>, ApiError> {
        Ok(self.bot_pulls(base).await?.into_iter().find(Pull::is_open))
    }

    /// Finds the open bot PR that gets the records of a run on this branch or tag. The records of
    /// a run on a tag are proposed to the default branch.
    pub async fn pull_for_run_on(&self, name: &str) -> Result<Option<Pull>, ApiError> {
        if let Some(pull) = self.find_open_bot_pull(name).await? {
            return Ok(Some(pull));
        }
        if !self.has_tag(name).await? {
            return Ok(None);
        }
        let repository: Value = self.get(&Route::repository()).await?;
        let default_branch = repository["default_branch"].as_str().unwrap_or(name);
        self.find_open_bot_pull(default_branch).await
    }

    pub async fn create_pull(
        &self,
        base: &str,
        title: &Redacted<String>,
        body: &Redacted<String>,
        draft: bool,
    ) -> Result<Pull, ApiError> {
        let route = Route::new("pulls");
        let pull = RequestBody::NewPull {
            head: &format!("{BRANCH_PREFIX}{base}"),
            base,
            title,
            body,
            draft,
        };
        self.write(Method::POST, &route, &pull, Replay::Never).await
    }

    /// Replaces the description, and returns the pull request as it stands afterwards.
    pub async fn set_description(
        &self,
        pull: &Pull,
        description: &Redacted<String>,
    ) -> Result<Pull, ApiError> {
        let route = Route::new(format!("pulls/{}", pull.number));
        let body = RequestBody::PullText { body: description };
        self.write(Method::PATCH, &route, &body, Replay::Safe).await
    }

    pub async fn add_labels(&self, pull: &Pull, names: &[String]) -> Result<(), ApiError> {
        let route = Route::new(format!("issues/{}/labels", pull.number));
        let redactor = self.redactor();
        let labels: Vec<_> = names.iter().map(|name| redactor.composed(name)).collect();
        let body = RequestBody::Labels { labels: &labels };
        self.add_to_pull(&route, &body).await
    }

    /// Asks for reviews. Each name is a login or `ORG/TEAM`.
    pub async fn request_reviews(&self, pull: &Pull, names: &[String]) -> Result<(), ApiError> {
        let route = Route::new(format!("pulls/{}/requested_reviewers", pull.number));
        let redactor = self.redactor();
        let mut reviewers = Vec::new();
        let mut team_reviewers = Vec::new();
        for name in names {
            match name.split_once('/') {
                Some((_, team)) => team_reviewers.push(redactor.composed(team)),
                None => reviewers.push(redactor.composed(name)),
            }
        }
        let body = RequestBody::Reviewers {
            reviewers,
            team_reviewers,
        };
        self.add_to_pull(&route, &body).await
    }

    pub async fn is_reviewed(&self, pull: &Pull) -> Result<bool, ApiError> {
        let route = Route::new(format!("pulls/{}/reviews", pull.number)).query("per_page", 1);
        let reviews: Vec<IgnoredAny> = self.get(&route).await?;
        Ok(!reviews.is_empty())
    }

    /// Posts to a pull request, and allows for the moment in which parts of GitHub do not know of
    /// a new one.
    async fn add_to_pull(&self, route: &Route, body: &RequestBody<'_>) -> Result<(), ApiError> {
        let mut tries = 1;
        loop {
            match self.write(Method::POST, route, body, Replay::Safe).await {
                Ok(IgnoredAny) => return Ok(()),
                Err(error) if tries < MAX_NEW_PULL_TRIES && is_pull_unknown(&error) => {
                    tokio::time::sleep(Duration::from_millis(250) * tries.pow(2)).await;
                    tries += 1;
                }
                Err(error) => return Err(error),
            }
        }
    }
}

fn is_pull_unknown(error: &ApiError) -> bool {
    error.status() == Some(404) || error.has_reason(RefusalReason::PullNotKnownYet)
}
