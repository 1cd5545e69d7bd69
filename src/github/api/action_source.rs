//! Reads whether an action in another repository exists, and who may use it.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::client::GitHub;
use super::route::Route;
use super::settings::MaybeReadable;

/// The repository that holds an action.
pub struct ActionSource {
    pub has_version: bool,
    pub sharing: ActionSharing,
}

/// Which other repositories may use an action.
pub enum ActionSharing {
    Public,
    /// The private repositories of the same owner.
    WithOwner,
    /// The private repositories of the same enterprise.
    WithEnterprise,
    NotShared,
    /// It is private, and the token may not read its setting.
    Hidden,
}

#[derive(Deserialize)]
struct SourceRepository {
    #[serde(default)]
    private: bool,
}

#[derive(Deserialize)]
struct AccessSetting {
    access_level: String,
}

impl GitHub {
    /// `repository` is `OWNER/NAME`, and `version` a commit, tag or branch of it.
    pub async fn action_source(
        &self,
        repository: &str,
        version: &str,
    ) -> MaybeReadable<ActionSource> {
        let route = |path: &str| Route::from_root(format!("repos/{repository}/{path}"));
        let source: SourceRepository = self.get(&route("")).await?;
        let has_version = match self
            .get::<IgnoredAny>(&route("commits").segment(version))
            .await
        {
            Ok(_) => true,
            Err(error) if matches!(error.status(), Some(404 | 422)) => false,
            Err(error) => return Err(error.into()),
        };
        let mut sharing = ActionSharing::Public;
        if source.private {
            let access = self
                .get::<AccessSetting>(&route("actions/permissions/access"))
                .await;
            sharing = match access.as_ref().map(|setting| setting.access_level.as_str()) {
                Ok("none") => ActionSharing::NotShared,
                Ok("user" | "organization") => ActionSharing::WithOwner,
                Ok("enterprise") => ActionSharing::WithEnterprise,
                _ => ActionSharing::Hidden,
            };
        }
        Ok(ActionSource {
            has_version,
            sharing,
        })
    }
}
