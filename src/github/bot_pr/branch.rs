//! Where a base and its bot branch stand, and which of the branch's changes are still wanted.

use std::collections::HashSet;

use super::lineage::{self, AFTER_PULL, Lineage};
use super::origin::Origin;
use crate::config::RECORDS_FOLDER;
use crate::github::api::{BRANCH_PREFIX, Pull};
use crate::support::error::{Error, Result};
use crate::sys::git::{Differences, Repo};

const DEPTHS: [i32; 3] = [32, 1024, i32::MAX];

pub struct BotBranch {
    pub name: String,
    /// The base branch's commit.
    pub base: String,
    pub tip: Option<Tip>,
    /// Paths of records that were proposed before, and that people did not take.
    pub rejected: HashSet<String>,
    /// A line of each new commit's message.
    pub trailer: String,
    /// Another branch, which keeps git from making this one.
    pub in_the_way: Option<String>,
}

pub struct Tip {
    pub commit: String,
    /// `None` after a force-push that kept no commit.
    pub merge_base: Option<String>,
    /// What changed from here to the tip is carried into the next commit.
    since: String,
    pub lineage: Lineage,
    /// Whether it holds a person's commit that no closed pull request keeps.
    pub has_persons_commit: bool,
}

impl Tip {
    /// Whether the branch still holds what a closed pull request proposed, or the base has dropped.
    pub fn needs_restart(&self) -> bool {
        Some(&self.since) != self.merge_base.as_ref() || !self.lineage.lingering.is_empty()
    }

    /// What the bot and people changed on the branch.
    pub fn changes(&self, repo: &Repo) -> Result<Differences> {
        let mut changes = repo.differences(&self.since, &self.commit)?;
        for dropped in &self.lineage.lingering {
            let own = repo.differences(dropped, &self.commit)?;
            changes.retain(|path, _| own.contains_key(path));
        }
        Ok(changes)
    }
}

/// Git cannot have both a branch `a` and a branch `a/b`.
pub fn branch_in_the_way(origin: &Origin, base_name: &str) -> Result<Option<String>> {
    let name = format!("{BRANCH_PREFIX}{base_name}");
    let above = name.match_indices('/').map(|(at, _)| &name[..at]);
    let below = format!("{name}/*");
    let patterns = above.chain([below.as_str()]);
    let patterns: Vec<_> = patterns.map(|name| format!("refs/heads/{name}")).collect();
    let found = origin.refs(&patterns.iter().map(String::as_str).collect::<Vec<_>>())?;
    let other = found.keys().filter_map(|it| it.strip_prefix("refs/heads/"));
    Ok(other.min().map(str::to_owned))
}

impl BotBranch {
    /// `pulls` must have been listed first: a base that is older than a merge would revert it.
    pub fn read(origin: &Origin, base_name: &str, pulls: &[Pull]) -> Result<Self> {
        let repo = origin.repo();
        let name = format!("{BRANCH_PREFIX}{base_name}");
        let base_ref = format!("refs/heads/{base_name}");
        let bot_ref = format!("refs/heads/{name}");
        let closed: Vec<_> = pulls.iter().filter(|pull| !pull.is_open()).collect();
        let heads: Vec<_> = closed
            .iter()
            .map(|pull| format!("refs/pull/{}/head", pull.number))
            .collect();
        let mut refs: Vec<_> = [&base_ref, &bot_ref]
            .into_iter()
            .chain(&heads)
            .map(String::as_str)
            .collect();
        let present = origin.refs(&refs)?;
        if !present.contains_key(&base_ref) {
            let absent = Error::usage(format!("`origin` has no branch `{base_name}`"));
            return Err(absent.remedy("push it, or name another with --base"));
        }
        refs.retain(|name| present.contains_key(*name));

        let exists = present.contains_key(&bot_ref);
        for depth in DEPTHS {
            origin.fetch(&refs, if exists { depth } else { 1 })?;
            // The merge base is certain once neither side's own history is cut off.
            let sides = format!("{base_ref}...{bot_ref}");
            if !exists
                || repo
                    .text(&["rev-list", "--max-parents=0", &sides])?
                    .is_empty()
            {
                break;
            }
        }
        let mut branch = Self {
            name,
            base: repo.resolve(&base_ref)?,
            tip: None,
            rejected: HashSet::new(),
            trailer: format!(
                "{AFTER_PULL}{}",
                closed.first().map_or(0, |pull| pull.number)
            ),
            in_the_way: if exists {
                None
            } else {
                branch_in_the_way(origin, base_name)?
            },
        };
        let heads = repo.present(
            &closed
                .iter()
                .map(|pull| pull.head.sha.as_str())
                .collect::<Vec<_>>(),
        )?;
        if exists {
            let ended = closed.first().filter(|_| closed.len() == pulls.len());
            branch.follow(repo, base_name, ended.copied(), &heads)?;
        }
        for head in heads {
            let differences = repo.differences(&branch.base, head)?.into_iter();
            branch.rejected.extend(
                differences
                    .filter(|(_, (old, _))| old.is_none())
                    .map(|(path, _)| path),
            );
        }
        Ok(branch)
    }

    /// `ended` is the last pull request, when none is open. `heads` are those of the closed ones.
    fn follow(
        &mut self,
        repo: &Repo,
        base_name: &str,
        ended: Option<&Pull>,
        heads: &[&str],
    ) -> Result<()> {
        let commit = repo.resolve(&format!("refs/heads/{}", self.name))?;
        let own = format!("{}..{commit}", self.base);
        let log = [
            "log",
            "-z",
            "--topo-order",
            "--no-show-signature",
            lineage::FORMAT,
            &own,
        ];
        let lineage = Lineage::of(&repo.text(&log)?, base_name);
        let merge_base = repo.text(&["merge-base", &self.base, &commit]).ok();
        let Some(built_on) = lineage.built_on.as_ref().or(merge_base.as_ref()) else {
            let unrelated = format!("the branch {} shares no history with its base", self.name);
            return Err(Error::usage(unrelated).remedy("delete or rename that branch"));
        };
        let unkept = repo.text(&[&["rev-list", &own, "--not"], heads].concat())?;
        let restarted = repo.text(&["rev-list", &format!("--grep=^{}$", self.trailer), &own])?;
        let commits = repo.text(&["rev-list", &own])?;
        // A squashed or rejected pull request leaves its commits on the branch.
        let leftover = ended.map(|pull| &pull.head.sha);
        let leftover =
            leftover.filter(|head| restarted.is_empty() && commits.lines().any(|id| id == *head));
        self.tip = Some(Tip {
            since: leftover.unwrap_or(built_on).clone(),
            has_persons_commit: lineage.by_people.iter().any(|id| unkept.contains(id)),
            lineage,
            merge_base,
            commit,
        });
        let removals = [
            "log",
            "--format=",
            "--name-only",
            "--no-renames",
            "--diff-filter=D",
            &own,
            "--",
            RECORDS_FOLDER,
        ];
        self.rejected
            .extend(repo.text(&removals)?.lines().map(str::to_owned));
        Ok(())
    }

    /// Whether a commit that is not the bot's changed this file on the branch.
    pub fn edited_by_person(&self, repo: &Repo, tip: &Tip, path: &str) -> Result<bool> {
        let bots = format!("--grep=^{AFTER_PULL}");
        let commits = [
            "rev-list",
            "--invert-grep",
            &bots,
            &tip.commit,
            "--not",
            &tip.since,
            &self.base,
        ];
        Ok(!repo
            .text(&[&commits[..], &["--", path]].concat())?
            .is_empty())
    }
}
