//! Adds up the money that gates report to have spent.

use std::fmt;
use std::iter::Sum;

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
