//! Posts a verdict as a commit status.

use serde::de::IgnoredAny;

use crate::evidence::receipt::WorkflowRun;
use crate::github::api::{GitHub, Method, Replay, RequestBody, Route, StatusState};
use crate::support::error::Result;
use crate::support::markdown::one_line;
use crate::verdict::Verdict;

/// GitHub's limit for the description of a status.
const MAX_DESCRIPTION_CHARS: usize = 140;

/// Posts the verdict on `commit`. An error is posted too, so that an earlier success does not stand.
pub async fn post_status(
    github: &GitHub,
    commit: &str,
    profile: Option<&str>,
    verdict: &Result<Verdict>,
) -> Result<()> {
    let (state, description) = match verdict {
        Ok(verdict) if verdict.ready => {
            let disclosures = verdict.disclosures.len();
            let text = format!(
                "Ready to tag: {}; {disclosures} to disclose",
                verdict.summary
            );
            (StatusState::Success, text)
        }
        Ok(verdict) => (
            StatusState::Failure,
            format!("Not ready: {}", verdict.summary),
        ),
        Err(error) => (StatusState::Error, error.message().to_owned()),
    };
    // Redact before cutting, because half a secret would no longer be recognised.
    let redactor = github.redactor();
    let description: String = one_line(&redactor.composed(&description))
        .chars()
        .take(MAX_DESCRIPTION_CHARS)
        .collect();
    // A profile gets a status of its own, so that its verdict never stands for all lanes.
    let context = match profile {
        Some(name) => format!("pretag/{name}"),
        None => "pretag".to_owned(),
    };
    let status = RequestBody::Status {
        state,
        context: redactor.composed(&context),
        description: redactor.composed(&description),
        target_url: WorkflowRun::current(&redactor).and_then(|run| run.url),
    };
    let route = Route::new(format!("statuses/{commit}"));
    github
        .write::<IgnoredAny>(Method::POST, &route, &status, Replay::Safe)
        .await?;
    Ok(())
}
