//! Reads where a base and its bot branch stand, and which of the branch's changes are still wanted.

use std::collections::HashSet;

use super::lineage::{AFTER_PULL_TRAILER, LOG_FORMAT, Lineage};
use super::origin::OriginRemote;
use crate::config::RECORDS_FOLDER;
use crate::github::api::{BRANCH_PREFIX, Pull};
use crate::support::error::{Error, Result};
use crate::sys::git::{Differences, Repo};

/// How much history to fetch in each attempt to reach the merge base.
const FETCH_DEPTHS: [i32; 3] = [32, 1024, i32::MAX];

/// The bot's branch for one base, as `origin` had it when it was read. It need not exist yet.
pub struct BotBranch {
    pub name: String,
    pub base_name: String,
    pub base_commit: String,
    /// `None` if the branch does not exist.
    pub tip: Option<BranchTip>,
    /// The paths that were proposed before, and that people did not take.
    pub rejected_paths: HashSet<String>,
    /// The line by which each new commit names the newest closed pull request.
    pub after_pull_trailer: String,
    /// Another branch, whose name keeps git from making this one.
    in_the_way: Option<String>,
}

/// The newest commit of the bot's branch, and how its history relates to the base.
pub struct BranchTip {
    pub commit: String,
    /// `None` if a force-push has left the base no commit in common with the branch.
    pub merge_base: Option<String>,
    /// What changed between this commit and the tip is carried into the next proposal.
    carry_from: String,
    pub lineage: Lineage,
    /// Whether replacing the branch would lose a person's commit. A commit that belongs to a
    /// closed pull request is not lost, because GitHub keeps it.
    pub has_persons_commit: bool,
}

impl BotBranch {
    /// Fetches and reads both branches. `pulls` are the bot's pull requests, newest first.
    ///
    /// They must have been listed before this call. Otherwise the base could be from before a
    /// merge that the list shows, and the proposal would revert that merge.
    pub fn read(origin: &OriginRemote, base_name: &str, pulls: &[Pull]) -> Result<Self> {
        let repo = origin.repo();
        let name = format!("{BRANCH_PREFIX}{base_name}");
        let closed: Vec<_> = pulls.iter().filter(|pull| !pull.is_open()).collect();
        let exists = fetch_branches(origin, base_name, &name, &closed)?;
        let last_closed_number = closed.first().map_or(0, |pull| pull.number);
        let mut branch = Self {
            name,
            base_name: base_name.to_owned(),
            base_commit: repo.resolve(&format!("refs/heads/{base_name}"))?,
            tip: None,
            rejected_paths: HashSet::new(),
            after_pull_trailer: format!("{AFTER_PULL_TRAILER}{last_closed_number}"),
            in_the_way: None,
        };

        let closed_heads: Vec<_> = closed.iter().map(|pull| pull.head.sha.as_str()).collect();
        let closed_heads = repo.present_commits(&closed_heads)?;
        if exists {
            let tip = branch.read_tip(repo, pulls, &closed_heads)?;
            branch.reject_deleted_records(repo, &tip)?;
            branch.tip = Some(tip);
        } else {
            branch.in_the_way = branch_in_the_way(origin, base_name)?;
        }
        for head in closed_heads {
            branch.reject_unmerged_files(repo, head)?;
        }
        Ok(branch)
    }

    /// `closed_heads` are the last commits of the closed pull requests.
    fn read_tip(&self, repo: &Repo, pulls: &[Pull], closed_heads: &[&str]) -> Result<BranchTip> {
        let commit = repo.resolve(&format!("refs/heads/{}", self.name))?;
        let range = format!("{}..{commit}", self.base_commit);
        let log = repo.run_for_text(&[
            "log",
            "-z",
            "--topo-order",
            "--no-show-signature",
            LOG_FORMAT,
            &range,
        ])?;
        let lineage = Lineage::from_log(&log, &self.base_name);
        let merge_base = repo
            .run_for_text(&["merge-base", &self.base_commit, &commit])
            .ok();
        let Some(built_on) = lineage.built_on.as_deref().or(merge_base.as_deref()) else {
            let cause = format!("the branch {} shares no history with its base", self.name);
            return Err(Error::usage(cause).remedy("delete or rename that branch"));
        };
        let carry_from = self.leftover_head(repo, pulls, &range)?.unwrap_or(built_on);
        let only_on_branch =
            repo.run_for_text(&[&["rev-list", &range, "--not"], closed_heads].concat())?;
        Ok(BranchTip {
            carry_from: carry_from.to_owned(),
            has_persons_commit: lineage
                .by_people
                .iter()
                .any(|id| only_on_branch.contains(id)),
            commit,
            merge_base,
            lineage,
        })
    }

