//! Shows an outcome on a terminal as a coloured word of a fixed width.

use anstyle::Style;

use crate::evidence::receipt::Outcome;
use crate::support::console::{BAD, GOOD, UNSURE, paint};

/// This fits every outcome except `cancelled`, which is too rare to leave room for.
const USUAL_WIDTH: usize = 8;

/// The outcome in its colour, padded to the usual width.
pub fn badge(outcome: Outcome) -> String {
    badge_with_width(outcome, USUAL_WIDTH)
}

/// The outcome in its colour, padded to this width.
pub fn badge_with_width(outcome: Outcome, width: usize) -> String {
    paint(
        outcome_style(outcome),
        format!("{:<width$}", outcome.to_string()),
    )
}

/// The width of a column that holds the badges of these outcomes.
pub fn badge_width(outcomes: impl Iterator<Item = Outcome>) -> usize {
    outcomes
        .map(|outcome| outcome.to_string().len())
        .fold(USUAL_WIDTH, usize::max)
}

pub fn outcome_style(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Pass => GOOD,
        Outcome::Fail => BAD,
        _ => UNSURE,
    }
}
