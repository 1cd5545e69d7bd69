//! Plans the commits that could bring a proposal onto the bot's branch. GitHub may refuse one kind
//! of commit and accept another.

use std::collections::BTreeMap;

use super::branch::{BotBranch, BranchTip};
use super::carried::mode_and_id;
use super::proposal::Proposal;
use crate::support::error::Result;
use crate::sys::git::{Differences, Repo};

const WORKFLOWS_FOLDER: &str = ".github/workflows/";

const DROPPED_COMMITS_CAUTION: &str = "The base was force-pushed, and this branch's history still \
    holds commits that it dropped. Their files are left out. Squash this pull request: a merge \
    commit would bring those commits back.";
const BASE_NOT_MERGED_CAUTION: &str = "GitHub did not let this token merge in the base, which \
    changed a workflow file. Every record is here, but files that the base changed too are not \
    updated. Press \"Update branch\" and record again, or run `pretag record` after merging.";

#[derive(Clone, Copy, PartialEq)]
pub enum PushStrategy {
    /// Force the branch to a commit on the base alone, which sheds what the base has dropped.
    ReplaceBranch,
    /// Commit on the branch's tip and on the base. This is the usual way.
    MergeInBase,
    /// Commit on the tip alone, for a token that may not bring in a changed workflow file.
    StayBehindBase,
}

/// The commits to try, in the order of these fields. The optional ones apply only in rare cases.
pub struct CandidateCommits {
    pub replacing_branch: Option<CandidateCommit>,
    pub merging_in_base: CandidateCommit,
    pub behind_base: Option<CandidateCommit>,
}

/// A commit that has not been sent to GitHub yet.
pub struct CandidateCommit {
    pub strategy: PushStrategy,
    pub parents: Vec<String>,
    /// The commit of the base branch on which the tree is built.
    pub built_on: String,
    /// A tree that GitHub has. The commit's tree is sent as its `differences` from this one.
    pub from_tree: String,
    pub differences: Differences,
    /// The branch's tip, if it has this content already, so that there is nothing to push.
    pub existing_commit: Option<String>,
    /// The files that the proposal changes, but this commit does not.
    pub left_out: Vec<String>,
}

impl CandidateCommits {
    pub fn new(branch: &BotBranch, proposal: &Proposal) -> Result<Self> {
        let mut candidates = Self {
            replacing_branch: None,
            merging_in_base: CandidateCommit::on_base(PushStrategy::MergeInBase, branch, proposal)?,
            behind_base: None,
        };
        let Some(tip) = &branch.tip else {
            return Ok(candidates);
        };

        if tip.lineage.dropped_count > 0 && !tip.has_persons_commit {
            let commit = CandidateCommit::on_base(PushStrategy::ReplaceBranch, branch, proposal)?;
            candidates.replacing_branch = Some(commit);
        }

        let from_tip = proposal
            .project
            .repo
            .differences(&tip.commit, &proposal.tree)?;
        let merging = &mut candidates.merging_in_base;
        merging.existing_commit = tip_if_sufficient(tip, &from_tip);
        merging.parents = vec![tip.commit.clone()];
        if tip.merge_base.as_ref() != Some(&branch.base_commit) {
            merging.parents.push(branch.base_commit.clone());
        }

        let changes_workflows = from_tip
            .keys()
            .chain(proposal.differences.keys())
            .any(|path| path.starts_with(WORKFLOWS_FOLDER));
        if changes_workflows && let Some(merge_base) = &tip.merge_base {
            let commit = CandidateCommit::behind_base(branch, tip, merge_base, proposal)?;
            candidates.behind_base = Some(commit);
        }
        Ok(candidates)
    }
}

impl CandidateCommit {
    /// The whole proposal, with the base as its only parent.
    fn on_base(strategy: PushStrategy, branch: &BotBranch, proposal: &Proposal) -> Result<Self> {
        Ok(Self {
            strategy,
            parents: vec![branch.base_commit.clone()],
            built_on: branch.base_commit.clone(),
            from_tree: tree_of(&proposal.project.repo, &branch.base_commit)?,
            differences: proposal.differences.clone(),
            existing_commit: None,
            left_out: Vec::new(),
        })
    }

    /// The proposal on top of the merge base. It leaves out the files that the base has changed
    /// since then, so that the pull request still merges cleanly, but it keeps people's edits.
    fn behind_base(
        branch: &BotBranch,
        tip: &BranchTip,
        merge_base: &str,
        proposal: &Proposal,
    ) -> Result<Self> {
        let repo = &proposal.project.repo;
        let changed_in_base = repo.differences(merge_base, &branch.base_commit)?;
        let changed_on_branch = repo.differences(merge_base, &tip.commit)?;
        let mut changes = BTreeMap::new();
        let mut left_out = Vec::new();
        for (path, (_, proposed)) in &proposal.differences {
            if !changed_in_base.contains_key(path) {
                changes.insert(path.clone(), mode_and_id(proposed.as_ref()));
                continue;
            }
            left_out.push(path.clone());
            if let Some((_, on_branch)) = changed_on_branch.get(path)
                && branch.is_edited_by_person(repo, path)?
            {
                changes.insert(path.clone(), mode_and_id(on_branch.as_ref()));
            }
        }
        let tree = repo.tree_with(merge_base, &changes)?;
        let differences = repo.differences(&tip.commit, &tree)?;
        Ok(Self {
            strategy: PushStrategy::StayBehindBase,
            parents: vec![tip.commit.clone()],
            built_on: merge_base.to_owned(),
            from_tree: tree_of(repo, &tip.commit)?,
            existing_commit: tip_if_sufficient(tip, &differences),
            differences,
            left_out,
        })
    }

    /// What the person who merges must know, as Markdown that also reads well in a log.
    pub fn cautions(&self, branch: &BotBranch) -> Vec<String> {
        let mut cautions = Vec::new();
        if self.keeps_dropped_commits(branch) {
            cautions.push(DROPPED_COMMITS_CAUTION.to_owned());
        }
        if !self.left_out.is_empty() {
            cautions.push(BASE_NOT_MERGED_CAUTION.to_owned());
        }
        cautions
    }

    /// Whether this commit's history holds commits that a force-push has removed from the base.
    pub fn keeps_dropped_commits(&self, branch: &BotBranch) -> bool {
        self.strategy != PushStrategy::ReplaceBranch
            && branch
                .tip
                .as_ref()
                .is_some_and(|tip| tip.lineage.dropped_count > 0)
    }
}

fn tree_of(repo: &Repo, commit: &str) -> Result<String> {
    repo.run_for_text(&["rev-parse", &format!("{commit}^{{tree}}")])
}

/// The tip's commit, unless a new one is needed to change its files or to mark a fresh start.
fn tip_if_sufficient(tip: &BranchTip, differences_from_tip: &Differences) -> Option<String> {
    if differences_from_tip.is_empty() && !tip.needs_restart() {
        Some(tip.commit.clone())
    } else {
        None
    }
}
