//! Reads from `origin` the history that a shallow clone lacks, since it may have deleted a fail.

use super::api::GitHub;
use super::bot_pr::OriginRemote;
use crate::evidence::record::{Record, records_deleted_before};
use crate::fingerprint::Project;
use crate::support::error::{Remedy, Result};

/// The records that were deleted before the point at which this clone's history is cut off.
/// A clone with the commit's whole history asks nobody, and needs no token.
pub fn records_deleted_before_clone(project: &Project) -> Result<Vec<Record>> {
    let oldest_commits = project.repo.shallow_boundary(&project.snapshot.commit)?;
    if oldest_commits.is_empty() {
        return Ok(Vec::new());
    }
    let github = GitHub::connect(project.repo.root(), &project.runbook.secrets)?;
    let origin = OriginRemote::new(&project.repo, &github)?;
    origin
        .fetch_history(&oldest_commits)
        .map_err(|error| error.at("the history that this shallow clone lacks"))
        .remedy("run `git fetch --unshallow`, or check out with `fetch-depth: 0`")?;
    let mut records = Vec::new();
    for commit in &oldest_commits {
        records.extend(records_deleted_before(project, origin.repo(), commit)?);
    }
    Ok(records)
}
