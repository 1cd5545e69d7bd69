//! Lists the paths at which a lane did not run on the commit, and tells the user what to do.

use std::collections::BTreeMap;

use crate::support::{console, cut};
use crate::sys::git::{DiskGap, Snapshot};

/// How many files or lanes a message names.
pub const MAX_NAMED: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DirtyCause {
    Uncommitted,
    Untracked,
    Gap(DiskGap),
    /// The path was written while several lanes ran, so any of them may have seen it half done.
    Overlap,
    /// The lane left the file changed in the user's checkout.
    LeftChanged,
    /// The lane left the file changed in a checkout of its own.
    Rewritten,
}

/// The paths that are not known to be the commit's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct DirtyPaths(BTreeMap<String, DirtyCause>);

impl DirtyPaths {
    /// A path keeps the cause that it was first added with.
    pub fn add(&mut self, cause: DirtyCause, paths: impl IntoIterator<Item = impl Into<String>>) {
        for path in paths {
            self.0.entry(path.into()).or_insert(cause);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (path, cause) in &other.0 {
            self.add(*cause, [path]);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Warns that these lanes cannot be recorded, unless there is no dirty path.
    pub fn warn(&self, lanes: &[&str]) {
        if !self.is_empty() {
            let lanes = cut::list(lanes, MAX_NAMED);
            let why = self.explain();
            console::warn(format!(
                "`record` will refuse {lanes} as dirty, because of these files:{why}"
            ));
        }
    }

    /// Returns one line for each cause, with its files and its remedy.
    pub fn explain(&self) -> String {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for (path, cause) in &self.0 {
            by_cause.entry(*cause).or_default().push(path.as_str());
        }
        let lines = by_cause.into_iter().map(|(cause, paths)| {
            let (description, remedy) = cause.description_and_remedy();
            format!(
                "\n  {description}: {}; {remedy}",
                cut::list(&paths, MAX_NAMED)
            )
        });
        lines.collect()
    }
}

impl DirtyCause {
    /// Names the cause for a path at which `disk` differs from `commit`.
    pub fn of_difference(path: &str, commit: &Snapshot, disk: &Snapshot) -> Self {
        let is_tracked = disk.get(path).is_some_and(|entry| entry.is_tracked());
        if is_tracked || commit.get(path).is_some() {
            Self::Uncommitted
        } else {
            Self::Untracked
        }
    }

    fn description_and_remedy(self) -> (&'static str, &'static str) {
        match self {
            Self::Uncommitted | Self::Gap(DiskGap::EditedSubmodule) => (
                "not as in the commit",
                "commit or undo your changes; if the gate does not read a file, list it under `ignore`",
            ),
            Self::Untracked => (
                "not tracked by git",
                "commit what the gate needs, and remove the rest or list it in .gitignore",
            ),
            Self::Gap(DiskGap::MissingFile) => (
                "not on disk",
                "widen the sparse checkout, or set `workdir = \"checkout\"`",
            ),
            Self::Gap(DiskGap::MissingSubmodule) => (
                "a submodule that is not checked out",
                "run `git submodule update --init --recursive`, or for Actions `pretag workflow`",
            ),
            Self::Gap(DiskGap::LfsPointer) => (
                "an LFS pointer, not the content",
                "run `git lfs pull`, or for Actions `pretag workflow`",
            ),
            Self::Gap(DiskGap::ExecutableOnlyOnDisk) => (
                "executable on disk but not in the commit",
                "commit that with `git add --chmod=+x`, or undo it",
            ),
            Self::Overlap => (
                "written while another lane ran too",
                "give the gate that writes there `workdir = \"checkout\"` or `exclusive = true`",
            ),
            Self::LeftChanged => (
                "left changed by the lane",
                "restore it in teardown, or set `workdir = \"checkout\"` and list it under `rewrites`",
            ),
            Self::Rewritten => (
                "left changed in the lane's checkout",
                "if the gate is meant to change it, list it under `rewrites`",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cause_gets_one_bounded_line() {
        let mut differences = DirtyPaths::default();
        differences.add(DirtyCause::Uncommitted, "gfedcba".chars());
        differences.add(DirtyCause::Gap(DiskGap::MissingFile), ["a", "z"]);
        let text = differences.explain();
        let lines: Vec<_> = text.trim().lines().collect();
        assert_eq!(lines.len(), 2);
        assert!(lines[0].contains(": a, b, c, d, e and 2 more; commit"));
        assert!(lines[1].contains("not on disk: z; widen"));
    }
}
