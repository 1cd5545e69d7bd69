//! Counts the trials of one attempt, and derives its outcome from them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, ReasonKind};
use crate::config::{Amount, TrialRule};

/// The trials of one attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trials {
    /// How many trials were allowed, and how many had to pass.
    pub rule: TrialRule,
    pub passed: usize,
    pub failed: usize,
    pub blocked: usize,
    /// Every trial that started, in order. Only the last can be `cancelled`.
    pub each: Vec<Trial>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    pub outcome: Outcome,
    pub reason: Option<ReasonKind>,
    /// The sum of the amounts that could be read.
    pub spend: Option<Amount>,
}

impl Trials {
    pub fn new(rule: TrialRule, each: Vec<Trial>) -> Self {
        Self {
            rule,
            passed: count(&each, Outcome::Pass),
            failed: count(&each, Outcome::Fail),
            blocked: count(&each, Outcome::Blocked),
            each,
        }
    }

    /// Returns the attempt's outcome, or `None` while a further trial could change it.
    pub fn outcome(&self) -> Option<Outcome> {
        let TrialRule { run, pass } = self.rule;
        let allowed_fails = run.saturating_sub(pass);
        if count(&self.each, Outcome::Cancelled) > 0 {
            return Some(Outcome::Cancelled);
        }
        if self.failed > allowed_fails {
            return Some(Outcome::Fail);
        }
        if self.passed >= pass {
            return Some(Outcome::Pass);
        }
        let remaining = run.saturating_sub(self.each.len());
        let can_still_pass = self.passed.saturating_add(remaining) >= pass;
        let can_still_fail = self.failed.saturating_add(remaining) > allowed_fails;
        if can_still_pass || can_still_fail {
            None
        } else {
            Some(Outcome::Blocked)
        }
    }

    /// Returns the trial with this number, counted from 1.
    pub(super) fn by_number(&self, number: usize) -> Option<&Trial> {
        self.each.get(number.checked_sub(1)?)
    }

    /// Whether the totals match the single trials, and the trials earn the pass if `outcome` is one.
    pub(super) fn are_consistent_with(&self, outcome: Outcome) -> bool {
        let totals_match = *self == Self::new(self.rule, self.each.clone());
        let earn_pass = self.passed > 0 && self.outcome() == Some(Outcome::Pass);
        totals_match && (outcome != Outcome::Pass || earn_pass)
    }
}

fn count(trials: &[Trial], outcome: Outcome) -> usize {
    trials
        .iter()
        .filter(|trial| trial.outcome == outcome)
        .count()
}

/// Shows how many trials passed, of those that started, such as `2/3`.
impl fmt::Display for Trials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.passed, self.each.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trials(rule: TrialRule, outcomes: &[Outcome]) -> Trials {
        let each = outcomes.iter().map(|&outcome| Trial {
            outcome,
            reason: None,
            spend: None,
        });
        Trials::new(rule, each.collect())
    }

    fn with_one_more(so_far: &[Outcome]) -> [Vec<Outcome>; 3] {
        [Outcome::Pass, Outcome::Fail, Outcome::Blocked].map(|next| [so_far, &[next]].concat())
    }

    /// Returns the outcome of every way in which the trials could go on to the last one allowed.
    fn possible_outcomes(rule: TrialRule, so_far: &[Outcome]) -> Vec<Outcome> {
        if so_far.len() < rule.run {
            return with_one_more(so_far)
                .iter()
                .flat_map(|longer| possible_outcomes(rule, longer))
                .collect();
        }
        let Trials { passed, failed, .. } = trials(rule, so_far);
        if passed >= rule.pass {
            vec![Outcome::Pass]
        } else if failed > rule.run - rule.pass {
            vec![Outcome::Fail]
        } else {
            vec![Outcome::Blocked]
        }
    }

    fn assert_stops_once_certain(rule: TrialRule, so_far: &[Outcome]) {
        let mut possible = possible_outcomes(rule, so_far);
        possible.dedup();
        let certain = match possible[..] {
            [only] => Some(only),
            _ => None,
        };
        assert_eq!(
            trials(rule, so_far).outcome(),
            certain,
            "{rule:?} {so_far:?}"
        );
        if certain.is_none() {
            for longer in with_one_more(so_far) {
                assert_stops_once_certain(rule, &longer);
            }
        }
    }

    #[test]
    fn trials_stop_exactly_when_no_further_one_could_change_the_outcome() {
        for run in 1..=5 {
            for pass in 1..=run {
                assert_stops_once_certain(TrialRule { run, pass }, &[]);
            }
        }
    }
}
