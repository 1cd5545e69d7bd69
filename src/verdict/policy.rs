//! What each policy asks of a lane.

use crate::config::Policy;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::State;

/// The policy of a lane that `--require` names. Requiring an advisory lane means that it must pass.
pub fn when_required(declared: Policy) -> Policy {
    match declared {
        Policy::Advisory => Policy::MustPass,
        other => other,
    }
}

/// Whether a lane in this state meets the policy, given that the result behind it is recorded.
pub fn is_met(policy: Policy, state: State) -> bool {
    match policy {
        Policy::MustPass => matches!(state, State::Pass | State::Waived),
        Policy::MustRecord => matches!(state, State::Pass | State::Waived | State::Fail),
        Policy::Advisory => true,
    }
}

/// The state that a fresh, trusted result gives its lane. A skipped or cancelled one gives none.
pub fn state_after(outcome: Outcome) -> Option<State> {
    match outcome {
        Outcome::Pass => Some(State::Pass),
        Outcome::Fail => Some(State::Fail),
        Outcome::Waived => Some(State::Waived),
        Outcome::Blocked => Some(State::Blocked),
        Outcome::Skipped | Outcome::Cancelled => None,
    }
}
