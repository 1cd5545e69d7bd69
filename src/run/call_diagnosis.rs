//! Lets the statuses of a step's relayed calls decide between blocked and failed.

use super::problem::Problem;
use crate::config::SignalKind;
use crate::evidence::receipt::ReasonKind;
use crate::relay::{Call, CallRefusal, RefusalCause, deciding_refusal};

pub const HOW_TO_REACH_RELAY: &str = "the program must call a host from `hosts` over HTTPS, and obey HTTPS_PROXY, which Node's `fetch` does from version 22.21";

/// What the relay saw while one step ran.
pub struct StepCalls {
    pub calls: Vec<Call>,
    /// The names of the step's secrets that it got stand-ins for.
    pub relayed_secrets: Vec<String>,
    pub has_other_secrets: bool,
}

impl StepCalls {
    /// Returns what keeps a step from passing although all of its checks hold.
    pub fn problem_despite_pass(&self, has_exited_with_error: bool) -> Option<Problem> {
        // A program may well exit with 0 after a budget has stopped its work.
        let mut calls = self.calls.iter();
        if let Some(call) = calls.find(|call| call.is_to_model && call.is_over_budget()) {
            return Some(refusal_problem(call, call.refusal.as_ref()?));
        }
        // A step that was to fail may have failed only because its key was refused.
        let (call, refusal) = deciding_refusal(&self.calls)?;
        if has_exited_with_error && !call.secrets.is_empty() {
            return Some(refusal_problem(call, &refusal));
        }
        None
    }

    /// Returns the refusal that explains why the step failed, if one does.
    pub fn refusal(&self) -> Option<Problem> {
        if let Some(call) = self.calls.iter().find(|call| call.is_over_budget()) {
            return Some(refusal_problem(call, call.refusal.as_ref()?));
        }
        let (call, refusal) = deciding_refusal(&self.calls)?;
        Some(refusal_problem(call, &refusal))
    }

    /// Whether the provider is known to have served the step, whatever its output says.
    pub fn rule_out_provider_trouble(&self) -> bool {
        // With another secret, the step may have called a provider that the relay does not see.
        self.calls
            .iter()
            .any(|call| call.is_answered() && (call.is_to_model || !self.has_other_secrets))
    }

    /// Corrects a block that was read from the output. A refused key that never passed the relay
    /// was the stand-in, which says nothing about the real one.
    pub fn correct(&self, block: Problem) -> Problem {
        let has_only_stand_ins = !self.relayed_secrets.is_empty() && !self.has_other_secrets;
        if block.kind != ReasonKind::Auth || !has_only_stand_ins || !self.calls.is_empty() {
            return block;
        }
        Problem {
            kind: ReasonKind::Environment,
            message: format!(
                "no call reached the relay, so the program had only a stand-in for {}; {HOW_TO_REACH_RELAY}",
                self.relayed_secrets.join(" and ")
            ),
            suspect_secrets: Vec::new(),
            ..block
        }
    }
}

fn refusal_problem(call: &Call, refusal: &CallRefusal) -> Problem {
    let RefusalCause::Blocked(kind) = refusal.cause else {
        return Problem::new(ReasonKind::Budget, &refusal.message);
    };
    let mut message = format!("{} {}", call.configured_host, refusal.message);
    if kind == SignalKind::Auth && call.secrets.is_empty() {
        message += "; the call had no stand-in in its headers or query, so it got no key";
    }
    Problem {
        suspect_secrets: call.secrets.clone(),
        ..Problem::new(kind.into(), message)
    }
}
