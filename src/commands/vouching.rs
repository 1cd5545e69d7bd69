//! Says which other commits a run of the workflow may test with the gates' secrets.

use crate::config::Glob;
use crate::evidence::record::Seal;
use crate::fingerprint::Project;
use crate::github::workflow::WorkflowJobs;
use crate::support::error::{Error, Result};
use crate::sys::git::Repo;

/// The commit that `rev` names. Its code gets the secrets that this branch may have, so it must
/// be sealed on this branch, or be part of its history or of a release branch's.
pub fn vouched_commit(rev: &str, checkout: &Project, jobs: &WorkflowJobs) -> Result<String> {
    let repo = &checkout.repo;
    let seals = Seal::read(checkout)?;
    let commit = match seals.iter().find(|seal| *seal.tag == rev) {
        Some(seal) => repo.resolve(&seal.commit)?,
        // A job's checkout has other branches only as remote ones.
        None => repo
            .resolve(rev)
            .or_else(|error| repo.resolve(&format!("origin/{rev}")).map_err(|_| error))?,
    };
    let is_sealed = seals.iter().any(|seal| seal.commit == commit);
    if is_sealed
        || is_ancestor_of_head(repo, &commit)
        || is_on_release_branch(&commit, checkout, jobs)?
    {
        return Ok(commit);
    }
    let message = format!(
        "`{rev}` is neither sealed nor an ancestor of the commit that the workflow runs on"
    );
    Err(Error::usage(message)
        .remedy("if it is on a protected branch, name that in `release-branches` under [workflow]"))
}

/// Where no job has an environment, signs, or logs in as the workflow's branch, every branch can get
/// the secrets by itself. So every branch then counts, unless the config lists some.
fn is_on_release_branch(commit: &str, checkout: &Project, jobs: &WorkflowJobs) -> Result<bool> {
    let patterns = &checkout.runbook.config.workflow.release_branches;
    let branches = checkout.repo.run_for_text(&[
        "for-each-ref",
        "--format=%(refname:lstrip=3)",
        "--contains",
        commit,
        "refs/remotes/origin",
    ])?;
    if patterns.is_empty() {
        let is_guarded = jobs.gate_jobs.iter().any(|job| {
            job.placement.environment.is_some()
                || job.placement.keys.permissions.contains_key("id-token")
        });
        return Ok(!is_guarded && jobs.signing.is_none() && !branches.is_empty());
    }
    let mut globs = patterns
        .iter()
        .filter_map(|pattern| Glob::new(pattern).ok());
    Ok(globs.any(|glob| branches.lines().any(|branch| glob.matches(branch))))
}

fn is_ancestor_of_head(repo: &Repo, commit: &str) -> bool {
    repo.run(&["merge-base", "--is-ancestor", commit, "HEAD"])
        .is_ok()
}
