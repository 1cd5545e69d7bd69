//! Reads the messages with which GitHub refuses a request. No other file depends on their wording.

use serde_json::Value;

use crate::redact::Redactor;

/// How much to quote of a reply that is not GitHub's JSON, such as a proxy's error page.
const QUOTED_CHARS: usize = 300;

/// A reason for a refusal that only GitHub's message reveals, because its status has other uses.
#[derive(Debug, Clone, Copy)]
pub enum RefusalReason {
    RateLimited,
    /// The token may not change a workflow file.
    WorkflowChangeForbidden,
    /// The repository's settings keep Actions from opening pull requests.
    PullCreationForbidden,
    /// The pull request is so new that a part of GitHub does not know it yet.
    PullNotKnownYet,
    SquashForbidden,
    /// The server is too old to answer a dispatch with the id of the run.
    RunDetailsUnsupported,
    NoSuchRef,
    /// A person has turned the workflow off, or GitHub has, for want of activity.
    WorkflowDisabled,
    /// The pushed workflow cannot be dispatched, or lacks an input that was sent.
    WorkflowOutdated,
}

impl RefusalReason {
    /// Whether one of GitHub's messages gives this reason.
    pub(super) fn is_given_in(self, messages: &[String]) -> bool {
        messages.iter().any(|message| {
            let message = message.to_lowercase();
            self.phrases().iter().any(|phrase| message.contains(phrase))
        })
    }

    /// The phrases by which to recognise this reason, in lower case.
    fn phrases(self) -> &'static [&'static str] {
        match self {
            Self::RateLimited => &["rate limit"],
            Self::WorkflowChangeForbidden => &["update workflow"],
            Self::PullCreationForbidden => &["not permitted to create"],
            Self::PullNotKnownYet => &["could not resolve"],
            Self::SquashForbidden => &["squash"],
            Self::RunDetailsUnsupported => &["return_run_details"],
            Self::NoSuchRef => &["no ref found"],
            Self::WorkflowDisabled => &["disabled workflow"],
            Self::WorkflowOutdated => &["unexpected inputs", "workflow_dispatch"],
        }
    }
}

/// The messages in the body of a refusal: its `message`, then each entry of its `errors`.
pub(super) fn refusal_messages(body: &[u8], redactor: &Redactor) -> Vec<String> {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let Some(message) = reply["message"].as_str() else {
        return vec![excerpt(body, redactor)];
    };
    let mut messages = vec![message.to_owned()];
    messages.extend(listed_errors(&reply));
    messages
}

/// The text of each entry in a reply's `errors`.
pub(super) fn listed_errors(reply: &Value) -> Vec<String> {
    let Some(errors) = reply["errors"].as_array() else {
        return Vec::new();
    };
    errors
        .iter()
        .map(|error| match error.as_str().or(error["message"].as_str()) {
            Some(text) => text.to_owned(),
            None => error.to_string(),
        })
        .collect()
}

/// The start of a body, on one line.
fn excerpt(body: &[u8], redactor: &Redactor) -> String {
    let text = String::from_utf8_lossy(body);
    let words: Vec<_> = text.split_whitespace().collect();
    // Redact before cutting, because half a token would no longer be recognised.
    let redacted = redactor.composed(&words.join(" "));
    redacted.chars().take(QUOTED_CHARS).collect()
}
