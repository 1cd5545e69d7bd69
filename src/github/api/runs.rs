//! Reads the state of a workflow run and of its jobs.

use serde::Deserialize;

use super::api_error::ApiError;
use super::client::GitHub;
use super::route::Route;

/// A workflow run, as it stood when it was read.
#[derive(Debug, Deserialize)]
pub struct RunStatus {
    pub id: u64,
    pub html_url: Option<String>,
    display_title: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
}

impl RunStatus {
    /// GitHub's word for how the run ended, or `None` while it goes on.
    pub fn conclusion(&self) -> Option<&str> {
        if self.status.as_deref() != Some("completed") {
            return None;
        }
        Some(self.conclusion.as_deref().unwrap_or("unknown"))
    }

    pub fn awaits_approval(&self) -> bool {
        self.status.as_deref() == Some("waiting")
    }

    pub(super) fn title_contains(&self, text: &str) -> bool {
        self.display_title
            .as_ref()
            .is_some_and(|title| title.contains(text))
    }
}

/// A job of a workflow run, as it stood when it was read.
#[derive(Debug, Deserialize)]
pub struct JobStatus {
    #[serde(default)]
    pub id: u64,
    pub name: String,
    status: String,
    conclusion: Option<String>,
    #[serde(default)]
    steps: Vec<StepStatus>,
}

#[derive(Debug, Deserialize)]
struct StepStatus {
    name: String,
    conclusion: Option<String>,
}

impl JobStatus {
    /// Whether the step with this name succeeded. It is `None` if the step did not run to its end.
    pub(super) fn step_succeeded(&self, name: &str) -> Option<bool> {
        let step = self.steps.iter().find(|step| step.name == name)?;
        match step.conclusion.as_deref()? {
            "success" => Some(true),
            "failure" => Some(false),
            _ => None,
        }
    }

    /// GitHub's word for how the job ended or, until then, for what it is doing.
    pub fn state(&self) -> &str {
        self.conclusion.as_deref().unwrap_or(&self.status)
    }
}

impl GitHub {
    pub async fn run_status(&self, id: u64) -> Result<RunStatus, ApiError> {
        self.get(&Route::new(format!("actions/runs/{id}"))).await
    }

    /// The jobs that failed or were cancelled, in any attempt of the run.
    pub async fn failed_jobs(&self, run_id: u64) -> Result<Vec<JobStatus>, ApiError> {
        let route = Route::new(format!("actions/runs/{run_id}/jobs")).query("filter", "all");
        let mut jobs: Vec<JobStatus> = self.list(&route).await?;
        jobs.retain(|job| matches!(job.state(), "failure" | "cancelled" | "timed_out"));
        Ok(jobs)
    }

    /// The jobs of the run's newest attempt.
    pub(super) async fn jobs(&self, run_id: u64) -> Result<Vec<JobStatus>, ApiError> {
        let route = Route::new(format!("actions/runs/{run_id}/jobs"));
        self.list(&route).await
    }
}
