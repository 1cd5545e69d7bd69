//! Shows a run's progress until it has ended.

use std::collections::HashMap;

use super::GitHub;
use super::runs::{Job, Run};
use crate::support::console::{self, BAD, FAINT, GOOD, UNSURE};
use crate::support::error::Result;

pub struct Ended {
    pub conclusion: String,
    pub failed_jobs: Vec<String>,
}

impl GitHub {
    /// `run` is the first look at it.
    pub async fn follow(&self, mut run: Run) -> Result<Ended> {
        let mut shown = HashMap::new();
        let mut looks = 0;
        let mut awaited_approval = false;
        loop {
            let jobs = self.jobs(run.id).await?;
            for job in jobs.iter().filter(|job| job.state() != "skipped") {
                let before = shown.insert(job.name.clone(), job.state().to_owned());
                if before.as_deref() != Some(job.state()) {
                    console::note(line(job));
                }
            }
            if let Some(conclusion) = run.conclusion() {
                let failed = jobs
                    .into_iter()
                    .filter(|job| !matches!(job.state(), "success" | "skipped"));
                return Ok(Ended {
                    conclusion: conclusion.to_owned(),
                    failed_jobs: failed.map(|job| job.name).collect(),
                });
            }
            if run.awaits_approval() && !awaited_approval {
                let page = run.html_url.as_deref().unwrap_or("the run's page");
                console::note(format!("Waiting for a reviewer's approval at {page}"));
            }
            awaited_approval = run.awaits_approval();
            looks += 1;
            tokio::time::sleep(self.poll_pause(looks)).await;
            run = self.run(run.id).await?;
        }
    }
}

fn line(job: &Job) -> String {
    let (style, word) = match job.state() {
        "success" => (GOOD, "done"),
        "in_progress" => (FAINT, "running"),
        "queued" | "pending" | "requested" => (FAINT, "queued"),
        "waiting" => (UNSURE, "waiting"),
        "failure" => (BAD, "failed"),
        other => (BAD, other),
    };
    format!(
        "  {} {}",
        console::paint(style, format!("{word:<9}")),
        job.name
    )
}
