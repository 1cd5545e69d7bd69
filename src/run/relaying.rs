//! Runs the relay for one trial, and says what its calls mean for the trial.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;

use secrecy::ExposeSecret;

use super::budget::AttemptBudget;
use super::call_diagnosis::HOW_TO_REACH_RELAY;
use super::problem::Problem;
use crate::config::Config;
use crate::evidence::receipt::{ReasonKind, Spend};
use crate::lanes::Lane;
use crate::redact::Secret;
use crate::relay::{CallCosts, CallLedger, Relay, RelayOptions, RelayedKey, has_answered_call};
use crate::support::environment::Environment;
use crate::support::files;

/// The relay of a trial that has secrets with `hosts`.
pub struct TrialRelay {
    relay: Relay,
    pub ledger: CallLedger,
    /// What the steps get in place of those secrets.
    pub stand_ins: Vec<Secret>,
}

impl TrialRelay {
    pub fn start(
        secrets: &[Secret],
        config: &Config,
        budget: &AttemptBudget,
    ) -> Result<Self, Problem> {
        let mut keys = Vec::new();
        for secret in secrets {
            let key = RelayedKey::new(secret, config.hosts_of(&secret.name)).map_err(|error| {
                Problem::environment(format!(
                    "{} cannot be relayed, because {error}; check its value, or remove its `hosts`",
                    secret.name
                ))
            })?;
            keys.push(key);
        }
        let stand_ins = keys.iter().map(|key| key.stand_in.clone()).collect();
        let ledger = CallLedger::new(Arc::new(budget.clone()));
        let options = RelayOptions {
            keys,
            prices: config.prices.clone(),
            ledger: ledger.clone(),
        };
        Ok(Self {
            relay: Relay::start(options).map_err(cannot_start)?,
            ledger,
            stand_ins,
        })
    }

    /// Returns the environment that leads programs through the relay, and holds no real key under
    /// any name. The relay's certificates are written to `folder`.
    pub fn environment(
        &self,
        inherited: &Environment,
        lane: &Lane,
        folder: &Path,
    ) -> Result<Environment, Problem> {
        let mut environment = Environment::default();
        for (name, value) in inherited.iter() {
            environment.insert(name.clone(), self.without_keys(value));
        }
        let variables = self.relay.variables(folder, inherited);
        for (name, value) in variables.map_err(cannot_start)? {
            if !lane.settings.env.contains_key(&name) {
                environment.insert(name, value);
            }
        }
        Ok(environment)
    }

    /// Refuses to hand the lane another secret that holds a relayed key.
    pub fn require_no_key_in(&self, other: &Secret) -> Result<(), Problem> {
        let mut value = other.value.expose_secret().to_vec();
        if !self.relay.hide_keys(&mut value) {
            return Ok(());
        }
        Err(Problem::environment(format!(
            "{0} holds the value of a secret with `hosts`, which the lane must not get; give {0} `hosts` too, or take it out of the lane's `secrets`",
            other.name
        )))
    }

    /// Call it once the trial's processes have ended.
    pub fn stop(&mut self) {
        self.relay.stop();
    }

    /// A paid lane proves nothing unless its provider has answered.
    pub fn require_answered_call(&self, lane: &Lane) -> Result<(), Problem> {
        if !lane.is_paid() || lane.steps.is_empty() || has_answered_call(&self.ledger.all()) {
            return Ok(());
        }
        let names: Vec<&str> = self
            .stand_ins
            .iter()
            .map(|secret| secret.name.as_str())
            .collect();
        let message = format!(
            "the steps passed, but no call with {} was answered; {HOW_TO_REACH_RELAY}",
            names.join(" or ")
        );
        Err(Problem::new(ReasonKind::NoCall, message))
    }

    /// What the trial has spent, given what its steps' `spend` keys report.
    pub fn total_spend(&self, reported: Spend) -> Spend {
        let calls = self.ledger.all();
        let metered = metered_spend(self.ledger.costs());
        if metered.is_reported() {
            larger_spend(metered, reported)
        } else if reported.is_reported() || calls.is_empty() || has_answered_call(&calls) {
            reported
        } else {
            // Every call was refused.
            Spend::exactly(Default::default())
        }
    }

    fn without_keys(&self, value: &OsString) -> OsString {
        let mut bytes = value.as_encoded_bytes().to_vec();
        if self.relay.hide_keys(&mut bytes) {
            files::os_string(&bytes)
        } else {
            value.clone()
        }
    }
}

fn metered_spend(costs: CallCosts) -> Spend {
    Spend {
        known: costs.priced(),
        is_incomplete: costs.unknown_calls > 0,
    }
}

/// Both amounts describe the same calls, so adding them would count those twice.
fn larger_spend(metered: Spend, reported: Spend) -> Spend {
    if reported.known > metered.known {
        reported
    } else {
        metered
    }
}

fn cannot_start(error: io::Error) -> Problem {
    Problem::environment(format!("the relay cannot start: {error}"))
}
