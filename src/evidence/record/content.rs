//! Whether a record tested the content that a lane has now.
//!
//! Equal fingerprints say so, except where `v1` missed something, now or at the tested commit.
//! There it takes a [`Pair`].

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::format::Record;
use super::pairs::Pair;
use crate::fingerprint::{Fingerprint, Fingerprints, Project};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::sys::git::{Repo, Snapshot};

/// One lane's content.
#[derive(Debug, Clone)]
pub struct Content {
    current: String,
    v1: String,
    /// By commit: whether a record of it with `v1` tested this content.
    proved: HashMap<String, bool>,
}

impl Content {
    pub fn new(lane: &Lane, fingerprint: &Fingerprint, pairs: &[Pair]) -> Self {
        Self::between(lane, fingerprint.current(), fingerprint.v1.clone(), pairs)
    }

    pub fn between<'a>(
        lane: &Lane,
        current: String,
        v1: String,
        pairs: impl IntoIterator<Item = &'a Pair>,
    ) -> Self {
        let mut content = Self {
            current,
            v1,
            proved: HashMap::new(),
        };
        for pair in pairs
            .into_iter()
            .filter(|pair| pair.recorded == content.v1 && lane.is_called(&pair.lane))
        {
            *content.proved.entry(pair.commit.clone()).or_default() |=
                pair.current == content.current;
        }
        content
    }

    /// `None` where it cannot be told.
    pub fn was_tested_by(&self, record: &Record) -> Option<bool> {
        match self.proved.get(&record.commit) {
            _ if record.fingerprint != self.v1 => Some(record.fingerprint == self.current),
            Some(same) => Some(*same),
            None => (self.v1 == self.current).then_some(true),
        }
    }
}

/// The lanes whose `v1` records need a look at their commit, by that commit.
type Questions<'a> = BTreeMap<&'a str, BTreeMap<&'a str, (&'a Lane, Fingerprint)>>;

/// The pairs, beyond the `stored` ones, that the commits in `history` prove for these records.
/// What git cannot show stays without one.
pub fn prove<'a>(
    project: &'a Project,
    fingerprints: &mut Fingerprints,
    records: impl IntoIterator<Item = &'a Record>,
    stored: &[Pair],
    history: &Repo,
) -> Vec<Pair> {
    let mut by_lane = HashMap::<_, Vec<_>>::new();
    for record in records
        .into_iter()
        .filter(|r| r.fingerprint.starts_with("v1:"))
    {
        by_lane.entry(&record.lane).or_default().push(record);
    }
    let mut questions = Questions::new();
    let mut doubts = Questions::new();
    for lane in &project.runbook.lanes {
        let ids = lane.former_ids.iter().chain([&lane.id]);
        let records: Vec<_> = ids.filter_map(|id| by_lane.get(id)).flatten().collect();
        if records.is_empty() {
            continue;
        }
        let Ok(now) = fingerprints.halves(lane) else {
            continue;
        };
        let content = Content::new(lane, &now, stored);
        let open = records.iter().filter(|record| {
            record.fingerprint == now.v1 && content.proved.get(&record.commit) != Some(&true)
        });
        let asked = if now.missed.is_empty() {
            &mut doubts
        } else {
            &mut questions
        };
        for record in open {
            let lanes = asked.entry(&record.commit).or_default();
            lanes.insert(&lane.id, (lane, now.clone()));
        }
    }
    for (commit, lanes) in had_missed_content(project, doubts).unwrap_or_default() {
        questions.entry(commit).or_default().extend(lanes);
    }
    if questions.is_empty() {
        return Vec::new();
    }
    let present = history.present(&questions.keys().copied().collect::<Vec<_>>());
    let pairs = present.into_iter().flatten().flat_map(|commit| {
        pairs_at(project, history, commit, questions[commit].values()).unwrap_or_default()
    });
    let pairs: BTreeSet<_> = pairs.filter(|pair| !stored.contains(pair)).collect();
    pairs.into_iter().collect()
}

/// `v1` misses nothing of these lanes now. Keeps those of which it missed something that has since
/// been removed. This is asked of nearly every lane, so it reads only the files that differ.
fn had_missed_content<'a>(project: &Project, mut doubts: Questions<'a>) -> Result<Questions<'a>> {
    let commits = doubts.keys().copied().collect::<Vec<_>>();
    let mut found = Questions::new();
    if commits.is_empty() {
        return Ok(found);
    }
    for (commit, then, _) in project.narrowed_against(&commits)? {
        let Ok(mut then) = Fingerprints::new(&project.runbook, &then) else {
            continue;
        };
        let mut lanes = doubts.remove(commit).unwrap_or_default();
        lanes.retain(|_, (lane, _)| then.missed(lane).is_ok_and(|missed| !missed.is_empty()));
        found.extend((!lanes.is_empty()).then_some((commit, lanes)));
    }
    Ok(found)
}

fn pairs_at<'a>(
    project: &Project,
    history: &Repo,
    commit: &str,
    lanes: impl Iterator<Item = &'a (&'a Lane, Fingerprint)>,
) -> Result<Vec<Pair>> {
    let snapshot = Snapshot::of_commit(history, commit)?;
    let mut fingerprints = Fingerprints::new(&project.runbook, &snapshot)?;
    let pairs = lanes.map(|(lane, now)| {
        let then = Fingerprint {
            v1: now.v1.clone(),
            missed: fingerprints.missed(lane)?,
        };
        Ok(Pair::new(&lane.id, commit, &now.v1, then.current()))
    });
    pairs.collect()
}
