//! Reads the results that wait in open bot PRs.

use super::origin::OriginRemote;
use crate::evidence::record::Records;
use crate::fingerprint::Project;
use crate::github::api::{BRANCH_PREFIX, GitHub};
use crate::support::error::Result;
use crate::sys::git::Snapshot;
use crate::verdict::{Evidence, WaitingPlace};

/// Adds the unmerged records of every open bot PR to the evidence. Its base does not matter, since
/// a result speaks for the content that was tested, not for a branch.
pub async fn add_unmerged_records(
    github: &GitHub,
    project: &Project,
    evidence: &mut Evidence,
) -> Result<()> {
    let origin = OriginRemote::new(&project.repo, github)?;
    let prefix = format!("refs/heads/{BRANCH_PREFIX}");
    let mut bot_refs: Vec<_> = origin.refs(&[&format!("{prefix}*")])?.into_keys().collect();
    bot_refs.sort();
    let mut has_open_pull = false;
    for bot_ref in &bot_refs {
        let base_name = bot_ref.trim_start_matches(&prefix);
        let Some(pull) = github.find_open_bot_pull(base_name).await? else {
            continue;
        };
        has_open_pull = true;
        origin.fetch(&[bot_ref], 1)?;
        let tip = Snapshot::of_commit(origin.repo(), bot_ref)?;
        let place = format!("pull request #{}", pull.number);
        let records = Records::read_matching(&tip, |path| project.snapshot.get(path).is_none())
            .map_err(|error| error.at(&place))?;
        let source = WaitingPlace::PullRequest {
            number: pull.number,
            url: pull.url,
        };
        let count = evidence.add_unmerged(source, records);
        evidence
            .consulted
            .push(format!("{place} ({count} unmerged)"));
    }
    if !has_open_pull {
        evidence
            .consulted
            .push("GitHub (no open bot pull request)".to_owned());
    }
    Ok(())
}
