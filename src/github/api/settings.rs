//! Reads a repository's settings, as far as the token may see them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::api_error::ApiError;
use super::client::GitHub;
use super::route::Route;

/// A setting's value, or the reason why it could not be read.
pub type MaybeReadable<T> = Result<T, UnreadableSetting>;

/// The reason why a setting could not be read.
#[derive(Debug, Clone)]
pub struct UnreadableSetting {
    pub cause: String,
    /// Whether a token with more permissions could read the setting.
    pub is_forbidden: bool,
}

impl From<ApiError> for UnreadableSetting {
    fn from(error: ApiError) -> Self {
        Self {
            cause: error.cause(),
            is_forbidden: error.may_be_forbidden(),
        }
    }
}

/// The settings on which the generated workflow depends. Of a secret, GitHub tells only the name.
pub struct RepositorySettings {
    /// The repository's number.
    pub id: Option<u64>,
    pub is_private: bool,
    /// The owner's plan, which matters only for a private repository.
    pub plan: OwnerPlan,
    pub default_branch: String,
    /// GitHub leaves this out for a token that cannot push.
    pub allows_auto_merge: Option<bool>,
    pub actions: MaybeReadable<ActionsPolicy>,
    pub actions_may_open_pulls: MaybeReadable<bool>,
    /// GitHub's word for the workflow's state, such as `active` or `disabled_inactivity`.
    pub workflow_state: MaybeReadable<String>,
    pub environments: MaybeReadable<Vec<String>>,
    pub repository_secrets: MaybeReadable<Vec<String>>,
    pub organisation_secrets: MaybeReadable<Vec<String>>,
    /// The secrets of each environment that was asked about.
    pub environment_secrets: BTreeMap<String, MaybeReadable<Vec<String>>>,
}

/// What the repository's owner pays GitHub for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OwnerPlan {
    /// A person's account, which is on Free or Pro.
    Personal,
    FreeOrganisation,
    Team,
    Enterprise,
    /// GitHub tells an organisation's plan only to its owners.
    Unknown,
}

/// Whether GitHub Actions is turned on, and which actions may run.
#[derive(Deserialize)]
pub struct ActionsPolicy {
    pub enabled: bool,
    pub allowed_actions: Option<String>,
    #[serde(default)]
    pub sha_pinning_required: bool,
}

#[derive(Deserialize)]
struct RepositoryDetails {
    id: Option<u64>,
    #[serde(default)]
    private: bool,
    visibility: Option<String>,
    default_branch: String,
    allow_auto_merge: Option<bool>,
    owner: Option<RepositoryOwner>,
}

impl RepositoryDetails {
    fn is_owned_by_user(&self) -> bool {
        self.owner
            .as_ref()
            .is_some_and(|owner| owner.r#type.as_deref() == Some("User"))
    }
}

#[derive(Deserialize)]
struct RepositoryOwner {
    r#type: Option<String>,
    login: Option<String>,
}

#[derive(Deserialize)]
struct OrganisationDetails {
    plan: NamedListItem,
}

#[derive(Deserialize)]
struct TokenPolicy {
    /// Despite its name, this setting also lets Actions open pull requests.
    can_approve_pull_request_reviews: bool,
}

#[derive(Deserialize)]
struct WorkflowDetails {
    state: String,
}

#[derive(Deserialize)]
struct NamedListItem {
    name: String,
}

impl GitHub {
    /// Reads the settings. This fails only if the repository itself cannot be read.
    pub async fn settings(
        &self,
        workflow_file: &str,
        used_environments: &BTreeSet<String>,
    ) -> Result<RepositorySettings, ApiError> {
        let repository: RepositoryDetails = self.get(&Route::repository()).await?;
        let mut environment_secrets = BTreeMap::new();
        for name in used_environments {
            let route = Route::new("environments").segment(name).segment("secrets");
            environment_secrets.insert(name.clone(), self.list_names(route).await);
        }
        let token_policy: MaybeReadable<TokenPolicy> =
            self.setting("actions/permissions/workflow").await;
        let workflow_path = format!("actions/workflows/{workflow_file}");
        let workflow: MaybeReadable<WorkflowDetails> = self.setting(&workflow_path).await;
        let actions = self.setting("actions/permissions").await;
        let environments = if used_environments.is_empty() {
            Ok(Vec::new())
        } else {
            self.list_names(Route::new("environments")).await
        };
        let repository_secrets = self.list_names(Route::new("actions/secrets")).await;
        let organisation_secrets = if repository.is_owned_by_user() {
            Ok(Vec::new())
        } else {
            self.list_names(Route::new("actions/organization-secrets"))
                .await
        };
        Ok(RepositorySettings {
            id: repository.id,
            is_private: repository.private,
            plan: self.owner_plan(&repository).await,
            default_branch: repository.default_branch,
            allows_auto_merge: repository.allow_auto_merge,
            actions,
            actions_may_open_pulls: token_policy
                .map(|policy| policy.can_approve_pull_request_reviews),
            workflow_state: workflow.map(|workflow| workflow.state),
            environments,
            repository_secrets,
            organisation_secrets,
            environment_secrets,
        })
    }

    async fn owner_plan(&self, repository: &RepositoryDetails) -> OwnerPlan {
        if repository.is_owned_by_user() {
            return OwnerPlan::Personal;
        }
        if repository.visibility.as_deref() == Some("internal") {
            return OwnerPlan::Enterprise;
        }
        let login = repository
            .owner
            .as_ref()
            .and_then(|owner| owner.login.as_deref());
        let (true, Some(login)) = (repository.private, login) else {
            return OwnerPlan::Unknown;
        };
        let route = Route::from_root("orgs").segment(login);
        let Ok(organisation) = self.get::<OrganisationDetails>(&route).await else {
            return OwnerPlan::Unknown;
        };
        match organisation.plan.name.to_lowercase().as_str() {
            "free" => OwnerPlan::FreeOrganisation,
            "team" => OwnerPlan::Team,
            "enterprise" | "business_plus" => OwnerPlan::Enterprise,
            _ => OwnerPlan::Unknown,
        }
    }

    async fn setting<T: DeserializeOwned>(&self, path: &str) -> MaybeReadable<T> {
        Ok(self.get(&Route::new(path)).await?)
    }

    async fn list_names(&self, route: Route) -> MaybeReadable<Vec<String>> {
        let items: Vec<NamedListItem> = self.list(&route).await?;
        Ok(items.into_iter().map(|item| item.name).collect())
    }
}
