//! One request to a relayed host, and what a list of them says about a step.

use serde::Serialize;

use super::refusal::{CallRefusal, RefusalCause};
use crate::config::{Amount, SignalKind};

/// It serialises as `from = "calls"` shows it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Call {
    /// With its port, unless that is 443.
    pub host: String,
    pub method: String,
    /// Without the query.
    pub path: String,
    /// `None` if the host has not answered.
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Amount>,
    /// The item of `hosts` that it matched. Unlike `host`, this is no text from the lane.
    #[serde(skip)]
    pub configured_host: String,
    /// Whether it may have cost something that could not be worked out.
    #[serde(skip)]
    pub is_cost_unknown: bool,
    /// Whether it asked a model for work.
    #[serde(skip)]
    pub is_to_model: bool,
    /// The names of the secrets that it carried.
    #[serde(skip)]
    pub secrets: Vec<String>,
    #[serde(skip)]
    pub refusal: Option<CallRefusal>,
}

impl Call {
    pub fn is_answered(&self) -> bool {
        self.status.is_some() && self.refusal.is_none()
    }

    pub fn is_over_budget(&self) -> bool {
        let refusal = self.refusal.as_ref();
        refusal.is_some_and(|refusal| refusal.cause == RefusalCause::Budget)
    }

    fn has_outcome(&self) -> bool {
        self.status.is_some() || self.refusal.is_some()
    }
}

/// Whether a host answered a call that carried a key. If any call was to a model, such a call must
/// have been answered, since programs also send telemetry with their key.
pub fn has_answered_call(calls: &[Call]) -> bool {
    let needs_model = calls.iter().any(|call| call.is_to_model);
    calls.iter().any(|call| {
        call.is_answered() && !call.secrets.is_empty() && (call.is_to_model || !needs_model)
    })
}

/// Returns the call that explains why a step with these calls did not pass, and its refusal.
///
/// That is the last call, or the last one to a model, so that telemetry cannot hide a refusal.
/// A call that was still waiting counts only if none had an outcome.
pub fn deciding_refusal(calls: &[Call]) -> Option<(&Call, CallRefusal)> {
    let ended: Vec<&Call> = calls.iter().filter(|call| call.has_outcome()).collect();
    let Some(last) = ended.last() else {
        let message = "did not answer".to_owned();
        let refusal = CallRefusal::blocked(SignalKind::Network, message);
        return Some((calls.last()?, refusal));
    };
    let last_to_model = ended.iter().rfind(|call| call.is_to_model);
    let last_with_key = ended.iter().rfind(|call| !call.secrets.is_empty());
    for call in [
        last_to_model,
        last_with_key.or(last_to_model).or(Some(last)),
    ] {
        if let Some(call) = call
            && let Some(refusal) = &call.refusal
        {
            return Some((call, refusal.clone()));
        }
    }
    None
}
