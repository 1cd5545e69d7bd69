//! Asks how commits are related.

use std::collections::HashSet;

use super::repo::Repo;
use crate::support::error::Result;

impl Repo {
    /// Whether `commit` is `later` or one of its ancestors, as far as this clone can tell.
    pub fn is_ancestor(&self, commit: &str, later: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", commit, later])
            .is_ok()
    }

    /// Returns those of `candidates` that are `commit` or its ancestors. All are whole ids, and one
    /// that this clone lacks is left out.
    pub fn ancestors_among(&self, candidates: &[&str], commit: &str) -> Result<HashSet<String>> {
        let mut at_hand = self.list_commits(&["--no-walk"], candidates)?;
        let excluded = format!("^{commit}");
        let elsewhere = self.list_commits(&[], &[candidates, &[&excluded]].concat())?;
        at_hand.retain(|candidate| !elsewhere.contains(candidate));
        Ok(at_hand)
    }

    /// Counts the files outside `.pretag` in which two commits differ.
    pub fn count_differences(&self, one: &str, other: &str) -> Result<usize> {
        let mut count = 0;
        let args = ["diff-tree", "-r", "-z", "--name-only", one, other];
        self.for_each_field(&args, &mut |path| {
            if !path.starts_with(b".pretag/") {
                count += 1;
            }
        })?;
        Ok(count)
    }

    fn list_commits(&self, options: &[&str], revisions: &[&str]) -> Result<HashSet<String>> {
        let args = [&["rev-list", "--ignore-missing"], options, &["--stdin"]].concat();
        let listing = self.run_with_input(&args, revisions.join("\n").as_bytes())?;
        let listing = String::from_utf8_lossy(&listing);
        Ok(listing.lines().map(String::from).collect())
    }
}
