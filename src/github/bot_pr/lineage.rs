//! Tells the commits that a bot branch has and its base lacks apart: the bot's, people's, and those
//! that came from the base, which has since been force-pushed.

use std::collections::{HashMap, HashSet};

/// In each of the bot's commits, with the number of the newest closed pull request, or 0.
pub const AFTER_PULL: &str = "Pretag-After-Pull: ";
/// With the base's commit on which its tree was built. pretag 0.1 did not write it.
pub const BASE: &str = "Pretag-Base: ";
/// For `git log -z --topo-order`.
pub const FORMAT: &str = "--format=%H %P%n%B";

#[derive(Debug, Default, PartialEq)]
pub struct Lineage {
    /// How many commits the base has dropped.
    pub dropped: usize,
    /// The base as the branch last took it in, if that commit is among them.
    pub built_on: Option<String>,
    /// Dropped states of the base whose files may still be in the branch's tree.
    pub lingering: Vec<String>,
    pub by_people: Vec<String>,
}

struct Commit<'a> {
    id: &'a str,
    parents: Vec<&'a str>,
    message: &'a str,
}

impl<'a> Commit<'a> {
    fn parse(entry: &'a str) -> Option<Self> {
        let (ids, message) = entry.split_once('\n').unwrap_or((entry, ""));
        let mut ids = ids.split_whitespace();
        Some(Self {
            id: ids.next()?,
            parents: ids.collect(),
            message,
        })
    }

    fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    fn trailer(&self, name: &str) -> Option<&'a str> {
        let mut lines = self.message.lines().rev();
        lines.find_map(|line| line.strip_prefix(name))
    }

    fn is_bots(&self) -> bool {
        self.trailer(AFTER_PULL).is_some()
    }

    /// GitHub copies the bot's trailers into a squash, and ends its subject with `(#N)`.
    fn is_squash(&self) -> bool {
        self.subject().contains(" (#")
    }

    /// By the subject that git and GitHub's "Update branch" give it.
    fn merges(&self, base: &str) -> bool {
        let remote = || {
            let rest = self
                .subject()
                .strip_prefix("Merge remote-tracking branch '")?;
            rest.split_once('/').map(|(_, name)| name)
        };
        let name = self
            .subject()
            .strip_prefix("Merge branch '")
            .or_else(remote);
        name.is_some_and(|name| name.starts_with(&format!("{base}'")))
    }
}

impl Lineage {
    /// `log` lists `BASE..TIP` in [`FORMAT`].
    pub fn of(log: &str, base_name: &str) -> Self {
        let commits: Vec<_> = log.split('\0').filter_map(Commit::parse).collect();
        let by_id: HashMap<_, _> = commits.iter().map(|it| (it.id, it)).collect();
        let is_first = |commit: &Commit| {
            let parent = |it: &Commit| by_id.get(it.parents.first()?).copied();
            let mut older = std::iter::successors(parent(commit), |it| parent(it));
            !older.any(|it| it.is_bots() && !it.is_squash())
        };
        let mut lineage = Self::default();
        let mut from_base = HashSet::<&str>::new();
        let mut is_newest = true;
        let mut is_settled = false;
        for commit in &commits {
            if from_base.contains(commit.id) {
                from_base.extend(&commit.parents);
                lineage.dropped += 1;
                continue;
            }
            let named = commit.trailer(BASE);
            let base = named.or_else(|| match commit.parents[..] {
                [_, base] if commit.is_bots() || commit.merges(base_name) => Some(base),
                [base] if commit.is_bots() && is_first(commit) => Some(base),
                _ => None,
            });
            if !commit.is_bots() && base.is_none() {
                lineage.by_people.push(commit.id.to_owned());
            }
            let Some(base) = base else { continue };
            from_base.insert(base);
            if by_id.contains_key(base) && !is_settled {
                lineage.lingering.push(base.to_owned());
                if is_newest {
                    lineage.built_on = Some(base.to_owned());
                }
            }
            is_newest = false;
            // Such a commit's tree holds nothing of any other state of the base.
            is_settled |= named.is_some();
        }
        lineage
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD_BOT: &str = "Record 1 result: 1 pass\n\nPretag-After-Pull: 0\n";

    fn lineage(commits: &[(&str, &str)]) -> Lineage {
        let entries = commits.iter().map(|(ids, text)| format!("{ids}\n{text}\0"));
        Lineage::of(&String::from_iter(entries), "main")
    }

    #[test]
    fn a_branch_whose_commits_name_no_base_starts_at_the_bots_first() {
        let squash = "Record 1 result: 1 pass (#1)\n\nPretag-After-Pull: 0\n";
        let found = lineage(&[
            ("bot2 mine", OLD_BOT),
            ("mine bot1", "Reword"),
            ("bot1 gone2", OLD_BOT),
            ("gone2 gone1", "Add a file"),
            ("gone1 kept", squash),
        ]);
        let expected = Lineage {
            dropped: 2,
            built_on: Some("gone2".into()),
            lingering: vec!["gone2".into()],
            by_people: vec!["mine".into()],
        };
        assert_eq!(found, expected);
    }

    #[test]
    fn only_a_merge_of_the_base_brings_the_bases_commits() {
        for (subject, dropped) in [
            ("Merge branch 'main' into pretag-records/main", 1),
            ("Merge remote-tracking branch 'origin/main'", 1),
            ("Merge branch 'pretag-records/main' of somewhere", 0),
            (
                "Merge remote-tracking branch 'origin/pretag-records/main'",
                0,
            ),
            ("Merge branch 'main-2'", 0),
        ] {
            let found = lineage(&[
                ("merge bot side", subject),
                ("side kept", "Add a file"),
                ("bot kept", OLD_BOT),
            ]);
            assert_eq!(found.dropped, dropped, "{subject}");
        }
    }
}
