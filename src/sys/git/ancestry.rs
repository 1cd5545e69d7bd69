//! Asks how commits are related.

use std::collections::{BTreeSet, HashSet};

use super::repo::Repo;
use crate::support::error::Result;

/// The refs that stand for the default branch in a clone, without asking `origin`.
const DEFAULT_BRANCHES: [&str; 5] = [
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
];

/// A branch that has commits which `HEAD` lacks.
pub struct BranchAhead {
    pub tip: String,
    /// The last commit that both have.
    pub fork: String,
}

impl Repo {
    /// The default branch, once for each of its tips that `HEAD` does not contain.
    pub fn default_branches_ahead(&self) -> Result<Vec<BranchAhead>> {
        if self.resolve("HEAD").is_err() {
            return Ok(Vec::new());
        }
        let list = ["for-each-ref", "--format=%(objectname)", "--no-merged=HEAD"];
        let listing = self.run_for_text(&[&list[..], &DEFAULT_BRANCHES].concat())?;
        let mut branches = Vec::new();
        for tip in listing.lines().collect::<BTreeSet<_>>() {
            // A shallow clone may lack the fork.
            if let Ok(fork) = self.run_for_text(&["merge-base", "HEAD", tip]) {
                let tip = tip.to_owned();
                branches.push(BranchAhead { tip, fork });
            }
        }
        Ok(branches)
    }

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
