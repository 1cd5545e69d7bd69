//! The commits that could bring a proposal onto the bot branch, best first.

use std::collections::BTreeMap;

use super::branch::{BotBranch, Tip};
use super::proposal::Proposal;
use crate::support::error::Result;
use crate::sys::git::{Differences, Entry};

const WORKFLOWS: &str = ".github/workflows/";

#[derive(Clone, Copy, PartialEq)]
pub enum PushStrategy {
    /// On the base alone, which sheds the commits that the base has dropped.
    Afresh,
    /// On the tip and the base.
    Merging,
    /// On the tip alone, for a token that may not bring in a changed workflow file.
    Behind,
}

pub struct CandidateCommit {
    pub kind: PushStrategy,
    pub parents: Vec<String>,
    /// The state of the base that the tree is built on.
    pub built_on: String,
    /// The tree is sent as its differences from one that GitHub has.
    pub from_tree: String,
    pub differences: Differences,
    /// The tip, if it is such a commit already.
    pub done: Option<String>,
    /// Targets that this commit leaves as they were.
    pub left_out: Vec<String>,
}

impl CandidateCommit {
    pub fn all(branch: &BotBranch, proposal: &Proposal) -> Result<Vec<Self>> {
        let repo = &proposal.project.repo;
        let on_base = |kind, parents, done| {
            Result::<_>::Ok(Self {
                kind,
                parents,
                built_on: branch.base.clone(),
                from_tree: repo.text(&["rev-parse", &format!("{}^{{tree}}", branch.base)])?,
                differences: proposal.differences.clone(),
                done,
                left_out: Vec::new(),
            })
        };
        let base = vec![branch.base.clone()];
        let Some(tip) = &branch.tip else {
            return Ok(vec![on_base(PushStrategy::Merging, base, None)?]);
        };
        let mut ways = Vec::new();
        if tip.lineage.dropped > 0 && !tip.has_persons_commit {
            ways.push(on_base(PushStrategy::Afresh, base, None)?);
        }
        let moved = tip.merge_base.as_ref() != Some(&branch.base);
        let parents = [tip.commit.clone()].into_iter();
        let parents = parents.chain(moved.then(|| branch.base.clone())).collect();
        let step = repo.differences(&tip.commit, &proposal.tree)?;
        ways.push(on_base(
            PushStrategy::Merging,
            parents,
            unchanged(tip, &step),
        )?);

        let mut sent = step.keys().chain(proposal.differences.keys());
        if let Some(shared) = &tip.merge_base
            && sent.any(|path| path.starts_with(WORKFLOWS))
        {
            ways.push(Self::behind(branch, tip, shared, proposal)?);
        }
        Ok(ways)
    }

    /// Leaves out what the base has changed too, so that the pull request still merges cleanly.
    fn behind(branch: &BotBranch, tip: &Tip, shared: &str, proposal: &Proposal) -> Result<Self> {
        let repo = &proposal.project.repo;
        let in_base = repo.differences(shared, &branch.base)?;
        let on_branch = repo.differences(shared, &tip.commit)?;
        let identify = |entry: &Option<Entry>| entry.as_ref().map(|it| (it.mode, it.id.clone()));
        let mut changes = BTreeMap::new();
        let mut left_out = Vec::new();
        for (path, (_, new)) in &proposal.differences {
            if !in_base.contains_key(path) {
                changes.insert(path.clone(), identify(new));
                continue;
            }
            left_out.push(path.clone());
            if let Some((_, own)) = on_branch.get(path)
                && branch.edited_by_person(repo, tip, path)?
            {
                changes.insert(path.clone(), identify(own));
            }
        }
        let differences = repo.differences(&tip.commit, &repo.tree_with(shared, &changes)?)?;
        Ok(Self {
            kind: PushStrategy::Behind,
            parents: vec![tip.commit.clone()],
            built_on: shared.to_owned(),
            from_tree: repo.text(&["rev-parse", &format!("{}^{{tree}}", tip.commit)])?,
            done: unchanged(tip, &differences),
            differences,
            left_out,
        })
    }

    /// What whoever merges must know, as Markdown that also reads well in a log.
    pub fn cautions(&self, branch: &BotBranch) -> Vec<String> {
        let dropped = self.keeps_dropped(branch).then(|| {
            "The base was force-pushed, and this branch's history still holds commits that it \
             dropped. Their files are left out. Squash this pull request: a merge commit would \
             bring those commits back."
                .to_owned()
        });
        let behind = (self.kind == PushStrategy::Behind && !self.left_out.is_empty()).then(|| {
            "GitHub did not let this token merge in the base, which changed a workflow file. Every \
             record is here, but files that the base changed too are not updated. Press \"Update \
             branch\" and record again, or run `pretag record` after merging."
                .to_owned()
        });
        dropped.into_iter().chain(behind).collect()
    }

    pub fn keeps_dropped(&self, branch: &BotBranch) -> bool {
        self.kind != PushStrategy::Afresh && branch.tip.iter().any(|tip| tip.lineage.dropped > 0)
    }
}

fn unchanged(tip: &Tip, step: &Differences) -> Option<String> {
    (step.is_empty() && !tip.needs_restart()).then(|| tip.commit.clone())
}
