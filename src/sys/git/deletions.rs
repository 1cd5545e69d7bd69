//! Lists the files of one folder that a commit holds, and those that its history has deleted.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::entry::GitEntry;
use super::repo::Repo;
use crate::support::error::Result;
use crate::support::files;

/// How many searched commits the cache remembers. A search stops at any of their ancestors.
const MAX_SEARCHED_TIPS: usize = 32;

/// A file's path, and the id of its content.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StoredFile {
    pub path: String,
    pub blob: String,
}

/// What earlier searches found. A commit's history never changes, so this is never out of date.
#[derive(Default, Serialize, Deserialize)]
struct DeletionCache {
    /// The commits whose whole history has been searched, newest search last.
    searched: Vec<String>,
    /// The files that each commit deleted, by the commit's id.
    deleted_by: BTreeMap<String, BTreeSet<StoredFile>>,
}

impl Repo {
    /// Lists the files below `folder` in the commit `rev`.
    pub fn files_below(&self, rev: &str, folder: &str) -> Result<Vec<StoredFile>> {
        let listing = self.run(&["ls-tree", "-r", "-z", "--full-tree", rev, "--", folder])?;
        let entries = listing
            .split(|&byte| byte == 0)
            .filter_map(GitEntry::from_tree_line);
        Ok(entries
            .map(|entry| StoredFile {
                path: entry.path,
                blob: entry.id,
            })
            .collect())
    }

    /// Lists the files below `folder` that `commit` or one of its ancestors has deleted, each as it
    /// was last. Walking a long history is slow, so each commit is searched only once in a clone.
    pub fn deleted_below(&self, commit: &str, folder: &str) -> Result<BTreeSet<StoredFile>> {
        let name = format!("pretag/deleted-{}.json", folder.replace(['/', '.'], ""));
        let cache_path = self.common_git_folder()?.join(name);
        let mut cache: DeletionCache = std::fs::read(&cache_path)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default();
        if !cache.searched.iter().any(|tip| tip == commit) {
            self.search_for_deletions(commit, folder, &mut cache)?;
            // A shallow clone's history grows when it is deepened. And a cache that cannot be
            // written only costs time.
            if !self.is_shallow() {
                let _ = files::write(&cache_path, &serde_json::to_vec(&cache)?);
            }
        }

        let mut deleted = BTreeSet::new();
        for (deleter, files) in cache.deleted_by {
            if self
                .run(&["merge-base", "--is-ancestor", &deleter, commit])
                .is_ok()
            {
                deleted.extend(files);
            }
        }
        Ok(deleted)
    }

    /// The ancestors of `commit` whose parents this clone lacks, because it is shallow.
    pub fn shallow_boundary(&self, commit: &str) -> Result<Vec<String>> {
        let Ok(list) = std::fs::read_to_string(self.common_git_folder()?.join("shallow")) else {
            return Ok(Vec::new());
        };
        let without_parents = self.run_for_text(&["rev-list", "--max-parents=0", commit])?;
        let boundary = without_parents.lines().filter(|id| list.contains(id));
        Ok(boundary.map(str::to_owned).collect())
    }

    fn search_for_deletions(
        &self,
        commit: &str,
        folder: &str,
        cache: &mut DeletionCache,
    ) -> Result<()> {
        // Every commit is compared with each of its parents. Given a path, `rev-list` would pass
        // over some merges that drop one side's files.
        let mut args = vec!["rev-list", "--ignore-missing", commit, "--not"];
        args.extend(cache.searched.iter().map(String::as_str));
        let commits = self.run(&args)?;
        let options = [
            "--stdin",
            "-r",
            "-m",
            "-z",
            "--no-renames",
            "--diff-filter=D",
        ];
        let mut diff = self.command(&[&["diff-tree"], &options[..], &["--", folder]].concat());
        let listing = Self::run_command(&mut diff, &commits)?;

        for (deleter, file) in parse_deletions(&String::from_utf8_lossy(&listing)) {
            cache.deleted_by.entry(deleter).or_default().insert(file);
        }
        cache.searched.push(commit.to_owned());
        if cache.searched.len() > MAX_SEARCHED_TIPS {
            cache.searched.remove(0);
        }
        Ok(())
    }
}

/// Reads `git diff-tree --stdin -z`. A commit's id is followed by two fields for each of its
/// files: `:<old mode> <new mode> <old id> <new id> D`, and the path.
fn parse_deletions(listing: &str) -> Vec<(String, StoredFile)> {
    let mut deletions = Vec::new();
    let mut commit = "";
    let mut fields = listing.split('\0');
    while let Some(field) = fields.next() {
        if !field.starts_with(':') {
            commit = field;
        } else if let (Some(blob), Some(path)) = (field.split(' ').nth(2), fields.next()) {
            let file = StoredFile {
                path: path.to_owned(),
                blob: blob.to_owned(),
            };
            deletions.push((commit.to_owned(), file));
        }
    }
    deletions
}
