//! The results that wait in open bot PRs.

use super::origin::Origin;
use crate::evidence::record::Records;
use crate::fingerprint::Project;
use crate::github::api::{BRANCH_PREFIX, GitHub};
use crate::support::error::Result;
use crate::sys::git::Snapshot;
use crate::verdict::{Evidence, Waiting};

/// Reads every open bot PR, whatever its base: evidence is about content, not about branches.
pub async fn consult(github: &GitHub, project: &Project, evidence: &mut Evidence) -> Result<()> {
    let origin = Origin::new(&project.repo, github)?;
    let prefix = format!("refs/heads/{BRANCH_PREFIX}");
    let mut branches: Vec<_> = origin.refs(&[&format!("{prefix}*")])?.into_keys().collect();
    branches.sort();
    let before = evidence.consulted.len();
    for name in &branches {
        let Some(pull) = github
            .open_bot_pull(name.trim_start_matches(&prefix))
            .await?
        else {
            continue;
        };
        origin.fetch(&[name], 1)?;
        let tip = Snapshot::of_commit(origin.repo(), name)?;
        let records = Records::parse_files(&tip, |path| project.snapshot.get(path).is_none());
        let number = pull.number;
        let url = pull.url;
        let place = format!("pull request #{number}");
        let records = records.map_err(|error| error.at(&place))?;
        let count = evidence.add(Waiting::PullRequest { number, url }, records);
        evidence
            .consulted
            .push(format!("{place} ({count} unmerged)"));
    }
    if evidence.consulted.len() == before {
        evidence
            .consulted
            .push("GitHub (no open bot pull request)".to_owned());
    }
    Ok(())
}
