//! Starting a workflow run exactly once, and reading how it goes.

use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::pulls::Pull;
use super::{ApiError, Body, GitHub, Method, Replay, Route};
use crate::redact::Redacted;
use crate::support::console;
use crate::support::error::{Error, Result};

/// The dispatch input that the workflow shows in its run's title.
pub const REQUEST_INPUT: &str = "request";
/// How often the list of runs is read before a dispatched run is given up on.
const SEARCHES: u32 = 10;

#[derive(Debug, Deserialize)]
pub struct Run {
    pub id: u64,
    pub html_url: Option<String>,
    display_title: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
}

impl Run {
    /// How it ended, once it has.
    pub fn conclusion(&self) -> Option<&str> {
        let ended = self.status.as_deref() == Some("completed");
        ended.then(|| self.conclusion.as_deref().unwrap_or("unknown"))
    }

    pub fn awaits_approval(&self) -> bool {
        self.status.as_deref() == Some("waiting")
    }
}

#[derive(Debug, Deserialize)]
pub struct Job {
    pub name: String,
    status: String,
    conclusion: Option<String>,
}

impl Job {
    /// GitHub's word for how it ended or, until then, for how it stands.
    pub fn state(&self) -> &str {
        self.conclusion.as_deref().unwrap_or(&self.status)
    }
}

impl GitHub {
    /// Starts the workflow in this file on a branch or tag, and returns the run's id.
    pub async fn dispatch(
        &self,
        file: &str,
        reference: &str,
        mut inputs: IndexMap<&'static str, Redacted<String>>,
    ) -> Result<u64> {
        let request = crate::evidence::receipt::random_id();
        inputs.insert(REQUEST_INPUT, self.redactor().composed(&request));
        let route = Route::new(format!("actions/workflows/{file}/dispatches"));
        let [body, plain] = [true, false].map(|return_run_details| Body::Dispatch {
            r#ref: reference,
            inputs: &inputs,
            return_run_details,
        });
        let post = |body| self.write::<Value>(Method::POST, &route, body, Replay::Never);
        let mut answer = post(&body).await;
        if answer
            .as_ref()
            .is_err_and(|error| error.status() == Some(422) && error.says("return_run_details"))
        {
            answer = post(&plain).await;
        }
        let doubt = match answer {
            Ok(details) => match details["workflow_run_id"].as_u64() {
                Some(id) => return Ok(id),
                None => Error::internal("GitHub accepted the dispatch, but no run has appeared"),
            },
            Err(error) if error.may_have_happened() => {
                console::warn(
                    "GitHub's answer was lost; looking for the run, not starting another",
                );
                error.into()
            }
            Err(error) => return Err(explain(error, file, reference)),
        };
        let found = self.find_run(file, &request).await;
        let doubt = match found {
            Ok(Some(id)) => return Ok(id),
            Ok(None) => doubt,
            Err(error) => error.into(),
        };
        Err(doubt.remedy(format!(
            "before you dispatch again, look in the Actions tab for a run with {request} in its \
             title; `pretag show --run ID` fetches its receipts"
        )))
    }

    async fn find_run(&self, file: &str, request: &str) -> Result<Option<u64>, ApiError> {
        #[derive(Deserialize)]
        struct Newest {
            workflow_runs: Vec<Run>,
        }
        let route = Route::new(format!("actions/workflows/{file}/runs"))
            .query("event", "workflow_dispatch")
            .query("per_page", 50);
        for search in 0..SEARCHES {
            tokio::time::sleep(self.poll_pause(search)).await;
            let mut runs = self.get::<Newest>(&route).await?.workflow_runs.into_iter();
            let is_ours = |run: &Run| {
                run.display_title
                    .iter()
                    .any(|title| title.contains(request))
            };
            if let Some(run) = runs.find(is_ours) {
                return Ok(Some(run.id));
            }
        }
        Ok(None)
    }

    /// The id of what a branch or tag points at.
    pub async fn named_object(&self, name: &str) -> Result<Option<String>, ApiError> {
        for kind in ["heads", "tags"] {
            let route = Route::new(format!("git/ref/{kind}/{name}"));
            if let Some(found) = self.find::<Value>(&route).await? {
                return Ok(found["object"]["sha"].as_str().map(str::to_owned));
            }
        }
        Ok(None)
    }

    /// The open bot PR that a run on this branch or tag adds to. A tag's goes to the default branch.
    pub async fn pull_for_run_on(&self, name: &str) -> Result<Option<Pull>, ApiError> {
        let pull = self.open_bot_pull(name).await?;
        let tag = Route::new(format!("git/ref/tags/{name}"));
        if pull.is_some() || self.find::<Value>(&tag).await?.is_none() {
            return Ok(pull);
        }
        let repository: Value = self.get(&Route::new("")).await?;
        self.open_bot_pull(repository["default_branch"].as_str().unwrap_or(name))
            .await
    }

    pub async fn run(&self, id: u64) -> Result<Run, ApiError> {
        self.get(&Route::new(format!("actions/runs/{id}"))).await
    }

    /// The jobs of the run's newest attempt.
    pub async fn jobs(&self, run: u64) -> Result<Vec<Job>, ApiError> {
        self.list(&Route::new(format!("actions/runs/{run}/jobs")))
            .await
    }

    /// The pause before the `n`th look at something: by default none, then a second more each time,
    /// up to ten.
    pub fn poll_pause(&self, n: u32) -> Duration {
        self.beat() * n.min(10)
    }
}

fn explain(error: ApiError, file: &str, reference: &str) -> Error {
    let remedy = if error.says("No ref found") {
        format!("push `{reference}` first, or name a branch or tag with --ref")
    } else if error.says("Unexpected inputs") || error.says("workflow_dispatch") {
        format!("run `pretag workflow`, then commit {file} and push it to `{reference}`")
    } else if error.status() == Some(404) {
        format!(
            "GitHub starts only workflows that are on the default branch: run `pretag workflow` \
             and push {file} there, and check that the token has `actions: write`"
        )
    } else {
        return error.into();
    };
    Error::from(error).remedy(remedy)
}
