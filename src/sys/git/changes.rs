//! Finds what differs between commits, without listing the files that do not.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::entry::{GitEntry, parse_mode, split_fields};
use super::repo::Repo;
use super::snapshot::Snapshot;
use crate::support::error::Result;

/// Each path that differs, with its entry before and after. `None` means that it is absent there.
pub type Differences = BTreeMap<String, (Option<GitEntry>, Option<GitEntry>)>;

impl Repo {
    /// Returns those of `commits` that this clone has. Nothing is fetched.
    pub fn present_commits<'a>(&self, commits: &[&'a str]) -> Result<Vec<&'a str>> {
        let input: String = commits.iter().map(|id| format!("{id}\n")).collect();
        let mut command = self.command(&["cat-file", "--batch-check=%(objecttype)"]);
        command.env("GIT_NO_LAZY_FETCH", "1");
        let output = Self::run_command(&mut command, input.as_bytes())?;
        let object_types = output.split(|byte| *byte == b'\n');
        Ok(commits
            .iter()
            .zip(object_types)
            .filter(|(_, object_type)| *object_type == b"commit")
            .map(|(id, _)| *id)
            .collect())
    }

    /// Compares two commits or trees.
    pub fn differences(&self, before: &str, after: &str) -> Result<Differences> {
        let listing = self.run(&["diff-tree", "-r", "-z", before, after])?;
        let by_commit = parse_diff_tree(&listing, &|_| true);
        Ok(by_commit.into_values().next().unwrap_or_default())
    }
}

impl Snapshot {
    /// Compares this snapshot with each of `commits` that git has, in one git process.
    ///
    /// For each commit it returns the id, that commit's snapshot and this one. To keep them small,
    /// both snapshots hold only:
    /// - the paths that differ between the two commits, and that `is_relevant` accepts;
    /// - the paths with uncommitted changes, and those in `keep`;
    /// - links, submodules and `.gitattributes`, which are needed to read the others.
    pub fn narrowed_against<'a>(
        &self,
        commits: &[&'a str],
        keep: &[&str],
        is_relevant: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<(&'a str, Snapshot, Snapshot)>> {
        let commits = self.repo.present_commits(commits)?;
        let listing = self.diff_to_each(&commits)?;
        let mut by_commit =
            parse_diff_tree(&listing, &|path| is_relevant(path) || keep.contains(&path));
        let uncommitted = self.uncommitted_paths()?;

        let mut always_kept: BTreeSet<&str> = keep.iter().copied().collect();
        always_kept.extend(uncommitted.keys().map(String::as_str));
        for entry in &self.entries {
            if !entry.is_file() || entry.is_gitattributes() {
                always_kept.insert(&entry.path);
            }
        }

        let mut narrowed = Vec::new();
        for commit in commits {
            let differences = by_commit.remove(commit).unwrap_or_default();
            let mut paths = always_kept.clone();
            paths.extend(differences.keys().map(String::as_str));

            let mut entries_then = Vec::new();
            for &path in &paths {
                let entry = if let Some((_, in_other_commit)) = differences.get(path) {
                    in_other_commit.as_ref()
                } else if let Some(in_both_commits) = uncommitted.get(path) {
                    in_both_commits.as_ref()
                } else {
                    self.get(path)
                };
                if let Some(entry) = entry {
                    entries_then.push(entry.clone());
                }
            }
            let then = Self::from_entries(&self.repo, commit, entries_then);
            narrowed.push((commit, then, self.narrowed_to(&paths)));
        }
        Ok(narrowed)
    }

    /// Lists the changes from this snapshot's commit to each of `commits`.
    fn diff_to_each(&self, commits: &[&str]) -> Result<Vec<u8>> {
        // Git takes the second commit of a line for the parent of the first.
        let input: String = commits
            .iter()
            .map(|id| format!("{id} {}\n", self.commit))
            .collect();
        let args = ["diff-tree", "-r", "-z", "--stdin"];
        self.repo.run_with_input(&args, input.as_bytes())
    }

    fn narrowed_to(&self, paths: &BTreeSet<&str>) -> Self {
        let entries = paths
            .iter()
            .filter_map(|path| self.get(path))
            .cloned()
            .collect();
        Self {
            is_work_tree: self.is_work_tree,
            ..Self::from_entries(&self.repo, &self.commit, entries)
        }
    }

    /// Returns each path where the working tree differs from its commit, with the commit's entry.
    fn uncommitted_paths(&self) -> Result<BTreeMap<String, Option<GitEntry>>> {
        let mut uncommitted = BTreeMap::new();
        if !self.is_work_tree {
            return Ok(uncommitted);
        }
        let mut is_unchanged = vec![false; self.entries.len()];
        self.repo.for_each_entry(&self.commit, &mut |committed| {
            let position = self
                .entries
                .binary_search_by_key(&committed.sort_key(), GitEntry::sort_key);
            if let Ok(index) = position
                && self.entries[index] == committed
            {
                is_unchanged[index] = true;
            } else {
                uncommitted.insert(committed.path.clone(), Some(committed));
            }
        })?;
        // A changed entry that has not been listed by now is one that the commit lacks.
        for (entry, is_unchanged) in self.entries.iter().zip(is_unchanged) {
            if !is_unchanged {
                uncommitted.entry(entry.path.clone()).or_insert(None);
            }
        }
        Ok(uncommitted)
    }
}

/// Reads the output of `git diff-tree -z`, in which each change is a header and then a path.
/// The changes are grouped by the commit id above them, which is empty if git printed none.
fn parse_diff_tree(
    listing: &[u8],
    is_wanted: &dyn Fn(&str) -> bool,
) -> HashMap<String, Differences> {
    let mut by_commit: HashMap<String, Differences> = HashMap::new();
    let mut commit = String::new();
    let mut fields = split_fields(listing);
    while let Some(field) = fields.next() {
        let Some(header) = field.strip_prefix(b":") else {
            commit = String::from_utf8_lossy(field).into_owned();
            continue;
        };
        let name = fields.next().unwrap_or_default();
        if str::from_utf8(name).is_ok_and(|path| !is_wanted(path)) {
            continue;
        }
        let header = String::from_utf8_lossy(header);
        let words: Vec<_> = header.split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, ..] = words[..] else {
            continue;
        };
        let before = entry_unless_absent(name, old_mode, old_id);
        let after = entry_unless_absent(name, new_mode, new_id);
        let path = String::from_utf8_lossy(name).into_owned();
        by_commit
            .entry(commit.clone())
            .or_default()
            .insert(path, (before, after));
    }
    by_commit
}

fn entry_unless_absent(name: &[u8], mode: &str, id: &str) -> Option<GitEntry> {
    match parse_mode(mode)? {
        0 => None,
        mode => Some(GitEntry::new(name, mode, id)),
    }
}
