//! Runs other programs: supervised commands, git and jq.

pub mod git;
pub mod jq;
pub mod process;
