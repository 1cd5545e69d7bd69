//! Keeps a lane or a trial from starting once a budget is reached.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::problem::Problem;
use crate::config::Amount;
use crate::evidence::receipt::{ReasonKind, Spend};
use crate::lanes::Lane;
use crate::support::{console, cut};

/// The whole run's.
pub struct Budget {
    limit: Option<Amount>,
    spent: Mutex<Spend>,
}

impl Budget {
    pub fn new(limit: Option<Amount>, lanes: &[&Lane]) -> Self {
        let silent = lanes
            .iter()
            .filter(|lane| lane.is_paid() && !lane.reports_spend());
        let silent: Vec<_> = silent.map(|lane| lane.id.as_str()).collect();
        if limit.is_some() && !silent.is_empty() {
            console::warn(format!(
                "--budget cannot count what {} will spend; give the step that pays a `spend`",
                cut::list(&silent, 5)
            ));
        }
        Self {
            limit,
            spent: Mutex::default(),
        }
    }

    pub fn count(&self, spend: Spend) {
        let mut spent = self.spent();
        *spent = spent.plus(spend);
    }

    /// Whether a lane that has spent `own` in this attempt may start a trial.
    pub fn allows(&self, lane: &Lane, own: Spend) -> Result<(), Problem> {
        if !lane.may_spend() {
            return Ok(());
        }
        within("lane", lane.settings.budget, own)?;
        within("run", self.limit, *self.spent())
    }

    fn spent(&self) -> MutexGuard<'_, Spend> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn within(owner: &str, limit: Option<Amount>, spent: Spend) -> Result<(), Problem> {
    let known = spent.known.unwrap_or_default();
    let message = match limit {
        Some(limit) if known >= limit => {
            format!("the {owner} has spent {known} of its budget of {limit}")
        }
        Some(limit) if spent.is_incomplete => {
            format!("a step's spend is unknown, so the {owner}'s budget of {limit} may be reached")
        }
        _ => return Ok(()),
    };
    Err(Problem::new(ReasonKind::Budget, message))
}
