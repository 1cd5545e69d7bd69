//! Keeps a lane or a trial from starting once a budget is reached.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::problem::Problem;
use crate::config::Amount;
use crate::evidence::receipt::{ReasonKind, Spend};
use crate::lanes::Lane;
use crate::support::{console, cut};

/// The limit of `--budget`, and what all lanes of the run have spent so far.
pub struct RunBudget {
    limit: Option<Amount>,
    spent: Mutex<Spend>,
}

impl RunBudget {
    /// Warns of the paid lanes that the limit cannot cover, because they report no spend.
    pub fn new(limit: Option<Amount>, lanes: &[&Lane]) -> Self {
        let uncounted_ids: Vec<_> = lanes
            .iter()
            .filter(|lane| lane.is_paid() && !lane.reports_spend())
            .map(|lane| lane.id.as_str())
            .collect();
        if limit.is_some() && !uncounted_ids.is_empty() {
            console::warn(format!(
                "--budget cannot count what {} will spend; give the step that pays a `spend`",
                cut::list(&uncounted_ids, 5)
            ));
        }
        Self {
            limit,
            spent: Mutex::default(),
        }
    }

    pub fn add(&self, spend: Spend) {
        let mut spent = self.lock_spent();
        *spent = spent.plus(spend);
    }

    /// Fails if the lane's own budget or the run's forbids another trial. `lane_spend` is what the
    /// lane's earlier trials in this run have spent.
    pub fn check(&self, lane: &Lane, lane_spend: Spend) -> Result<(), Problem> {
        if !lane.may_spend() {
            return Ok(());
        }
        check_limit("lane", lane.settings.budget, lane_spend)?;
        check_limit("run", self.limit, *self.lock_spent())
    }

    fn lock_spent(&self) -> MutexGuard<'_, Spend> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn check_limit(owner: &str, limit: Option<Amount>, spent: Spend) -> Result<(), Problem> {
    let Some(limit) = limit else {
        return Ok(());
    };
    let known = spent.known.unwrap_or_default();
    let message = if known >= limit {
        format!("the {owner} has spent {known} of its budget of {limit}")
    } else if spent.is_incomplete {
        format!("a step's spend is unknown, so the {owner}'s budget of {limit} may be reached")
    } else {
        return Ok(());
    };
    Err(Problem::new(ReasonKind::Budget, message))
}