    /// A squashed or rejected pull request leaves its commits on the branch. This returns the last
    /// of them, if `range` has it and the bot has not started afresh since.
    fn leftover_head<'p>(
        &self,
        repo: &Repo,
        pulls: &'p [Pull],
        range: &str,
    ) -> Result<Option<&'p str>> {
        let Some(last_pull) = pulls.first() else {
            return Ok(None);
        };
        if pulls.iter().any(Pull::is_open) {
            return Ok(None);
        }
        let head = last_pull.head.sha.as_str();
        let with_trailer = format!("--grep=^{}$", self.after_pull_trailer);
        let has_restarted = !repo
            .run_for_text(&["rev-list", &with_trailer, range])?
            .is_empty();
        let is_on_branch = repo
            .run_for_text(&["rev-list", range])?
            .lines()
            .any(|id| id == head);
        Ok(if is_on_branch && !has_restarted {
            Some(head)
        } else {
            None
        })
    }

    /// A record that a commit on the branch has deleted counts as rejected.
    fn reject_deleted_records(&mut self, repo: &Repo, tip: &BranchTip) -> Result<()> {
        let range = format!("{}..{}", self.base_commit, tip.commit);
        let deleted = repo.run_for_text(&[
            "log",
            "--format=",
            "--name-only",
            "--no-renames",
            "--diff-filter=D",
            &range,
            "--",
            RECORDS_FOLDER,
        ])?;
        self.rejected_paths
            .extend(deleted.lines().map(str::to_owned));
        Ok(())
    }

    /// A file that a closed pull request had, and that the base lacks, counts as rejected.
    fn reject_unmerged_files(&mut self, repo: &Repo, closed_head: &str) -> Result<()> {
        for (path, (in_base, _)) in repo.differences(&self.base_commit, closed_head)? {
            if in_base.is_none() {
                self.rejected_paths.insert(path);
            }
        }
        Ok(())
    }

    /// Fails if another branch keeps git from making this one.
    pub fn require_usable_name(&self) -> Result<()> {
        let Some(other) = &self.in_the_way else {
            return Ok(());
        };
        let name = &self.name;
        let cause = format!(
            "`origin` has a branch `{other}`, so git cannot make the bot's branch `{name}`"
        );
        Err(Error::usage(cause).remedy(format!("rename or delete `{other}`, then run this again")))
    }

    /// Whether the tip may still have files that a force-push has removed from the base.
    pub fn may_hold_dropped_files(&self) -> bool {
        self.tip
            .as_ref()
            .is_some_and(|tip| !tip.lineage.lingering.is_empty())
    }

    /// Whether a commit that is not the bot's has changed this file on the branch.
    pub fn is_edited_by_person(&self, repo: &Repo, path: &str) -> Result<bool> {
        let Some(tip) = &self.tip else {
            return Ok(false);
        };
        let by_bot = format!("--grep=^{AFTER_PULL_TRAILER}");
        let commits = repo.run_for_text(&[
            "rev-list",
            "--invert-grep",
            &by_bot,
            &tip.commit,
            "--not",
            &tip.carry_from,
            &self.base_commit,
            "--",
            path,
        ])?;
        Ok(!commits.is_empty())
    }
}

impl BranchTip {
    /// Whether the branch still holds what a closed pull request proposed, or the base has dropped.
    /// It then needs a new commit, whose trailers tell later runs to look no further back.
    pub fn needs_restart(&self) -> bool {
        Some(&self.carry_from) != self.merge_base.as_ref() || !self.lineage.lingering.is_empty()
    }

    /// What the bot and people have changed on the branch.
    pub fn changes(&self, repo: &Repo) -> Result<Differences> {
        let mut changes = repo.differences(&self.carry_from, &self.commit)?;
        // A file that is as a dropped commit of the base had it came from there, not from the branch.
        for dropped in &self.lineage.lingering {
            let since_dropped = repo.differences(dropped, &self.commit)?;
            changes.retain(|path, _| since_dropped.contains_key(path));
        }
        Ok(changes)
    }
}

/// Fetches the base, the bot's branch and the closed pull requests, deeply enough to find the merge
/// base. Returns whether the bot's branch exists.
fn fetch_branches(
    origin: &OriginRemote,
    base_name: &str,
    bot_name: &str,
    closed: &[&Pull],
) -> Result<bool> {
    let base_ref = format!("refs/heads/{base_name}");
    let bot_ref = format!("refs/heads/{bot_name}");
    let pull_refs: Vec<_> = closed
        .iter()
        .map(|pull| format!("refs/pull/{}/head", pull.number))
        .collect();
    let mut refs = vec![base_ref.as_str(), bot_ref.as_str()];
    refs.extend(pull_refs.iter().map(String::as_str));

    let existing = origin.refs(&refs)?;
    if !existing.contains_key(&base_ref) {
        let error = Error::usage(format!("`origin` has no branch `{base_name}`"));
        return Err(error.remedy("push it, or name another with --base"));
    }
    refs.retain(|name| existing.contains_key(*name));
    if !existing.contains_key(&bot_ref) {
        origin.fetch(&refs, 1)?;
        return Ok(false);
    }

    let on_one_side_only = format!("{base_ref}...{bot_ref}");
    for depth in FETCH_DEPTHS {
        origin.fetch(&refs, depth)?;
        // Where a shallow fetch cuts history off, a commit seems to have no parents. The merge base
        // is certain once every such commit is common to both sides.
        let cut_off =
            origin
                .repo()
                .run_for_text(&["rev-list", "--max-parents=0", &on_one_side_only])?;
        if cut_off.is_empty() {
            break;
        }
    }
    Ok(true)
}

/// Finds a branch that keeps git from making the bot's, since git cannot have both `a` and `a/b`.
pub fn branch_in_the_way(origin: &OriginRemote, base_name: &str) -> Result<Option<String>> {
    let name = format!("{BRANCH_PREFIX}{base_name}");
    let mut patterns = Vec::new();
    for (slash, _) in name.match_indices('/') {
        patterns.push(format!("refs/heads/{}", &name[..slash]));
    }
    patterns.push(format!("refs/heads/{name}/*"));
    let patterns: Vec<_> = patterns.iter().map(String::as_str).collect();
    let clashing = origin.refs(&patterns)?;
    Ok(clashing
        .keys()
        .filter_map(|name| name.strip_prefix("refs/heads/"))
        .min()
        .map(str::to_owned))
}
