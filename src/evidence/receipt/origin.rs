//! Finds out on which machine, in which workflow run and for which user a receipt is made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::redact::{Redacted, Redactor};
use crate::support::environment::variable;
use crate::sys::git::Repo;

/// The machine that ran the lane.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Host {
    pub os: String,
    pub arch: String,
    /// The user id, which matters because some tools behave differently as root.
    pub uid: u32,
}

impl Host {
    pub fn current() -> Self {
        Self {
            os: std::env::consts::OS.to_owned(),
            arch: std::env::consts::ARCH.to_owned(),
            uid: crate::sys::process::user_id(),
        }
    }
}

/// A run of a GitHub Actions workflow.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkflowRun {
    pub run_id: u64,
    pub attempt: u32,
    /// The run's page, where its artifacts are.
    pub url: Option<Redacted<String>>,
}

impl WorkflowRun {
    /// Returns the run that this process is part of, or `None` outside Actions.
    pub fn current(redactor: &Redactor) -> Option<Self> {
        let run_id = variable("GITHUB_RUN_ID")?.parse().ok()?;
        let attempt = Self::current_attempt();
        let server = variable("GITHUB_SERVER_URL").unwrap_or("https://github.com".to_owned());
        let url = variable("GITHUB_REPOSITORY").map(|repository| {
            redactor.composed(&format!("{server}/{repository}/actions/runs/{run_id}"))
        });
        Some(Self {
            run_id,
            attempt,
            url,
        })
    }

    pub fn current_attempt() -> u32 {
        variable("GITHUB_RUN_ATTEMPT")
            .and_then(|attempt| attempt.parse().ok())
            .unwrap_or(1)
    }
}

/// Returns the actor in Actions, or else git's user, or else the login name.
pub fn current_user(repo: &Repo) -> Option<String> {
    variable("GITHUB_TRIGGERING_ACTOR")
        .or_else(|| variable("GITHUB_ACTOR"))
        .or_else(|| git_user(repo))
        .or_else(|| variable("USER"))
        .or_else(|| variable("USERNAME"))
}

fn git_user(repo: &Repo) -> Option<String> {
    repo.run_for_text(&["config", "user.name"])
        .ok()
        .filter(|name| !name.is_empty())
}
