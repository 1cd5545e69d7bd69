//! Keeps one GitHub issue for each break, for `[workflow] issues = true`.
//!
//! `changes` decides what the issues lack, and `keep` sends that. All that pretag remembers about
//! an issue is in the `marker` at the end of its body.

mod changes;
mod keep;
mod marker;
mod text;

#[cfg(test)]
pub use changes::{IssueScope, issue_changes};
pub use keep::keep_issues;
