//! Starts a workflow run exactly once, and finds out its id.

use http::Method;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::api_error::ApiError;
use super::body::RequestBody;
use super::client::GitHub;
use super::retry::Replay;
use super::route::Route;
use super::runs::RunStatus;
use super::wording::RefusalReason;
use crate::evidence::receipt::random_id;
use crate::redact::Redacted;
use crate::support::console;
use crate::support::error::{Error, Result};

/// The input that carries a random id. The workflow shows it in the run's title, so that the run
/// can be found when GitHub's reply does not name it.
const REQUEST_INPUT: &str = "request";
/// How often to read the list of runs before giving up on a dispatched one.
const MAX_SEARCHES: u32 = 10;

type DispatchInputs = IndexMap<&'static str, Redacted<String>>;

#[derive(Deserialize)]
struct RunList {
    workflow_runs: Vec<RunStatus>,
}

impl GitHub {
    /// Starts the workflow in `file` on a branch or tag, and returns the run's id.
    pub async fn dispatch(
        &self,
        file: &str,
        reference: &str,
        mut inputs: DispatchInputs,
    ) -> Result<u64> {
        let request_id = random_id();
        inputs.insert(REQUEST_INPUT, self.redactor().composed(&request_id));
        let error_if_not_found = match self.post_dispatch(file, reference, &inputs).await {
            Ok(Some(run_id)) => return Ok(run_id),
            Ok(None) => Error::internal("GitHub accepted the dispatch, but no run has appeared"),
            Err(error) if error.may_have_happened() => {
                console::warn(
                    "GitHub's answer was lost; looking for the run, not starting another",
                );
                error.into()
            }
            Err(error) => return Err(explain_refusal(error, file, reference)),
        };
        let error = match self.find_run(file, &request_id).await {
            Ok(Some(run_id)) => return Ok(run_id),
            Ok(None) => error_if_not_found,
            Err(error) => error.into(),
        };
        Err(error.remedy(format!(
            "before you dispatch again, look in the Actions tab for a run with {request_id} in its \
             title; `pretag show --run ID` fetches its receipts"
        )))
    }

    /// Returns the run's id, if the server is new enough to tell it.
    async fn post_dispatch(
        &self,
        file: &str,
        reference: &str,
        inputs: &DispatchInputs,
    ) -> Result<Option<u64>, ApiError> {
        let route = Route::new(format!("actions/workflows/{file}/dispatches"));
        let mut return_run_details = true;
        loop {
            let body = RequestBody::Dispatch {
                r#ref: reference,
                inputs,
                return_run_details,
            };
            match self
                .write::<Value>(Method::POST, &route, &body, Replay::Never)
                .await
            {
                Ok(reply) => return Ok(reply["workflow_run_id"].as_u64()),
                Err(error) if return_run_details && refuses_run_details(&error) => {
                    return_run_details = false;
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Waits for a run with `request_id` in its title to appear, and returns its id.
    async fn find_run(&self, file: &str, request_id: &str) -> Result<Option<u64>, ApiError> {
        let route = Route::new(format!("actions/workflows/{file}/runs"))
            .query("event", "workflow_dispatch")
            .query("per_page", 50);
        for searches in 0..MAX_SEARCHES {
            tokio::time::sleep(self.poll_pause(searches)).await;
            let newest = self.get::<RunList>(&route).await?.workflow_runs;
            if let Some(run) = newest.iter().find(|run| run.title_contains(request_id)) {
                return Ok(Some(run.id));
            }
        }
        Ok(None)
    }
}

fn refuses_run_details(error: &ApiError) -> bool {
    error.is_invalid_request() && error.has_reason(RefusalReason::RunDetailsUnsupported)
}

/// Gives the common refusals of a dispatch a more useful remedy than the general one.
fn explain_refusal(error: ApiError, file: &str, reference: &str) -> Error {
    let remedy = if error.has_reason(RefusalReason::NoSuchRef) {
        format!("push `{reference}` first, or name a branch or tag with --ref")
    } else if error.has_reason(RefusalReason::WorkflowDisabled) {
        format!(
            "run `gh workflow enable {file}`; GitHub disables a workflow with a schedule in a fork, \
             and in a public repository after 60 days without activity"
        )
    } else if error.has_reason(RefusalReason::WorkflowOutdated) {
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
