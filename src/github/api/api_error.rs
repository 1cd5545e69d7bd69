//! Says why a request failed: as data for a caller that can recover, and as advice for the user.

use std::time::Duration;

use http::Method;

use super::wording::RefusalReason;
use crate::support::error::Error;

/// A request to GitHub that has failed, after any retries.
#[derive(Debug)]
pub struct ApiError {
    pub(super) method: Method,
    /// The repository, as `OWNER/NAME`.
    pub(super) repository: String,
    /// The request's path below the repository.
    pub(super) path: String,
    pub(super) failure: Failure,
}

#[derive(Debug)]
pub(super) enum Failure {
    /// No connection was made, so GitHub saw nothing.
    Unreachable(String),
    /// The request went out, and no whole reply came back.
    Lost(String),
    /// GitHub accepted the request, but pretag cannot use its reply.
    Unusable(String),
    /// GitHub did nothing, and asks for a pause of this length.
    RateLimited(Duration),
    /// GitHub answered with an error.
    Refused {
        status: u16,
        /// The reply's `message`, then each entry of its `errors`.
        messages: Vec<String>,
    },
}

impl ApiError {
    /// The HTTP status, if GitHub refused the request.
    pub fn status(&self) -> Option<u16> {
        match self.failure {
            Failure::Refused { status, .. } => Some(status),
            _ => None,
        }
    }

    /// Whether GitHub gave this reason for refusing the request.
    pub fn has_reason(&self, reason: RefusalReason) -> bool {
        matches!(&self.failure, Failure::Refused { messages, .. } if reason.is_given_in(messages))
    }

    /// Whether GitHub understood the request, but refused one of its values.
    pub fn is_invalid_request(&self) -> bool {
        self.status() == Some(422)
    }

    /// Whether the thing that was asked for existed once, and has expired or been deleted.
    pub fn is_gone(&self) -> bool {
        self.status() == Some(410)
    }

    /// Whether the token may lack a permission. GitHub answers 404 for what a token may not see.
    pub(super) fn may_be_forbidden(&self) -> bool {
        matches!(self.status(), Some(403 | 404))
    }

    /// Whether the write may have failed only because someone else wrote at the same time, or only
    /// seems to have failed. In both cases it is worth reading again and starting over.
    pub fn may_be_race(&self) -> bool {
        self.may_have_happened() || matches!(self.status(), Some(409 | 422))
    }

    /// Whether GitHub may have made the write despite the error. Read again before redoing it.
    pub fn may_have_happened(&self) -> bool {
        matches!(
            self.failure,
            Failure::Lost(_) | Failure::Unusable(_) | Failure::Refused { status: 500.., .. }
        )
    }

    /// Whether GitHub may have refused a commit for its workflow files. It often does not say so.
    pub fn may_be_about_workflows(&self) -> bool {
        self.may_be_forbidden() || self.has_reason(RefusalReason::WorkflowChangeForbidden)
    }

    /// What went wrong, without the request or a remedy.
    pub fn cause(&self) -> String {
        match &self.failure {
            Failure::Unreachable(cause) => format!("cannot reach GitHub: {cause}"),
            Failure::Lost(cause) => format!("GitHub did not answer: {cause}"),
            Failure::Unusable(cause) => format!("cannot use GitHub's reply: {cause}"),
            Failure::RateLimited(pause) => format!(
                "GitHub's rate limit is spent; it asks for a pause of {}",
                humantime::format_duration(*pause)
            ),
            // GraphQL refuses with status 200, which would only confuse the reader.
            Failure::Refused {
                status: 200,
                messages,
            } => format!("GitHub answered: {}", messages.join("; ")),
            Failure::Refused { status, messages } => {
                format!("GitHub answered {status}: {}", messages.join("; "))
            }
        }
    }

    fn remedy(&self) -> String {
        let remedy = match self.failure {
            Failure::Unreachable(_) => {
                "check the network, GITHUB_API_URL and HTTPS_PROXY, then run this again"
            }
            Failure::Unusable(_) => "check that GITHUB_API_URL names GitHub's REST API",
            Failure::RateLimited(_) => "run this again once the limit has lifted",
            Failure::Lost(_) | Failure::Refused { status: 500.., .. } => {
                "run this again when GitHub has recovered"
            }
            Failure::Refused { status, .. } => return self.remedy_for_refusal(status),
        };
        remedy.to_owned()
    }

    fn remedy_for_refusal(&self, status: u16) -> String {
        let permission = self.permission();
        match status {
            301 | 307 => {
                "the repository has moved: update the remote `origin` or GITHUB_REPOSITORY".into()
            }
            401 => "set GITHUB_TOKEN or GH_TOKEN to a token that is still valid".into(),
            403 if self.has_reason(RefusalReason::PullCreationForbidden) => {
                "turn on \"Allow GitHub Actions to create and approve pull requests\" under \
                 Settings > Actions > General (in the organisation first, if there is one), or \
                 use an App token; then run this again"
                    .into()
            }
            // A ref is moved only after GitHub has accepted the commit, so the token can write.
            _ if self.path.starts_with("git/refs") && self.may_be_about_workflows() => format!(
                "besides `{permission}`, GitHub can want the permission `workflows` to move a branch, \
                 which a workflow's own token never has: push the base to the bot's branch yourself, \
                 or merge it in, or use an App token; then run this again"
            ),
            403 => format!(
                "give the token `{permission}` (in a workflow, under the job's `permissions:`), \
                 then run this again"
            ),
            404 => format!(
                "check the name, and that the token has `{permission}` on {}: GitHub hides what \
                 a token may not see",
                self.repository
            ),
            _ => "mend what GitHub names, then run this again".into(),
        }
    }

    /// The workflow permission that this request needs.
    fn permission(&self) -> String {
        let scope = match self.path.split('/').next() {
            // A pull request gets its labels through the routes of issues.
            Some("issues") if !self.path.ends_with("/labels") => "issues",
            Some("pulls" | "issues" | "labels") => "pull-requests",
            Some("statuses") => "statuses",
            Some("actions") => "actions",
            _ => "contents",
        };
        let level = if self.method == Method::GET {
            "read"
        } else {
            "write"
        };
        format!("{scope}: {level}")
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        let request = format!(
            "{} /repos/{}/{}",
            error.method, error.repository, error.path
        );
        Self::internal(error.cause())
            .at(request.trim_end_matches('/'))
            .remedy(error.remedy())
    }
}
