//! Predicts what `check` will say once the bot PR is merged.

use std::path::Path;

use super::branch::BotBranch;
use super::proposal::Proposal;
use crate::fingerprint::Project;
use crate::support::error::Result;
use crate::verdict::{Evidence, Scope, Verdict};

/// The verdict on the proposed tree. It is ready only if it also meets the base's own rules.
pub fn verdict_after_merge(
    proposal: &Proposal,
    branch: &BotBranch,
    config: Option<&Path>,
) -> Result<Verdict> {
    let base = &proposal.project;
    let scope = Scope::default();
    let commit = commit_locally(proposal, branch)?;
    let merged = Project::at_commit(base.repo.clone(), config, &commit, &base.runbook.secrets)?;
    let verdict = Verdict::new(&merged, &Evidence::gather(&merged)?, &scope)?;
    if !verdict.ready || branch.tip.is_none() {
        return Ok(verdict);
    }
    // Nobody has reviewed the branch, so a rule loosened or a fail deleted there must not count.
    let mut evidence = Evidence::gather(base)?;
    evidence.add_stored(&base.repo, &merged.snapshot, &branch.name)?;
    Verdict::new(base, &evidence, &scope)
}

/// Commits the proposed tree in the scratch repository, because a project is read from a commit.
fn commit_locally(proposal: &Proposal, branch: &BotBranch) -> Result<String> {
    proposal.project.repo.run_for_text(&[
        "-c",
        "user.name=pretag",
        "-c",
        "user.email=",
        "commit-tree",
        "--no-gpg-sign",
        "-mMerged",
        "-p",
        &branch.base_commit,
        &proposal.tree,
    ])
}
