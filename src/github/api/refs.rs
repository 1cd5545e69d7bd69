//! Looks up branches and tags.

use serde_json::Value;

use super::api_error::ApiError;
use super::client::GitHub;
use super::route::Route;

impl GitHub {
    /// The id of the object that a branch or tag points at. A branch wins over a tag of that name.
    pub async fn resolve_ref(&self, name: &str) -> Result<Option<String>, ApiError> {
        for kind in ["heads", "tags"] {
            let route = Route::new(format!("git/ref/{kind}/{name}"));
            if let Some(found) = self.find::<Value>(&route).await? {
                return Ok(found["object"]["sha"].as_str().map(str::to_owned));
            }
        }
        Ok(None)
    }

    pub(super) async fn has_tag(&self, name: &str) -> Result<bool, ApiError> {
        let route = Route::new(format!("git/ref/tags/{name}"));
        Ok(self.find::<Value>(&route).await?.is_some())
    }
}
