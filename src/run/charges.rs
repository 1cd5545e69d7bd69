//! Works out how much of a budget one attempt has used, even where an amount is unknown.

use crate::config::Amount;
use crate::evidence::receipt::{Outcome, Spend, SpendHistory};

/// What counts against a budget.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Charge {
    Of(Amount),
    /// Stands for an unknown amount that nothing gives a size. It is above every amount.
    AllThatIsLeft,
}

impl Charge {
    pub const NOTHING: Self = Self::Of(Amount::ZERO);

    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Of(left), Self::Of(right)) => Self::Of(left.plus(right)),
            _ => Self::AllThatIsLeft,
        }
    }

    pub fn minus(self, amount: Amount) -> Self {
        match self {
            Self::Of(charged) => Self::Of(charged.minus(amount)),
            Self::AllThatIsLeft => self,
        }
    }
}

/// What a trial has cost so far, by one way of measuring it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TrialCost {
    pub known: Option<Amount>,
    /// How many tries of steps, or how many calls, cost something that is not known.
    pub unknown_amounts: usize,
}

/// The costs of one attempt's trials.
#[derive(Debug, Default)]
pub struct AttemptCharges {
    /// The gate's `budget`.
    limit: Option<Amount>,
    most_trials: usize,
    history: SpendHistory,
    ended_trials: Vec<TrialCost>,
    /// The running trial's cost according to its `spend` keys.
    reported: TrialCost,
    /// The running trial's cost according to the relay.
    metered: TrialCost,
}

impl AttemptCharges {
    pub fn new(limit: Option<Amount>, most_trials: usize, history: SpendHistory) -> Self {
        Self {
            limit,
            most_trials,
            history,
            ..Self::default()
        }
    }

    pub fn limit(&self) -> Option<Amount> {
        self.limit
    }

    pub fn set_reported(&mut self, cost: TrialCost) {
        self.reported = cost;
    }

    pub fn set_metered(&mut self, cost: TrialCost) {
        self.metered = cost;
    }

    /// Replaces the running trial's cost with its final `spend`.
    pub fn end_trial(&mut self, outcome: Outcome, spend: Spend) {
        let unknown_amounts = if spend.is_incomplete {
            self.running_trial().unknown_amounts.max(1)
        } else {
            self.history.add_trial(outcome, spend.known);
            0
        };
        self.ended_trials.push(TrialCost {
            known: spend.known,
            unknown_amounts,
        });
        self.reported = TrialCost::default();
        self.metered = TrialCost::default();
    }

    pub fn known(&self) -> Amount {
        self.trials().filter_map(|trial| trial.known).sum()
    }

    /// The known amounts, and an estimate for each unknown one. A later trial can correct that.
    pub fn charge(&self) -> Charge {
        let unknown_amounts = self.trials().map(|trial| trial.unknown_amounts).sum();
        let estimate = self.history.unknown_amount(self.limit, self.most_trials);
        match (unknown_amounts, estimate) {
            (0, _) => Charge::Of(self.known()),
            (count, Some(each)) => Charge::Of(self.known().plus(each.times(count))),
            (_, None) => Charge::AllThatIsLeft,
        }
    }

    fn trials(&self) -> impl Iterator<Item = TrialCost> {
        let ended = self.ended_trials.iter().copied();
        ended.chain([self.running_trial()])
    }

    /// The relay and the `spend` keys describe the same calls, so their amounts are not added.
    fn running_trial(&self) -> TrialCost {
        if self.metered == TrialCost::default() {
            return self.reported;
        }
        TrialCost {
            known: self.metered.known.max(self.reported.known),
            ..self.metered
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amount(text: &str) -> Amount {
        text.parse().unwrap()
    }

    fn cost(known: &str, unknown_amounts: usize) -> TrialCost {
        TrialCost {
            known: known.parse().ok(),
            unknown_amounts,
        }
    }

    #[test]
    fn an_unknown_amount_is_charged_by_the_best_that_is_known() {
        let mut unlimited = AttemptCharges::new(None, 5, SpendHistory::default());
        unlimited.end_trial(Outcome::Fail, Spend::UNKNOWN);
        assert_eq!(unlimited.charge(), Charge::AllThatIsLeft);

        let mut charges = AttemptCharges::new(Some(amount("10")), 5, SpendHistory::default());
        for (outcome, spend, wanted) in [
            (Outcome::Fail, Spend::UNKNOWN, "2"),
            (Outcome::Blocked, Spend::exactly(amount("0.01")), "2.01"),
            (Outcome::Fail, Spend::exactly(amount("0")), "2.01"),
            (Outcome::Pass, Spend::exactly(amount("0.5")), "1.01"),
            (Outcome::Pass, Spend::exactly(amount("0.2")), "1.21"),
        ] {
            charges.end_trial(outcome, spend);
            assert_eq!(charges.charge(), Charge::Of(amount(wanted)), "{spend}");
        }
    }

    #[test]
    fn a_call_that_a_step_also_reports_counts_once() {
        for (reported, metered, wanted) in [
            (cost("1", 0), cost("1", 0), "1"),
            (cost("3", 0), cost("1", 0), "3"),
            (cost("", 1), cost("1", 0), "1"),
            (cost("1", 0), cost("1", 2), "5"),
            (cost("1", 1), cost("", 0), "3"),
        ] {
            let mut charges = AttemptCharges::new(Some(amount("10")), 5, SpendHistory::default());
            charges.set_reported(reported);
            charges.set_metered(metered);
            assert_eq!(charges.charge(), Charge::Of(amount(wanted)));
        }
    }
}
