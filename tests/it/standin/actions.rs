//! Workflow dispatch, and runs that follow a script.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::REPOSITORY;
use super::shapes::{self, NOW, padded};
use super::state::{Answer, Call, Handled, State};

#[derive(Default)]
pub struct Actions {
    /// Answers a dispatch with an empty 204, as GitHub Enterprise Server does.
    pub hides_run_id: bool,
    /// What the next dispatch starts.
    pub next: Run,
    /// The first has id 1.
    pub runs: Vec<Run>,
}

#[derive(Clone, Default)]
pub struct Run {
    pub title: String,
    pub head_sha: String,
    pub inputs: Value,
    /// How often it has been re-run.
    pub reruns: u32,
    /// Each read of the run moves one stage on, and the last stays. A stage is the run's status
    /// or conclusion, then that of each job.
    pub stages: Vec<(&'static str, Vec<(&'static str, &'static str)>)>,
    pub reads: usize,
    pub artifacts: Vec<Artifact>,
    /// The log of each job that has one, in the order of the jobs.
    pub logs: Vec<String>,
    /// The name and the conclusion of the steps that every job has.
    pub steps: Vec<(&'static str, &'static str)>,
}

#[derive(Clone)]
pub struct Artifact {
    pub name: String,
    pub zip: Vec<u8>,
    pub digest: Option<String>,
    pub expired: bool,
}

impl Artifact {
    pub fn new(name: &str, zip: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            digest: Some(format!("sha256:{}", hex::encode(Sha256::digest(&zip)))),
            zip,
            expired: false,
        }
    }
}

impl Run {
    fn stage(&self) -> (&str, &[(&str, &str)]) {
        let mut reached = self.stages.iter().take(self.reads.max(1));
        reached
            .next_back()
            .map_or(("success", &[]), |(status, jobs)| (status, jobs))
    }
}

/// The ids of artifacts and jobs are the run's id times this, plus their place.
const IDS_PER_RUN: usize = 10_000;

