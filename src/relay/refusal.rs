//! Tells a provider that refused to serve from one that answered.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use crate::config::SignalKind;

/// Providers share statuses among causes, so their error object tells these apart. The first that
/// fits wins.
const CAUSES_BY_WORDS: [(SignalKind, &str); 6] = [
    (SignalKind::RateLimit, r"per.?minute"),
    (
        SignalKind::Quota,
        r"quota|billing|credit|balance|(usage|spend|spending).limit|per.?day",
    ),
    (
        SignalKind::Auth,
        r"authentication|(invalid|incorrect|expired).{0,3}api.?key|api.?key.{0,3}(not valid|invalid|expired)|organization has been disabled",
    ),
    (
        SignalKind::ModelAccess,
        r"model.not.found|(invalid|unknown|unsupported|access to).model|model\b.{0,80}(not exist|not found|decommissioned|retired|no longer available)",
    ),
    (SignalKind::RateLimit, r"rate.?limit|resource.exhausted"),
    (
        SignalKind::Overloaded,
        r"overloaded|unavailable|server_error|api_error",
    ),
];

static CAUSES: LazyLock<Vec<(SignalKind, Regex)>> = LazyLock::new(|| {
    let mut causes = Vec::new();
    for (kind, words) in CAUSES_BY_WORDS {
        let regex = RegexBuilder::new(words).case_insensitive(true).build();
        causes.push((kind, regex.expect("the expression is valid")));
    }
    causes
});

/// Why a call was not served.
#[derive(Debug, Clone)]
pub struct CallRefusal {
    pub cause: RefusalCause,
    /// Completes a sentence that starts with the host. It holds no text from the lane or the reply.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RefusalCause {
    /// The provider, the network or the machine.
    Blocked(SignalKind),
    /// The relay itself refused, because a budget is spent.
    Budget,
}

impl CallRefusal {
    pub fn blocked(kind: SignalKind, message: String) -> Self {
        let cause = RefusalCause::Blocked(kind);
        Self { cause, message }
    }

    /// Returns `None` for an answer, which includes a complaint about the request itself.
    pub fn from_reply(status: u16, error: Option<&str>, is_to_model: bool) -> Option<Self> {
        let kind = refusal_kind(status, error.and_then(kind_by_words), is_to_model)?;
        let message = match status {
            ..400 => format!("answered {status}, but then gave an error"),
            _ => format!("refused the call with {status}"),
        };
        Some(Self::blocked(kind, message))
    }
}

fn kind_by_words(error: &str) -> Option<SignalKind> {
    let (kind, _) = CAUSES.iter().find(|(_, words)| words.is_match(error))?;
    Some(*kind)
}

fn refusal_kind(
    status: u16,
    by_words: Option<SignalKind>,
    is_to_model: bool,
) -> Option<SignalKind> {
    use SignalKind::{Auth, ModelAccess, Overloaded, Quota, RateLimit};
    match (status, by_words) {
        (402, _) | (403 | 429, Some(Quota)) => Some(Quota),
        (403, Some(kind @ (ModelAccess | RateLimit))) => Some(kind),
        (401 | 403, _) => Some(Auth),
        (429, _) => Some(RateLimit),
        (408 | 500.., _) => Some(Overloaded),
        (404 | 410, _) if is_to_model => Some(ModelAccess),
        (400, Some(kind @ (Auth | Quota | ModelAccess))) if is_to_model => Some(kind),
        // A stream has sent its status before it fails.
        (200, kind) if is_to_model => kind,
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_decides_and_the_error_tells_causes_apart() {
        use SignalKind::{Auth, ModelAccess, Overloaded, Quota, RateLimit};
        let cases = [
            (401, "", Some(Auth)),
            (400, "API key not valid. Please pass", Some(Auth)),
            (400, "Your credit balance is too low", Some(Quota)),
            (429, "insufficient_quota", Some(Quota)),
            (429, "quota: GenerateRequestsPerMinute", Some(RateLimit)),
            (429, "", Some(RateLimit)),
            (403, "does not have access to model x", Some(ModelAccess)),
            (404, "", Some(ModelAccess)),
            (529, "", Some(Overloaded)),
            (200, "overloaded_error", Some(Overloaded)),
            (400, "max_tokens: field required", None),
            (413, "request_too_large", None),
            (200, "", None),
        ];
        for (status, error, wanted) in cases {
            let found = refusal_kind(status, kind_by_words(error), true);
            assert_eq!(found, wanted, "{status} {error}");
        }
        assert_eq!(refusal_kind(404, None, false), None);
    }
}
