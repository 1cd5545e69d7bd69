//! Shows a workflow run's progress until it has ended.

use std::collections::HashMap;

use super::client::GitHub;
use super::runs::{JobStatus, RunStatus};
use crate::support::console::{self, BAD, FAINT, GOOD, UNSURE};
use crate::support::error::Result;

/// How a workflow run ended.
pub struct RunConclusion {
    /// GitHub's word for it, such as `success`.
    pub conclusion: String,
    /// The names of the jobs that neither succeeded nor were skipped.
    pub failed_jobs: Vec<String>,
    /// Whether the release was sealed, if the run came as far as trying to.
    pub sealed: Option<bool>,
}

impl GitHub {
    /// Polls the run until it ends, and prints a line whenever one of its jobs changes state.
    pub async fn follow(&self, mut run: RunStatus) -> Result<RunConclusion> {
        let mut shown_states = HashMap::new();
        let mut polls = 0;
        let mut was_awaiting_approval = false;
        loop {
            let jobs = self.jobs(run.id).await?;
            for job in jobs.iter().filter(|job| job.state() != "skipped") {
                let previous = shown_states.insert(job.name.clone(), job.state().to_owned());
                if previous.as_deref() != Some(job.state()) {
                    console::note(progress_line(job));
                }
            }
            if let Some(conclusion) = run.conclusion() {
                let record_job = jobs.iter().find(|job| job.name == "record");
                let sealed = record_job.and_then(|job| job.step_succeeded("Seal"));
                let failed_jobs = jobs
                    .into_iter()
                    .filter(|job| !matches!(job.state(), "success" | "skipped"))
                    .map(|job| job.name)
                    .collect();
                return Ok(RunConclusion {
                    conclusion: conclusion.to_owned(),
                    failed_jobs,
                    sealed,
                });
            }
            if run.awaits_approval() && !was_awaiting_approval {
                let page = run.html_url.as_deref().unwrap_or("the run's page");
                console::note(format!("Waiting for a reviewer's approval at {page}"));
            }
            was_awaiting_approval = run.awaits_approval();
            polls += 1;
            tokio::time::sleep(self.poll_pause(polls)).await;
            run = self.run_status(run.id).await?;
        }
    }
}

fn progress_line(job: &JobStatus) -> String {
    let (style, word) = match job.state() {
        "success" => (GOOD, "done"),
        "in_progress" => (FAINT, "running"),
        "queued" | "pending" | "requested" => (FAINT, "queued"),
        "waiting" => (UNSURE, "waiting"),
        "failure" => (BAD, "failed"),
        other => (BAD, other),
    };
    let state = console::paint(style, format!("{word:<9}"));
    format!("  {state} {}", job.name)
}
