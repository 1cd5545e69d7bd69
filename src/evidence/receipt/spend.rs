//! What was spent, as far as it is known.

use std::fmt;
use std::iter::Sum;

use crate::config::Amount;

/// The default is for work that reports no spend.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spend {
    /// The sum of the amounts that could be read.
    pub known: Option<Amount>,
    /// Whether an amount could not be read. That one is unknown, not zero.
    pub is_incomplete: bool,
}

impl Spend {
    pub const UNKNOWN: Self = Self {
        known: None,
        is_incomplete: true,
    };

    pub fn of(amount: Amount) -> Self {
        Self {
            known: Some(amount),
            is_incomplete: false,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            known: self
                .known
                .into_iter()
                .chain(other.known)
                .reduce(Amount::plus),
            is_incomplete: self.is_incomplete || other.is_incomplete,
        }
    }

    /// Takes in a running total. One below what is known cannot include that, and is added.
    pub fn up_to(self, total: Self) -> Self {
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
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Self::plus)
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
