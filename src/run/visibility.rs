//! Decides how much of what a lane produced may be published.

use std::ops::RangeInclusive;

use crate::lanes::Lane;

/// The step index of all that belongs to no one step, such as collected files and leaked processes.
pub const AFTER_STEPS: usize = usize::MAX;

/// A secret that the config declares, but whose value pretag could not learn and so cannot mask.
#[derive(Debug, Clone)]
pub struct UnknownSecret {
    /// The indexes of the steps whose output may hold the secret.
    pub steps: RangeInclusive<usize>,
    /// Why that output is withheld. It is published, so it holds none of the gate's output.
    pub why: String,
}

/// What may be published of one step's output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepVisibility<'a> {
    /// The output, with its secrets masked.
    Redacted,
    /// Only the digest of the redacted output, as `publish = "summary"` asks.
    DigestOnly,
    /// Nothing but this reason. Even a digest would let someone test guesses at the secret.
    Withheld(&'a str),
}

/// What may be published of each step of a trial.
pub struct Visibility {
    is_summary_only: bool,
    pub unknown_secrets: Vec<UnknownSecret>,
}

impl Visibility {
    pub fn new(lane: &Lane, unknown_secrets: Vec<UnknownSecret>) -> Self {
        Self {
            is_summary_only: !lane.publishes_output(),
            unknown_secrets,
        }
    }

    pub fn for_step(&self, step: usize) -> StepVisibility<'_> {
        let mut secrets = self.unknown_secrets.iter();
        match secrets.find(|secret| secret.steps.contains(&step)) {
            Some(secret) => StepVisibility::Withheld(&secret.why),
            None if self.is_summary_only => StepVisibility::DigestOnly,
            None => StepVisibility::Redacted,
        }
    }

    /// Whether the step's output may be published, once it is redacted.
    pub fn shows(&self, step: usize) -> bool {
        self.for_step(step) == StepVisibility::Redacted
    }

    pub fn may_hold_unknown_secret(&self, step: usize) -> bool {
        matches!(self.for_step(step), StepVisibility::Withheld(_))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_secret_hides_its_steps_even_from_a_digest() {
        let cases = [
            (false, StepVisibility::Redacted),
            (true, StepVisibility::DigestOnly),
        ];
        for (is_summary_only, first_step) in cases {
            let visibility = Visibility {
                is_summary_only,
                unknown_secrets: vec![UnknownSecret {
                    steps: 1..=AFTER_STEPS,
                    why: "why".to_owned(),
                }],
            };
            let withheld = StepVisibility::Withheld("why");
            assert_eq!(visibility.for_step(0), first_step);
            assert_eq!(visibility.for_step(1), withheld);
            assert_eq!(visibility.for_step(AFTER_STEPS), withheld);
        }
    }
}
