//! Reads from `origin` the history that a shallow clone lacks, since it may have deleted a fail.

use super::api::GitHub;
use super::bot_pr::OriginRemote;
use crate::evidence::record::{Record, records_deleted_before};
use crate::fingerprint::Project;
use crate::support::console;
use crate::support::error::{Remedy, Result};

/// Whose credentials reach `origin`.
#[derive(Clone, Copy)]
pub enum OriginAccess<'a> {
    /// The token of a connection that exists already.
    Connected(&'a GitHub),
    /// The token in the environment, which a job always has.
    JobToken,
    /// Whatever the user's git is set up with. A laptop may be offline.
    OwnGit,
}

/// The records that were deleted before the point at which this clone's history is cut off.
/// A clone with the commit's whole history asks nobody, and needs no token.
pub fn records_deleted_before_clone(
    project: &Project,
    access: OriginAccess,
) -> Result<Vec<Record>> {
    let oldest_commits = project.repo.shallow_boundary(&project.snapshot.commit)?;
    if oldest_commits.is_empty() {
        return Ok(Vec::new());
    }
    match access {
        OriginAccess::Connected(github) => search_origin(project, Some(github), &oldest_commits),
        OriginAccess::JobToken => {
            let github = GitHub::connect(project.repo.root(), &project.runbook.secrets)?;
            search_origin(project, Some(&github), &oldest_commits)
        }
        OriginAccess::OwnGit => search_origin(project, None, &oldest_commits).or_else(|_| {
            console::warn(
                "this clone is shallow and `origin` cannot be reached, so a fail whose record was deleted earlier is not seen; run `git fetch --unshallow` before you tag",
            );
            Ok(Vec::new())
        }),
    }
}

fn search_origin(
    project: &Project,
    github: Option<&GitHub>,
    oldest_commits: &[String],
) -> Result<Vec<Record>> {
    let origin = OriginRemote::with_optional_token(&project.repo, github)?;
    origin
        .fetch_history(oldest_commits)
        .map_err(|error| error.at("the history that this shallow clone lacks"))
        .remedy("run `git fetch --unshallow`, or check out with `fetch-depth: 0`")?;
    let mut records = Vec::new();
    for commit in oldest_commits {
        records.extend(records_deleted_before(project, origin.repo(), commit)?);
    }
    Ok(records)
}
