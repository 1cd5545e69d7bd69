//! Reads a repository's settings, as far as the token may see them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{ApiError, GitHub, Route};

/// Or why it could not be read.
pub type Seen<T> = Result<T, Hidden>;

#[derive(Debug, Clone)]
pub struct Hidden {
    pub cause: String,
    /// Whether a token with more rights would see it.
    pub is_forbidden: bool,
}

impl From<ApiError> for Hidden {
    fn from(error: ApiError) -> Self {
        Self {
            cause: error.cause(),
            is_forbidden: matches!(error.status(), Some(403 | 404)),
        }
    }
}

pub struct Settings {
    pub default_branch: String,
    /// GitHub leaves it out for a token that cannot push.
    pub allows_auto_merge: Option<bool>,
    pub actions: Seen<ActionsPolicy>,
    pub actions_open_pulls: Seen<bool>,
    /// Such as `active` or `disabled_inactivity`.
    pub workflow_state: Seen<String>,
    pub environments: Seen<Vec<String>>,
    /// Names only: GitHub never gives a value.
    pub repository_secrets: Seen<Vec<String>>,
    pub organisation_secrets: Seen<Vec<String>>,
    pub environment_secrets: BTreeMap<String, Seen<Vec<String>>>,
}

#[derive(Deserialize)]
pub struct ActionsPolicy {
    pub enabled: bool,
    pub allowed_actions: Option<String>,
}

#[derive(Deserialize)]
struct Repository {
    default_branch: String,
    allow_auto_merge: Option<bool>,
    owner: Option<Owner>,
}

#[derive(Deserialize)]
struct Owner {
    r#type: Option<String>,
}

#[derive(Deserialize)]
struct TokenPolicy {
    can_approve_pull_request_reviews: bool,
}

#[derive(Deserialize)]
struct Workflow {
    state: String,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl GitHub {
    /// Fails only if the repository itself cannot be read.
    pub async fn settings(
        &self,
        workflow_file: &str,
        environments: &BTreeSet<String>,
    ) -> Result<Settings, ApiError> {
        let repository: Repository = self.get(&Route::new("")).await?;
        let owner = repository.owner.and_then(|owner| owner.r#type);
        let mut environment_secrets = BTreeMap::new();
        for name in environments {
            let route = Route::new("environments").name(name).name("secrets");
            environment_secrets.insert(name.clone(), self.names(route).await);
        }
        let token: Seen<TokenPolicy> = self.see("actions/permissions/workflow").await;
        let workflow: Seen<Workflow> = self
            .see(&format!("actions/workflows/{workflow_file}"))
            .await;
        Ok(Settings {
            default_branch: repository.default_branch,
            allows_auto_merge: repository.allow_auto_merge,
            actions: self.see("actions/permissions").await,
            actions_open_pulls: token.map(|it| it.can_approve_pull_request_reviews),
            workflow_state: workflow.map(|it| it.state),
            environments: if environments.is_empty() {
                Ok(Vec::new())
            } else {
                self.names(Route::new("environments")).await
            },
            repository_secrets: self.names(Route::new("actions/secrets")).await,
            organisation_secrets: match owner.as_deref() {
                Some("User") => Ok(Vec::new()),
                _ => self.names(Route::new("actions/organization-secrets")).await,
            },
            environment_secrets,
        })
    }

    async fn see<T: DeserializeOwned>(&self, path: &str) -> Seen<T> {
        Ok(self.get(&Route::new(path)).await?)
    }

    async fn names(&self, route: Route) -> Seen<Vec<String>> {
        let listed: Vec<Named> = self.list(&route).await?;
        Ok(listed.into_iter().map(|it| it.name).collect())
    }
}
