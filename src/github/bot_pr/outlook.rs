//! What `check` will say once the bot PR is merged.

use std::path::Path;

use super::branch::BotBranch;
use super::proposal::Proposal;
use crate::fingerprint::Project;
use crate::support::error::Result;
use crate::verdict::{Evidence, Scope, Verdict};

pub fn verdict(proposal: &Proposal, branch: &BotBranch, config: Option<&Path>) -> Result<Verdict> {
    let base = &proposal.project;
    let scope = Scope::default();
    let repo = &base.repo;
    let commit = repo.text(&[
        "-c",
        "user.name=pretag",
        "-c",
        "user.email=",
        "commit-tree",
        "--no-gpg-sign",
        "-mMerged",
        "-p",
        &branch.base,
        &proposal.tree,
    ])?;
    let merged = Project::at_commit(repo.clone(), config, &commit, &base.runbook.secrets)?;
    let report = Verdict::new(&merged, &Evidence::gather(&merged)?, &scope)?;
    if !report.ready || branch.tip.is_none() {
        return Ok(report);
    }
    // Nobody has reviewed the branch, so a rule loosened or a fail deleted there must not count.
    let mut evidence = Evidence::gather(base)?;
    evidence.add_stored(repo, &merged.snapshot, &branch.name)?;
    Verdict::new(base, &evidence, &scope)
}
