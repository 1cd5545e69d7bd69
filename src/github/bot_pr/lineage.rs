//! Sorts the commits that a bot branch has and its base lacks. Each is the bot's, or a person's, or
//! a commit of the base that a force-push has since dropped from it.

use std::collections::{HashMap, HashSet};

/// The trailer in each of the bot's commits. It gives the number of the newest closed pull request,
/// or 0.
pub const AFTER_PULL_TRAILER: &str = "Pretag-After-Pull: ";
/// The trailer that names the base's commit on which a bot commit's tree was built. Commits by
/// pretag 0.1 lack it.
pub const BASE_TRAILER: &str = "Pretag-Base: ";
/// The format in which [`Lineage::from_log`] expects commits.
pub const LOG_FORMAT: &str = "--format=%H %P%n%B";

/// Where the commits on a bot branch come from.
#[derive(Debug, Default, PartialEq)]
pub struct Lineage {
    /// How many of the commits the base has dropped.
    pub dropped_count: usize,
    /// The base's commit that the branch last took in, if the base has dropped it.
    pub built_on: Option<String>,
    /// The dropped commits that the branch took in, and whose files may still be in its tree.
    pub lingering: Vec<String>,
    /// The commits that people made on the branch, apart from merges of the base.
    pub by_people: Vec<String>,
}

impl Lineage {
    /// `log` is the output of `git log -z --topo-order BASE..TIP` in [`LOG_FORMAT`], so that every
    /// commit comes before its parents.
    pub fn from_log(log: &str, base_name: &str) -> Self {
        let commits: Vec<_> = log.split('\0').filter_map(LoggedCommit::parse).collect();
        let by_id: CommitsById = commits.iter().map(|commit| (commit.id, commit)).collect();
        let mut lineage = Self::default();
        let mut from_base = HashSet::<&str>::new();
        let mut is_newest_base = true;
        let mut older_bases_may_linger = true;
        for commit in &commits {
            if from_base.contains(commit.id) {
                from_base.extend(&commit.parents);
                lineage.dropped_count += 1;
                continue;
            }
            let Some(base) = commit.base_taken_in(base_name, &by_id) else {
                if !commit.is_by_bot() {
                    lineage.by_people.push(commit.id.to_owned());
                }
                continue;
            };
            from_base.insert(base);
            // The log leaves out whatever the base still has.
            let is_dropped = by_id.contains_key(base);
            if is_dropped && older_bases_may_linger {
                lineage.lingering.push(base.to_owned());
                if is_newest_base {
                    lineage.built_on = Some(base.to_owned());
                }
            }
            is_newest_base = false;
            // A commit that names its base has a tree with nothing of any older state of the base.
            if commit.trailer(BASE_TRAILER).is_some() {
                older_bases_may_linger = false;
            }
        }
        lineage
    }
}

type CommitsById<'a> = HashMap<&'a str, &'a LoggedCommit<'a>>;

struct LoggedCommit<'a> {
    id: &'a str,
    parents: Vec<&'a str>,
    message: &'a str,
}

impl<'a> LoggedCommit<'a> {
    fn parse(entry: &'a str) -> Option<Self> {
        let (ids, message) = entry.split_once('\n').unwrap_or((entry, ""));
        let mut ids = ids.split_whitespace();
        Some(Self {
            id: ids.next()?,
            parents: ids.collect(),
            message,
        })
    }

    /// The commit of the base that this commit brought onto the branch, if it brought one.
    fn base_taken_in(&self, base_name: &str, by_id: &CommitsById) -> Option<&'a str> {
        if let Some(base) = self.trailer(BASE_TRAILER) {
            return Some(base);
        }
        match self.parents[..] {
            [_, merged] if self.is_by_bot() || self.is_merge_of(base_name) => Some(merged),
            // The bot's first commit is where the branch left the base.
            [parent] if self.is_by_bot() && !self.follows_bot_commit(by_id) => Some(parent),
            _ => None,
        }
    }

    /// Whether the chain of first parents leads to an earlier commit that the bot made.
    fn follows_bot_commit(&self, by_id: &CommitsById) -> bool {
        let mut parent_id = self.parents.first();
        while let Some(parent) = parent_id.and_then(|id| by_id.get(id)) {
            if parent.is_by_bot() && !parent.is_squash() {
                return true;
            }
            parent_id = parent.parents.first();
        }
        false
    }

    fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    fn trailer(&self, prefix: &str) -> Option<&'a str> {
        self.message
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix(prefix))
    }

    fn is_by_bot(&self) -> bool {
        self.trailer(AFTER_PULL_TRAILER).is_some()
    }

    /// GitHub copies the bot's trailers into a squash, but gives it away by `(#N)` in the subject.
    fn is_squash(&self) -> bool {
        self.subject().contains(" (#")
    }

    /// Recognises a merge of this branch by the subject that git or "Update branch" gives it.
    fn is_merge_of(&self, branch: &str) -> bool {
        let quoted_name = format!("{branch}'");
        if let Some(rest) = self.subject().strip_prefix("Merge branch '") {
            rest.starts_with(&quoted_name)
        } else if let Some(rest) = self
            .subject()
            .strip_prefix("Merge remote-tracking branch '")
            && let Some((_remote, rest)) = rest.split_once('/')
        {
            rest.starts_with(&quoted_name)
        } else {
            false
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD_BOT: &str = "Record 1 result: 1 pass\n\nPretag-After-Pull: 0\n";

    fn lineage(commits: &[(&str, &str)]) -> Lineage {
        let log: String = commits
            .iter()
            .map(|(ids, message)| format!("{ids}\n{message}\0"))
            .collect();
        Lineage::from_log(&log, "main")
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
            dropped_count: 2,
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
            assert_eq!(found.dropped_count, dropped, "{subject}");
        }
    }
}
