//! Why a request failed: as data for a caller that can recover, and as advice for the user.

use std::time::Duration;

use http::Method;
use serde_json::Value;

use crate::redact::Redactor;
use crate::support::error::Error;

/// How much of a reply that is not GitHub's JSON, such as a proxy's page, is quoted.
const QUOTED_CHARS: usize = 300;

#[derive(Debug)]
pub struct ApiError {
    pub(super) method: Method,
    /// `OWNER/NAME`.
    pub(super) repository: String,
    /// Below the repository.
    pub(super) path: String,
    pub(super) failure: Failure,
}

#[derive(Debug)]
pub(super) enum Failure {
    /// No connection was made, so GitHub saw nothing.
    Unreachable(String),
    /// The request went out, and no whole reply came back.
    Lost(String),
    /// GitHub said yes, with a reply that pretag cannot use.
    Unusable(String),
    /// GitHub did nothing, and wants this long a pause.
    RateLimited(Duration),
    Refused {
        status: u16,
        /// `message`, then each of `errors[]`.
        messages: Vec<String>,
    },
}

impl ApiError {
    /// The status with which GitHub refused.
    pub fn status(&self) -> Option<u16> {
        match self.failure {
            Failure::Refused { status, .. } => Some(status),
            _ => None,
        }
    }

    /// Whether GitHub's `message` or one of its `errors[]` holds this text, in any letter case.
    pub fn says(&self, text: &str) -> bool {
        matches!(&self.failure, Failure::Refused { messages, .. } if mentions(messages, text))
    }

    /// Whether the write may have been made all the same. Read again before redoing it.
    pub fn may_have_happened(&self) -> bool {
        matches!(
            self.failure,
            Failure::Lost(_) | Failure::Unusable(_) | Failure::Refused { status: 500.., .. }
        )
    }

    /// Whether GitHub may have refused a commit for its workflow files. It often does not say so.
    pub fn may_be_about_workflows(&self) -> bool {
        matches!(self.status(), Some(403 | 404)) || self.says("update workflow")
    }

    pub fn cause(&self) -> String {
        match &self.failure {
            Failure::Unreachable(cause) => format!("cannot reach GitHub: {cause}"),
            Failure::Lost(cause) => format!("GitHub did not answer: {cause}"),
            Failure::Unusable(cause) => format!("cannot use GitHub's reply: {cause}"),
            Failure::RateLimited(pause) => format!(
                "GitHub's rate limit is spent; it asks for a pause of {}",
                humantime::format_duration(*pause)
            ),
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
        let permission = self.permission();
        match (&self.failure, self.status()) {
            (Failure::Unreachable(_), _) => {
                "check the network, GITHUB_API_URL and HTTPS_PROXY, then run this again".into()
            }
            (Failure::Unusable(_), _) => "check that GITHUB_API_URL names GitHub's REST API".into(),
            (Failure::RateLimited(_), _) => "run this again once the limit has lifted".into(),
            (Failure::Lost(_), _) | (_, Some(500..)) => {
                "run this again when GitHub has recovered".into()
            }
            (_, Some(301 | 307)) => {
                "the repository has moved: update the remote `origin` or GITHUB_REPOSITORY".into()
            }
            (_, Some(401)) => "set GITHUB_TOKEN or GH_TOKEN to a token that is still valid".into(),
            (_, Some(403)) if self.says("not permitted to create") => {
                "turn on \"Allow GitHub Actions to create and approve pull requests\" under \
                 Settings > Actions > General (in the organisation first, if there is one), or \
                 use an App token; then run this again"
                    .into()
            }
            // The commit was accepted, so the token can write.
            _ if self.path.starts_with("git/refs") && self.may_be_about_workflows() => format!(
                "besides `{permission}`, GitHub can want the permission `workflows` to move a branch, \
                 which a workflow's own token never has: push the base to the bot's branch yourself, \
                 or merge it in, or use an App token; then run this again"
            ),
            (_, Some(403)) => format!(
                "give the token `{permission}` (in a workflow, under the job's `permissions:`), \
                 then run this again"
            ),
            (_, Some(404)) => format!(
                "check the name, and that the token has `{permission}` on {}: GitHub hides what \
                 a token may not see",
                self.repository
            ),
            _ => "put right what GitHub names, then run this again".into(),
        }
    }

    /// The workflow permission that this request needs.
    fn permission(&self) -> String {
        let scope = match self.path.split('/').next() {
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

/// What the body of a refusal says.
pub(super) fn messages(body: &[u8], redactor: &Redactor) -> Vec<String> {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let Some(message) = reply["message"].as_str() else {
        let text = String::from_utf8_lossy(body);
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        // Cut only after redacting: half a token would no longer be recognised.
        let words = redactor.composed(&words);
        return vec![words.chars().take(QUOTED_CHARS).collect()];
    };
    [vec![message.to_owned()], details(&reply)].concat()
}

/// Each of `errors[]`.
pub(super) fn details(reply: &Value) -> Vec<String> {
    let details = reply["errors"].as_array().into_iter().flatten();
    let text = |detail: &Value| match detail.as_str().or(detail["message"].as_str()) {
        Some(text) => text.to_owned(),
        None => detail.to_string(),
    };
    details.map(text).collect()
}

pub(super) fn mentions(messages: &[String], text: &str) -> bool {
    let text = text.to_lowercase();
    let mut messages = messages.iter();
    messages.any(|message| message.to_lowercase().contains(&text))
}
