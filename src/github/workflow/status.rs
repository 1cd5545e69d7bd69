//! A verdict as a commit status.

use serde::de::IgnoredAny;

use crate::evidence::receipt::WorkflowRun;
use crate::github::api::{Body, GitHub, Method, Replay, Route, StatusState};
use crate::support::error::Result;
use crate::support::markdown::one_line;
use crate::verdict::Verdict;

const DESCRIPTION_CHARS: usize = 140;

/// An error is posted too, so that an earlier success does not stand.
pub async fn post_status(
    github: &GitHub,
    commit: &str,
    profile: Option<&str>,
    verdict: &Result<Verdict>,
) -> Result<()> {
    let (state, description) = match verdict {
        Ok(report) if report.ready => {
            let disclosed = report.disclosures.len();
            (
                StatusState::Success,
                format!("Ready to tag: {}; {disclosed} to disclose", report.summary),
            )
        }
        Ok(report) => (
            StatusState::Failure,
            format!("Not ready: {}", report.summary),
        ),
        Err(error) => (StatusState::Error, error.message().to_owned()),
    };
    let redactor = github.redactor();
    let description = one_line(&redactor.composed(&description));
    let description: String = description.chars().take(DESCRIPTION_CHARS).collect();
    // A profile's verdict must never stand for the whole.
    let context = profile.map_or("pretag".to_owned(), |name| format!("pretag/{name}"));
    let status = Body::Status {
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
