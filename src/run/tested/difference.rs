//! The ways in which what a lane ran on is not the commit, and what to do about each.

use std::collections::BTreeMap;

use crate::support::{console, cut};
use crate::sys::git::Gap;

/// How many files or lanes a message names.
pub const NAMED: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    Uncommitted,
    Gap(Gap),
    /// Written while several lanes ran, so that any of them may have seen it half way.
    Overlap,
}

/// The watched paths that are not known to be the commit's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Differences(BTreeMap<String, Cause>);

impl Differences {
    /// A path keeps the cause that it was first added with.
    pub fn add(&mut self, cause: Cause, paths: impl IntoIterator<Item = impl Into<String>>) {
        for path in paths {
            self.0.entry(path.into()).or_insert(cause);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other
            .0
            .iter()
            .for_each(|(path, cause)| self.add(*cause, [path]));
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|path, _| keep(path));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Tells the user, if there are any.
    pub fn warn(&self, lanes: &[&str]) {
        if !self.is_empty() {
            let lanes = cut::list(lanes, NAMED);
            let why = self.explain();
            console::warn(format!(
                "`record` will refuse {lanes} as dirty, for these watched files:{why}"
            ));
        }
    }

    /// One line for each cause, with its files and its remedy.
    fn explain(&self) -> String {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for (path, cause) in &self.0 {
            by_cause.entry(*cause).or_default().push(path.as_str());
        }
        let lines = by_cause.into_iter().map(|(cause, paths)| {
            let (what, remedy) = cause.words();
            format!("\n  {what}: {}; {remedy}", cut::list(&paths, NAMED))
        });
        lines.collect()
    }
}

impl Cause {
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Uncommitted | Self::Gap(Gap::Edited) => {
                ("not as in the commit", "commit your changes, or undo them")
            }
            Self::Gap(Gap::Absent) => (
                "not on disk",
                "widen the sparse checkout, or set `workdir = \"checkout\"`",
            ),
            Self::Gap(Gap::Submodule) => (
                "a submodule that is not checked out",
                "run `git submodule update --init --recursive`, or for Actions `pretag workflow`",
            ),
            Self::Gap(Gap::Pointer) => (
                "an LFS pointer, not the content",
                "run `git lfs pull`, or for Actions `pretag workflow`",
            ),
            Self::Gap(Gap::Executable) => (
                "executable on disk but not in the commit",
                "commit that with `git add --chmod=+x`, or undo it",
            ),
            Self::Overlap => (
                "written while another lane ran too",
                "give the gate that writes there `workdir = \"checkout\"` or `exclusive = true`",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cause_gets_one_bounded_line() {
        let mut differences = Differences::default();
        differences.add(Cause::Uncommitted, "gfedcba".chars());
        differences.add(Cause::Gap(Gap::Absent), ["a", "z"]);
        let text = differences.explain();
        let lines: Vec<_> = text.trim().lines().collect();
        assert_eq!(lines.len(), 2);
        assert!(lines[0].contains(": a, b, c, d, e and 2 more; commit"));
        assert!(lines[1].contains("not on disk: z; widen"));
    }
}
