//! Proposes records through the bot's pull request, and reads those that wait there.

mod branch;
mod breaks;
mod consult;
mod description;
mod extras;
mod lineage;
mod message;
mod origin;
mod outlook;
mod proposal;
mod propose;
mod push;
mod ways;

pub use branch::branch_in_the_way;
pub use consult::consult;
pub use origin::Origin;
pub use propose::{BotPr, Proposed};
