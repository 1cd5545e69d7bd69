//! What differs between commits, without listing the files that do not.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::entry::fields;
use super::{Entry, Repo, Snapshot};
use crate::support::error::Result;

/// Each path that differs, before and after; `None` where it is absent.
pub type Differences = BTreeMap<String, (Option<Entry>, Option<Entry>)>;

impl Repo {
    /// Those of these commits that this clone has.
    pub fn present<'a>(&self, commits: &[&'a str]) -> Result<Vec<&'a str>> {
        let request: String = commits.iter().map(|id| format!("{id}\n")).collect();
        let mut command = self.command(&["cat-file", "--batch-check=%(objecttype)"]);
        let kinds = Self::finish(command.env("GIT_NO_LAZY_FETCH", "1"), request.as_bytes())?;
        let kinds = commits.iter().zip(kinds.split(|byte| *byte == b'\n'));
        let present = kinds.filter(|(_, kind)| *kind == b"commit");
        Ok(present.map(|(id, _)| *id).collect())
    }

    /// Between two commits or trees.
    pub fn differences(&self, before: &str, after: &str) -> Result<Differences> {
        let listing = self.run(&["diff-tree", "-r", "-z", before, after])?;
        let parsed = parse(&listing, &|_| true);
        Ok(parsed.into_values().next().unwrap_or_default())
    }
}

impl Snapshot {
    /// For each of `commits` that git has: its files and these, both narrowed to the paths that
    /// differ, those in `keep`, and what is needed to read them: links, submodules and attributes.
    /// Of the other paths, those that `counts` denies are left out. One git process compares all.
    pub fn narrowed_against<'a>(
        &self,
        commits: &[&'a str],
        keep: &[&str],
        counts: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<(&'a str, Snapshot, Snapshot)>> {
        let commits = self.repo.present(commits)?;
        let pair = |id: &&str| format!("{id} {}\n", self.commit);
        let request: String = commits.iter().map(pair).collect();
        let mut command = self.repo.command(&["diff-tree", "-r", "-z", "--stdin"]);
        let listing = Repo::finish(&mut command, request.as_bytes())?;
        let mut listed = parse(&listing, &|path| counts(path) || keep.contains(&path));

        let edited = self.uncommitted()?;
        let mut always: BTreeSet<_> = keep.iter().copied().collect();
        let needed = self
            .entries
            .iter()
            .filter(|e| !e.is_file() || e.is_attributes());
        always.extend(needed.map(|entry| entry.path.as_str()));
        always.extend(edited.keys().map(String::as_str));
        let narrowed = commits.into_iter().map(|commit| {
            let differences = listed.remove(commit).unwrap_or_default();
            let mut paths = always.clone();
            paths.extend(differences.keys().map(String::as_str));
            let then = paths.iter().filter_map(|path| {
                let other = differences.get(*path).map(|(_, then)| then);
                (other.or(edited.get(*path))).map_or_else(|| self.get(path).cloned(), Clone::clone)
            });
            let now = paths.iter().filter_map(|path| self.get(path).cloned());
            let then = Self::new(&self.repo, commit.to_owned(), false, then.collect());
            let now = Self::new(
                &self.repo,
                self.commit.clone(),
                self.is_work_tree,
                now.collect(),
            );
            (commit, then, now)
        });
        Ok(narrowed.collect())
    }

    /// Each path at which the working tree differs from its commit, with what the commit has there.
    fn uncommitted(&self) -> Result<BTreeMap<String, Option<Entry>>> {
        let mut edited = BTreeMap::new();
        if !self.is_work_tree {
            return Ok(edited);
        }
        let mut is_committed = vec![false; self.entries.len()];
        self.repo
            .each_entry(&self.commit, &mut |entry| match (self.entries)
                .binary_search_by_key(&entry.order(), Entry::order)
            {
                Ok(at) if self.entries[at] == entry => is_committed[at] = true,
                _ => drop(edited.insert(entry.path.clone(), Some(entry))),
            })?;
        for (entry, _) in self.entries.iter().zip(is_committed).filter(|it| !it.1) {
            edited.entry(entry.path.clone()).or_default();
        }
        Ok(edited)
    }
}

/// Reads `:<mode> <mode> <id> <id> <status>\0<path>\0` records, by the commit id above them.
fn parse(listing: &[u8], is_wanted: &dyn Fn(&str) -> bool) -> HashMap<String, Differences> {
    let mut fields = fields(listing);
    let (mut parsed, mut commit) = (HashMap::<_, Differences>::new(), String::new());
    while let Some(field) = fields.next() {
        let Some(words) = field.strip_prefix(b":") else {
            commit = String::from_utf8_lossy(field).into_owned();
            continue;
        };
        let name = fields.next().unwrap_or_default();
        if str::from_utf8(name).is_ok_and(|path| !is_wanted(path)) {
            continue;
        }
        let words = String::from_utf8_lossy(words);
        let words: Vec<_> = words.split(' ').collect();
        let side = |at: usize| {
            let mode = u32::from_str_radix(words.get(at)?, 8).ok()?;
            (mode != 0).then_some(Entry::new(name, mode, words.get(at + 2)?))
        };
        let differences = parsed.entry(commit.clone()).or_default();
        differences.insert(String::from_utf8_lossy(name).into(), (side(0), side(1)));
    }
    parsed
}
