//! Decides what a scheduled run does.
//!
//! `due` judges one lane, `follow_ups` adds second tries and searches, `obstacles` finds the lanes
//! that could not get a result anyway, and `narrowing` applies them all to a request.

mod due;
mod follow_ups;
mod narrowing;
mod obstacles;

#[cfg(test)]
pub use due::LaneSchedule;
pub use due::has_stayed_behind;
pub use narrowing::{ScheduleFindings, narrow_to_due};