fn progress(word: &str) -> [(&'static str, Value); 2] {
    match word {
        "queued" | "waiting" | "in_progress" => {
            [("status", word.into()), ("conclusion", Value::Null)]
        }
        _ => [("status", "completed".into()), ("conclusion", word.into())],
    }
}

impl State {
    pub(super) fn answer_actions(&mut self, parts: &[&str], call: &Call) -> Handled {
        match (call.method.as_str(), parts) {
            ("POST", ["workflows", file, "dispatches"]) => self.dispatch(file, call),
            ("GET", ["workflows", _, "runs"]) => {
                let ids = (1..=self.actions.runs.len()).rev();
                self.page(
                    call,
                    Some("workflow_runs"),
                    ids.map(|id| self.run(id)).collect(),
                )
            }
            ("GET", ["runs", id, rest @ ..]) => {
                let known = |id: &usize| (1..=self.actions.runs.len()).contains(id);
                let id = id
                    .parse()
                    .ok()
                    .filter(known)
                    .ok_or_else(Answer::not_found)?;
                match rest {
                    [] => {
                        self.actions.runs[id - 1].reads += 1;
                        Ok(Answer::new(200, self.run(id)))
                    }
                    ["jobs"] => self.page(call, Some("jobs"), self.jobs(id)),
                    ["artifacts"] => self.page(call, Some("artifacts"), self.artifacts(id)),
                    _ => Err(Answer::not_found()),
                }
            }
            ("GET", ["artifacts", id, "zip"]) => match self.artifact(id) {
                None => Err(Answer::not_found()),
                Some(artifact) if artifact.expired => {
                    Err(Answer::error(410, "Artifact has expired"))
                }
                Some(_) => {
                    let signed = format!("{}/{id}?sig=made-up-signature", self.storage);
                    Ok(Answer::new(302, Value::Null).header("location", signed))
                }
            },
            ("GET", ["jobs", id, "logs"]) if self.job_log(id).is_some() => {
                let signed = format!("{}/logs/{id}?sig=made-up-signature", self.storage);
                Ok(Answer::new(302, Value::Null).header("location", signed))
            }
            _ => Err(Answer::not_found()),
        }
    }

    pub(super) fn job_log(&self, id: &str) -> Option<&String> {
        let id: usize = id.parse().ok()?;
        let run = self.actions.runs.get((id / IDS_PER_RUN).checked_sub(1)?)?;
        run.logs.get(id % IDS_PER_RUN)
    }

    fn dispatch(&mut self, file: &str, call: &Call) -> Handled {
        let workflow =
            |commit: &str| self.git(&["show", &format!("{commit}:.github/workflows/{file}")]);
        workflow("main").map_err(|_| Answer::not_found())?;
        if self.settings.workflow_state.is_some() {
            let message = "Cannot trigger a 'workflow_dispatch' on a disabled workflow";
            return Err(Answer::error(422, message));
        }
        let name = call.text("ref")?;
        let head_sha = self
            .tip(&format!("heads/{name}"))
            .or_else(|| self.tip(&format!("tags/{name}")))
            .ok_or_else(|| Answer::error(422, &format!("No ref found for: {name}")))?;
        let workflow = workflow(&head_sha).unwrap_or_default();
        let inputs = call.body["inputs"].as_object().cloned().unwrap_or_default();
        let mut unknown = inputs.keys();
        if let Some(name) = unknown.find(|name| !workflow.contains(&format!("\n      {name}:"))) {
            return Err(Answer::error(
                422,
                &format!("Unexpected inputs provided: [\"{name}\"]"),
            ));
        }
        // Stands in for `run-name`, which shows the string inputs.
        let words: Vec<_> = inputs.values().filter_map(Value::as_str).collect();
        self.actions.runs.push(Run {
            title: words.join(" "),
            head_sha,
            inputs: inputs.into(),
            ..self.actions.next.clone()
        });
        if self.actions.hides_run_id || call.body["return_run_details"] != true {
            return Ok(Answer::new(204, Value::Null));
        }
        let run = self.run(self.actions.runs.len());
        let details = json!({"workflow_run_id": run["id"], "run_url": run["url"], "html_url": run["html_url"]});
        Ok(Answer::new(200, details))
    }

    fn run(&self, id: usize) -> Value {
        let run = &self.actions.runs[id - 1];
        let site = self.site.as_str();
        let shown = json!({
            "id": id, "node_id": "W", "run_number": id, "run_attempt": run.reruns + 1,
            "workflow_id": 1, "event": "workflow_dispatch", "path": ".github/workflows/pretag.yml",
            "display_title": run.title, "head_sha": run.head_sha,
            "html_url": format!("{site}/{REPOSITORY}/actions/runs/{id}"),
        });
        let links = "url artifacts_url cancel_url check_suite_url jobs_url logs_url rerun_url
            workflow_url";
        let padding = [
            (links, site.into()),
            ("repository head_repository", shapes::repository(site)),
            ("created_at updated_at", NOW.into()),
            ("name head_branch head_commit pull_requests", Value::Null),
        ];
        padded(padded(shown, &padding), &progress(run.stage().0))
    }

    fn jobs(&self, id: usize) -> Vec<Value> {
        let run = &self.actions.runs[id - 1];
        let absent = "completed_at head_branch runner_group_id runner_group_name runner_id
            runner_name workflow_name";
        let padding = [
            (
                "url check_run_url html_url run_url",
                self.site.as_str().into(),
            ),
            ("created_at started_at", NOW.into()),
            (absent, Value::Null),
        ];
        let mut steps = Vec::new();
        for (name, word) in &run.steps {
            steps.push(padded(
                json!({ "name": name, "number": 1 }),
                &progress(word),
            ));
        }
        let jobs = run
            .stage()
            .1
            .iter()
            .enumerate()
            .map(|(place, (name, word))| {
                let job = json!({
                    "id": id * IDS_PER_RUN + place, "node_id": "J", "run_id": id, "name": name,
                    "head_sha": run.head_sha, "labels": [], "steps": steps,
                });
                padded(padded(job, &padding), &progress(word))
            });
        jobs.collect()
    }

    fn artifacts(&self, id: usize) -> Vec<Value> {
        let padding = [
            ("url archive_download_url", self.site.as_str().into()),
            ("created_at expires_at updated_at", Value::Null),
        ];
        let artifacts = self.actions.runs[id - 1].artifacts.iter().enumerate();
        let artifacts = artifacts.map(|(place, artifact)| {
            let shown = json!({
                "id": id * IDS_PER_RUN + place, "node_id": "A", "name": artifact.name,
                "size_in_bytes": artifact.zip.len(), "digest": artifact.digest,
                "expired": artifact.expired,
            });
            padded(shown, &padding)
        });
        artifacts.collect()
    }

    pub(super) fn artifact(&self, id: &str) -> Option<&Artifact> {
        let id: usize = id.parse().ok()?;
        let run = self.actions.runs.get((id / IDS_PER_RUN).checked_sub(1)?)?;
        run.artifacts.get(id % IDS_PER_RUN)
    }
}
