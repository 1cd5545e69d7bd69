//! Finds what has changed before each fail that the bot PR brings.

use std::collections::BTreeSet;

use super::origin::OriginRemote;
use super::proposal::Proposal;
use crate::evidence::receipt::Outcome;
use crate::verdict::{FailAfterPass, Regressions, regressions};

/// The most commits to fetch for this. Without its commits, a fail names no files.
const MOST_FETCHED_COMMITS: usize = 10;

pub fn proposed_regressions(proposal: &Proposal, origin: &OriginRemote) -> Regressions {
    let in_base = &proposal.base_records;
    let proposed = in_base.with_same_settings(proposal.proposed_records.iter().cloned());
    let mut pairs = Vec::new();
    for lane in &proposal.project.runbook.lanes {
        let new_records = proposed.of_lane(&lane.id);
        for fail in new_records
            .iter()
            .filter(|record| record.outcome == Outcome::Fail)
        {
            let results = in_base.of_lane(&lane.id).iter().chain(new_records);
            let is_dirty = false;
            pairs.extend(FailAfterPass::find(lane, fail, is_dirty, results));
        }
    }

    let needed: BTreeSet<_> = pairs
        .iter()
        .flat_map(FailAfterPass::needed_commits)
        .collect();
    let absent = needed
        .into_iter()
        .filter(|commit| origin.repo().resolve(commit).is_err());
    for commit in absent.take(MOST_FETCHED_COMMITS) {
        // A tested commit may never have been pushed, which must not hold up the records.
        let _ = origin.fetch_commit(commit);
    }
    regressions(&proposal.project, &pairs)
}
