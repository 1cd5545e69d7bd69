//! Decides which version of a tool to try next, in the search for the first that breaks a lane.

mod bisection;
mod ends;

pub use bisection::{BisectStep, Bisection};
pub use ends::{KnownResults, SearchEnds};
