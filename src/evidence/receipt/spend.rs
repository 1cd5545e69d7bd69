//! Adds up the money that gates report to have spent.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::Sum;

use super::{Outcome, Trials};
use crate::config::Amount;

/// What was spent, as far as it is known. The default stands for work that reports no spend.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spend {
    /// The sum of the amounts that could be read.
    pub known: Option<Amount>,
    /// Whether an amount could not be read. Such an amount is unknown, not zero.
    pub is_incomplete: bool,
}

impl Spend {
    pub const UNKNOWN: Self = Self {
        known: None,
        is_incomplete: true,
    };

    pub fn exactly(amount: Amount) -> Self {
        Self {
            known: Some(amount),
            is_incomplete: false,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        let known = match (self.known, other.known) {
            (Some(left), Some(right)) => Some(left.plus(right)),
            (left, right) => left.or(right),
        };
        Self {
            known,
            is_incomplete: self.is_incomplete || other.is_incomplete,
        }
    }

    /// Returns the spend after a step has reported a running total. A total below the spend so far
    /// cannot include that spend, so it is added instead.
    pub fn with_running_total(self, total: Self) -> Self {
        if total.known.is_some() && total.known >= self.known {
            total
        } else {
            self.plus(total)
        }
    }

    pub fn is_reported(self) -> bool {
        self != Self::default()
    }
}

impl Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(spends: I) -> Self {
        spends.fold(Self::default(), Self::plus)
    }
}

impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.known, self.is_incomplete) {
            (Some(amount), false) => amount.fmt(f),
            (Some(amount), true) => write!(f, "at least {amount}"),
            (None, _) => f.write_str("an unknown amount"),
        }
    }
}

/// What a lane's earlier attempts say about its cost.
///
/// Only what ran to a pass or a fail counts, since anything else was cut short and so was cheaper.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SpendHistory {
    /// What the last attempt with a known amount spent.
    pub last: Spend,
    /// The most that one trial is known to have cost. It is never zero.
    costliest_trial: Option<Amount>,
}

/// By the lane's id.
pub type SpendHistories = BTreeMap<String, SpendHistory>;

impl SpendHistory {
    /// Takes in an attempt that is newer than the others.
    pub fn add_attempt(&mut self, outcome: Outcome, spend: Spend, trials: Option<&Trials>) {
        if ran_to_its_end(outcome) && spend.known.is_some() {
            self.last = spend;
        }
        match trials {
            Some(trials) => {
                for trial in &trials.each {
                    self.add_trial(trial.outcome, trial.spend);
                }
            }
            None if spend.is_incomplete => {}
            None => self.add_trial(outcome, spend.known),
        }
    }

    pub fn add_trial(&mut self, outcome: Outcome, cost: Option<Amount>) {
        if ran_to_its_end(outcome) && cost > Some(Amount::ZERO) {
            self.costliest_trial = self.costliest_trial.max(cost);
        }
    }

    /// What a budget is charged for an unknown amount, given the gate's `budget` and how many
    /// trials share it. `None` stands for all that is left.
    pub fn unknown_amount(&self, budget: Option<Amount>, most_trials: usize) -> Option<Amount> {
        let share = budget.map(|budget| budget.divided_by(most_trials));
        self.costliest_trial.or(share)
    }
}

fn ran_to_its_end(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Pass | Outcome::Fail)
}
