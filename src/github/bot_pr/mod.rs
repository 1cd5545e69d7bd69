//! Proposes records through the bot's pull request, and reads those that wait there.
//!
//! `propose` is the place to start. It reads the bot's `branch` from `origin`, works out the tree
//! that the branch should hold as a `proposal`, and has `publish` bring that to GitHub.

mod branch;
mod candidates;
mod carried;
mod commit_message;
mod description;
mod extras;
mod issue_upkeep;
mod lineage;
mod merge;
mod merged_verdict;
mod new_fails;
mod origin;
mod proposal;
mod propose;
mod publish;
mod push;
mod unmerged_records;
mod upstream_breaks;

pub use branch::branch_in_the_way;
pub use origin::OriginRemote;
pub use propose::{BotPr, BotPrContents, BotPrOutcome};
pub use unmerged_records::add_unmerged_records;
