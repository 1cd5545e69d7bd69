//! The keys of `[workflow]`.

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Amount, OneOrMany};

/// Where the workflow is written unless `file` names another place.
pub const WORKFLOW_PATH: &str = ".github/workflows/pretag.yml";
pub(super) const WORKFLOWS_FOLDER: &str = ".github/workflows/";

/// What the generated workflow needs to know.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct WorkflowOptions {
    /// Where the workflow is written. Default: .github/workflows/pretag.yml.
    pub file: Option<String>,
    /// When the workflow starts by itself, to run the lanes that have no current result.
    pub schedule: Vec<Schedule>,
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
    /// The secret with a private SSH key, with which the record job signs all results but waivers.
    pub sign_key_secret: Option<String>,
    /// How many days GitHub keeps the receipts. Default: the repository's setting.
    pub retention_days: Option<NonZeroU16>,
    /// How many days GitHub keeps the copy of pretag that a run's jobs share. Default: 2.
    pub binary_retention_days: Option<NonZeroU16>,
    /// Globs of the protected branches whose commits the input `at` may test with the gates' secrets.
    pub release_branches: Vec<String>,
    /// The branches for which a second workflow posts the verdict, and guards release pull requests.
    pub status: Vec<String>,
    /// Keep one GitHub issue for each break on the default branch, and close it when the lane passes.
    pub issues: bool,
}

/// A time at which the workflow starts by itself.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Schedule {
    /// Five fields, in UTC, such as `17 6 * * *`.
    pub cron: String,
    /// Only this profile's lanes.
    pub profile: Option<String>,
    /// Also run the lanes that cost money.
    #[serde(default)]
    pub allow_paid: bool,
    /// The most that each such run may spend, as with `--budget`.
    pub budget: Option<Amount>,
    /// Also test the supported releases.
    #[serde(default)]
    pub supported: bool,
    /// Run a lane only for a version of a tool that it has not met, and not because the source has changed.
    #[serde(default)]
    pub new_versions_only: bool,
    /// Try a new fail once more. Both tries are recorded.
    #[serde(default)]
    pub confirm: bool,
    /// After a new fail, find the first version on which the lane fails.
    #[serde(default)]
    pub bisect: bool,
}

impl WorkflowOptions {
    /// The workflow's path from the repository's root.
    pub fn path(&self) -> &str {
        match &self.file {
            Some(file) => file.trim_start_matches("./"),
            None => WORKFLOW_PATH,
        }
    }

    /// The path of the workflow that posts the verdict.
    pub fn status_path(&self) -> String {
        let path = self.path();
        let (stem, extension) = path.rsplit_once('.').unwrap_or((path, "yml"));
        format!("{stem}-status.{extension}")
    }

    /// The name by which GitHub's API knows the workflow.
    pub fn file_name(&self) -> &str {
        self.path().trim_start_matches(WORKFLOWS_FOLDER)
    }

    /// The secret that gives the record job its write access, if GITHUB_TOKEN does not.
    pub fn write_secret(&self) -> Option<&String> {
        let app_key = self.app.as_ref().map(|app| &app.key_secret);
        self.token_secret.as_ref().or(app_key)
    }
}

/// A GitHub App, and the key with which the workflow acts as that App.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct App {
    /// The App's client id, which is no secret.
    pub client_id: String,
    /// The secret with the App's private key.
    pub key_secret: String,
}

impl Schedule {
    /// Whether `cron` is this schedule's time, apart from spacing.
    pub fn has_cron(&self, cron: &str) -> bool {
        self.cron.split_whitespace().eq(cron.split_whitespace())
    }
}
