//! Lists, opens and edits issues.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::api_error::ApiError;
use super::body::{IssueState, RequestBody};
use super::client::GitHub;
use super::retry::Replay;
use super::route::Route;
use crate::redact::Redacted;

/// An issue, as it stood when it was read.
#[derive(Debug, Clone, Deserialize)]
pub struct Issue {
    pub number: u64,
    #[serde(rename = "html_url")]
    pub url: String,
    pub state: IssueState,
    pub title: String,
    pub body: Option<String>,
    #[serde(default)]
    pub labels: Vec<IgnoredAny>,
    /// GitHub lists pull requests among the issues.
    pub pull_request: Option<IgnoredAny>,
}

impl GitHub {
    /// The issues with this label, whether open or closed, newest first.
    pub async fn issues_with_label(&self, label: &str) -> Result<Vec<Issue>, ApiError> {
        let route = Route::new("issues")
            .query("state", "all")
            .query("labels", label);
        let mut issues: Vec<Issue> = self.list(&route).await?;
        issues.retain(|issue| issue.pull_request.is_none());
        Ok(issues)
    }

    pub async fn create_issue(
        &self,
        title: &str,
        body: &str,
        label: &'static str,
    ) -> Result<Issue, ApiError> {
        let redactor = self.redactor();
        let issue = RequestBody::NewIssue {
            title: redactor.composed(title),
            body: redactor.composed(body),
            labels: [Redacted::fixed(label)],
        };
        let route = Route::new("issues");
        self.write(Method::POST, &route, &issue, Replay::Never)
            .await
    }

    pub async fn edit_issue(
        &self,
        issue: &Issue,
        title: &str,
        body: &str,
        state: IssueState,
    ) -> Result<Issue, ApiError> {
        let redactor = self.redactor();
        let change = RequestBody::IssueChange {
            title: redactor.composed(title),
            body: redactor.composed(body),
            state,
        };
        let route = Route::new(format!("issues/{}", issue.number));
        self.write(Method::PATCH, &route, &change, Replay::Safe)
            .await
    }
}
