//! Works out from the records where a lane is broken, and which upstream version broke it.
//!
//! A `history` holds one lane's results on the branch or on one release. It has a `streak` for each
//! stretch of failing versions, and `grouping` joins the streaks that share a cause into a break.
//! `shared` joins the breaks that one version has caused in several lanes.

mod grouping;
mod history;
mod shared;
mod streak;

pub use grouping::{Break, BrokenContent};
pub use history::ContentHistory;
pub use shared::SharedBreak;
pub use streak::{Blame, FailStreak};
