//! Works out from git what the `v1` fingerprints of records missed, and states that as [`FingerprintPair`]s.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::content::LaneContent;
use super::format::Record;
use super::pairs::FingerprintPair;
use crate::fingerprint::{Fingerprint, Fingerprints, Project};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::sys::git::{Repo, Snapshot};

/// A lane that has a record whose fingerprint is the lane's present `v1`.
struct UnprovedLane<'a> {
    lane: &'a Lane,
    v1: String,
}

/// Unproved lanes, by their id.
type UnprovedLanes<'a> = BTreeMap<&'a str, UnprovedLane<'a>>;
/// For each commit, the lanes that have an unproved record of it.
type LanesByCommit<'a> = BTreeMap<&'a str, UnprovedLanes<'a>>;

/// The commits that have to be examined.
#[derive(Default)]
struct Unproved<'a> {
    /// `v1` misses content of these lanes now, so their records need a pair.
    need_pair: LanesByCommit<'a>,
    /// `v1` misses nothing of these lanes now. Their records need a pair only if it missed
    /// something at their commit, which has been removed since.
    may_need_pair: LanesByCommit<'a>,
}

/// Returns the pairs, other than the `stored` ones, that the commits in `history` prove for these
/// records. A record whose commit git cannot show gets none.
pub fn prove_pairs<'a>(
    project: &'a Project,
    fingerprints: &mut Fingerprints,
    records: impl IntoIterator<Item = &'a Record>,
    stored: &[FingerprintPair],
    history: &Repo,
) -> Vec<FingerprintPair> {
    let Unproved {
        mut need_pair,
        may_need_pair,
    } = find_unproved(project, fingerprints, records, stored);
    for (commit, lanes) in
        keep_those_with_missed_content(project, may_need_pair).unwrap_or_default()
    {
        need_pair.entry(commit).or_default().extend(lanes);
    }
    if need_pair.is_empty() {
        return Vec::new();
    }
    let commits: Vec<_> = need_pair.keys().copied().collect();
    let mut pairs = BTreeSet::new();
    for commit in history.present_commits(&commits).unwrap_or_default() {
        pairs.extend(pairs_at(project, history, commit, &need_pair[commit]).unwrap_or_default());
    }
    pairs
        .into_iter()
        .filter(|pair| !stored.contains(pair))
        .collect()
}

fn find_unproved<'a>(
    project: &'a Project,
    fingerprints: &mut Fingerprints,
    records: impl IntoIterator<Item = &'a Record>,
    stored: &[FingerprintPair],
) -> Unproved<'a> {
    let mut by_lane_id: HashMap<&String, Vec<&Record>> = HashMap::new();
    for record in records {
        if record.fingerprint.starts_with("v1:") {
            by_lane_id.entry(&record.lane).or_default().push(record);
        }
    }
    let mut unproved = Unproved::default();
    for lane in &project.runbook.lanes {
        let ids = lane.former_ids.iter().chain([&lane.id]);
        let records: Vec<_> = ids.filter_map(|id| by_lane_id.get(id)).flatten().collect();
        if records.is_empty() {
            continue;
        }
        let Ok(now) = fingerprints.fingerprint(lane) else {
            continue;
        };
        let content = LaneContent::new(lane, &now, stored);
        for record in records {
            if record.fingerprint != now.v1 || content.is_proved_at(&record.commit) {
                continue;
            }
            let by_commit = if !now.missed.is_empty() {
                &mut unproved.need_pair
            } else if record.v1_missed_nothing {
                // `v1` covers the whole lane both then and now, so equal fingerprints are proof.
                continue;
            } else {
                &mut unproved.may_need_pair
            };
            let lanes = by_commit.entry(&record.commit).or_default();
            lanes.insert(
                &lane.id,
                UnprovedLane {
                    lane,
                    v1: now.v1.clone(),
                },
            );
        }
    }
    unproved
}

/// Keeps the lanes of which `v1` missed something at their commit. This can be asked of nearly
/// every lane, so it reads only the files that differ from today's.
fn keep_those_with_missed_content<'a>(
    project: &Project,
    mut candidates: LanesByCommit<'a>,
) -> Result<LanesByCommit<'a>> {
    let mut kept = LanesByCommit::new();
    if candidates.is_empty() {
        return Ok(kept);
    }
    let commits: Vec<_> = candidates.keys().copied().collect();
    for (commit, files_then, _) in project.narrowed_against(&commits)? {
        let Ok(mut fingerprints) = Fingerprints::new(&project.runbook, &files_then) else {
            continue;
        };
        let mut lanes = candidates.remove(commit).unwrap_or_default();
        lanes.retain(|_, unproved| {
            fingerprints
                .missed_by_v1(unproved.lane)
                .is_ok_and(|missed| !missed.is_empty())
        });
        if !lanes.is_empty() {
            kept.insert(commit, lanes);
        }
    }
    Ok(kept)
}

/// Pairs each lane's `v1` with the fingerprint that a run of `commit` would be given now.
fn pairs_at(
    project: &Project,
    history: &Repo,
    commit: &str,
    lanes: &UnprovedLanes,
) -> Result<Vec<FingerprintPair>> {
    let snapshot = Snapshot::of_commit(history, commit)?;
    let mut fingerprints = Fingerprints::new(&project.runbook, &snapshot)?;
    let mut pairs = Vec::new();
    for UnprovedLane { lane, v1 } in lanes.values() {
        let at_commit = Fingerprint {
            v1: v1.clone(),
            missed: fingerprints.missed_by_v1(lane)?,
        };
        pairs.push(FingerprintPair::new(
            &lane.id,
            commit,
            v1,
            at_commit.current(),
        ));
    }
    Ok(pairs)
}
