//! The trials of one attempt, and the outcome that follows from them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, ReasonKind};
use crate::config::{Amount, TrialRule};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trials {
    /// How many were allowed, and how many had to pass.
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
        let count = |outcome| each.iter().filter(|trial| trial.outcome == outcome).count();
        Self {
            rule,
            passed: count(Outcome::Pass),
            failed: count(Outcome::Fail),
            blocked: count(Outcome::Blocked),
            each,
        }
    }

    /// `None` while a further trial could change it.
    pub fn outcome(&self) -> Option<Outcome> {
        let TrialRule { run, pass } = self.rule;
        let left = run.saturating_sub(self.each.len());
        let spare = run.saturating_sub(pass);
        if self
            .each
            .iter()
            .any(|trial| trial.outcome == Outcome::Cancelled)
        {
            Some(Outcome::Cancelled)
        } else if self.failed > spare {
            Some(Outcome::Fail)
        } else if self.passed >= pass {
            Some(Outcome::Pass)
        } else {
            let is_open = self.passed.saturating_add(left) >= pass
                || self.failed.saturating_add(left) > spare;
            (!is_open).then_some(Outcome::Blocked)
        }
    }

    /// Why these trials cannot belong to a result with this outcome.
    pub fn contradiction(&self, outcome: Outcome) -> Option<&'static str> {
        let adds_up = *self == Self::new(self.rule, self.each.clone());
        let is_earned =
            outcome != Outcome::Pass || (self.passed > 0 && self.outcome() == Some(outcome));
        (!adds_up || !is_earned)
            .then_some("damaged: its `trials` contradict each other, or its `outcome`")
    }
}

/// As pages show it: those that passed, of those that started.
impl fmt::Display for Trials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.passed, self.each.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every way that these trials could go on, to the last one allowed.
    fn endings(rule: TrialRule, so_far: &[Outcome]) -> Vec<Outcome> {
        let count = |wanted| so_far.iter().filter(|it| **it == wanted).count();
        match so_far.len() == rule.run {
            true if count(Outcome::Pass) >= rule.pass => vec![Outcome::Pass],
            true if count(Outcome::Fail) > rule.run - rule.pass => vec![Outcome::Fail],
            true => vec![Outcome::Blocked],
            false => next(so_far).flat_map(|more| endings(rule, &more)).collect(),
        }
    }

    fn next(so_far: &[Outcome]) -> impl Iterator<Item = Vec<Outcome>> {
        let all = [Outcome::Pass, Outcome::Fail, Outcome::Blocked].into_iter();
        all.map(move |outcome| [so_far, &[outcome]].concat())
    }

    #[test]
    fn trials_stop_exactly_when_no_further_one_could_change_the_outcome() {
        for (run, pass) in (1..=5).flat_map(|run| (1..=run).map(move |pass| (run, pass))) {
            let rule = TrialRule { run, pass };
            let mut open = vec![Vec::new()];
            while let Some(so_far) = open.pop() {
                let each = so_far.iter().map(|&outcome| Trial {
                    outcome,
                    reason: None,
                    spend: None,
                });
                let mut possible = endings(rule, &so_far);
                possible.dedup();
                let certain = (possible.len() == 1).then_some(possible[0]);
                assert_eq!(
                    Trials::new(rule, each.collect()).outcome(),
                    certain,
                    "{rule:?} {so_far:?}"
                );
                if certain.is_none() {
                    open.extend(next(&so_far));
                }
            }
        }
    }
}
