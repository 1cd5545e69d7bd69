use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::OneOrMany;

/// What the generated workflow needs to know.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct WorkflowOptions {
    /// The `uses:` reference of pretag's action.
    pub action: Option<String>,
    /// Your own local action that installs tools. It runs without secrets.
    pub setup: Option<String>,
    /// The runner labels of every job that names none. Default: ubuntu-latest.
    pub runs_on: Option<OneOrMany<String>>,
    /// The GitHub environment of the record job.
    pub record_environment: Option<String>,
    /// The secret with a personal access token that opens the pull request, in place of GITHUB_TOKEN.
    pub token_secret: Option<String>,
    /// The GitHub App that opens the pull request, in place of GITHUB_TOKEN.
    pub app: Option<App>,
}

impl WorkflowOptions {
    /// The secret that gives the record job its write access, if GITHUB_TOKEN does not.
    pub fn write_secret(&self) -> Option<&String> {
        let key = self.app.as_ref().map(|app| &app.key_secret);
        self.token_secret.as_ref().or(key)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct App {
    /// The App's client id, which is no secret.
    pub client_id: String,
    /// The secret with the App's private key.
    pub key_secret: String,
}
