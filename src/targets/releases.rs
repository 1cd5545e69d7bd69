//! Works out the results of every sealed release, with one pass over each lane's records.

use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use super::record_index::LaneRecordIndex;
use super::results::LaneResults;
use super::status::ShownStatus;
use super::templates::UNKNOWN;
use crate::evidence::receipt::as_variables;
use crate::evidence::record::{
    FingerprintPair, Freshness, Record, Records, Seal, SealedLane, SignaturePolicy, State,
};
use crate::lanes::Lane;
use crate::support::template::Variables;

/// A sealed release, with what the records say today about its content.
pub struct Release<'a> {
    pub seal: &'a Seal,
    /// The lanes that the seal counts, by their present ids.
    lanes: HashMap<&'a str, ReleaseLane<'a>>,
    /// The results of lanes that are newer than the release, and that `--config-from` has run on it.
    newer_lanes: HashMap<&'a str, LaneResults<'a>>,
}

struct ReleaseLane<'a> {
    sealed: &'a SealedLane,
    /// Releases in which the lane has the same content share these results.
    results: Rc<LaneResults<'a>>,
}

impl<'a> Release<'a> {
    /// Returns one release for each of `seals`, in the same order.
    pub fn all(
        lanes: impl Iterator<Item = &'a Lane>,
        records: &'a Records,
        pairs: &[FingerprintPair],
        seals: &'a [Seal],
    ) -> Vec<Self> {
        let mut releases = Vec::new();
        let mut sealed_by_id: HashMap<_, Vec<_>> = HashMap::new();
        for (position, seal) in seals.iter().enumerate() {
            releases.push(Self {
                seal,
                lanes: HashMap::new(),
                newer_lanes: HashMap::new(),
            });
            for sealed in &seal.lanes {
                sealed_by_id
                    .entry(&sealed.lane)
                    .or_default()
                    .push((position, sealed));
            }
        }
        for lane in lanes {
            let by_newer_gates = results_of_newer_gates(lane, records);
            let sealed_lanes = all_ids(lane)
                .filter_map(|id| sealed_by_id.get(id))
                .flatten();
            let mut index = None;
            let mut results_by_content = HashMap::new();
            for &(position, sealed) in sealed_lanes {
                let seal = &seals[position];
                let index = index.get_or_insert_with(|| LaneRecordIndex::new(lane, records));
                let later_waivers = index.waivers_after(seal, sealed);
                let newer = by_newer_gates
                    .get(&seal.commit)
                    .map_or(&[][..], Vec::as_slice);
                let key = (
                    sealed_content(lane, seal, sealed),
                    newer.first().map(|record| &record.commit),
                    later_waivers.clone(),
                );
                let results = results_by_content.entry(key).or_insert_with(|| {
                    Rc::new(match Freshness::for_release(lane, seal, pairs) {
                        Some(freshness) => {
                            index.results(lane, sealed, newer, &freshness, &later_waivers)
                        }
                        None => LaneResults::NONE,
                    })
                });
                let results = keep_sealed_fail(sealed, results);
                releases[position]
                    .lanes
                    .insert(&lane.id, ReleaseLane { sealed, results });
            }
            if !by_newer_gates.is_empty() {
                for release in &mut releases {
                    release.add_if_newer(lane, &by_newer_gates);
                }
            }
        }
        releases
    }

    fn add_if_newer(&mut self, lane: &'a Lane, by_newer_gates: &RecordsByCommit<'a>) {
        if !self.counts(lane)
            && let Some(records) = by_newer_gates.get(&self.seal.commit)
        {
            let results = LaneResults::new(lane, records, &Freshness::any_content(lane));
            self.newer_lanes.insert(&lane.id, results);
        }
    }

    /// Whether the seal counts the lane.
    pub fn counts(&self, lane: &Lane) -> bool {
        self.lanes.contains_key(lane.id.as_str())
    }

    /// Returns `None` if the seal does not count the lane.
    pub fn results(&self, lane: &Lane) -> Option<&LaneResults<'a>> {
        Some(&self.lanes.get(lane.id.as_str())?.results)
    }

    /// The results of a lane that the seal does not count, if newer gates have given it any.
    pub fn results_of_newer_lane(&self, lane: &Lane) -> Option<&LaneResults<'a>> {
        self.newer_lanes.get(lane.id.as_str())
    }

    pub fn sealed_lane(&self, lane: &Lane) -> Option<&'a SealedLane> {
        Some(self.lanes.get(lane.id.as_str())?.sealed)
    }

    /// Returns the sealed `[vars]`, and `unknown` for those of `present` that came later.
    pub fn vars(&self, present: &Variables) -> Variables {
        let mut vars: Variables = present
            .keys()
            .map(|name| (name.clone(), UNKNOWN.to_owned()))
            .collect();
        vars.extend(as_variables(&self.seal.vars));
        vars
    }

    /// Whether the seal holds each of these variables, with any value.
    pub fn has_vars(&self, vars: &Variables) -> bool {
        vars.keys().all(|name| self.seal.vars.contains_key(name))
    }

    /// Whether the seal holds each of these variables, with the same value.
    pub fn has_values(&self, vars: &Variables) -> bool {
        vars.iter().all(|(name, value)| {
            self.seal
                .vars
                .get(name)
                .is_some_and(|sealed| sealed.as_str() == value)
        })
    }
}

/// All that a seal says about which of the lane's records count, and how.
fn sealed_content<'a>(
    lane: &Lane,
    seal: &'a Seal,
    sealed: &'a SealedLane,
) -> impl Eq + Hash + use<'a> {
    let proof: Vec<_> = seal
        .pairs
        .iter()
        .filter(|pair| lane.has_id(&pair.lane))
        .map(|pair| (&pair.commit, &pair.current))
        .collect();
    let ranges: Vec<_> = sealed.supports.iter().collect();
    let policy = SignaturePolicy::for_release(lane, sealed);
    (&sealed.fingerprint, &sealed.v1, proof, ranges, policy)
}

type RecordsByCommit<'a> = HashMap<&'a String, Vec<&'a Record>>;

/// The lane's results from `run --config-from`. They belong to the commit that they tested,
/// although they lack its fingerprint.
fn results_of_newer_gates<'a>(lane: &Lane, records: &'a Records) -> RecordsByCommit<'a> {
    let mut by_commit = RecordsByCommit::new();
    for record in records.of_lane(&lane.id) {
        if record.config_from.is_some() {
            by_commit.entry(&record.commit).or_default().push(record);
        }
    }
    by_commit
}

pub(super) fn all_ids(lane: &Lane) -> impl Iterator<Item = &String> {
    lane.former_ids.iter().chain([&lane.id])
}

/// Returns a bare fail if the record of a sealed fail is gone, because deleting that record must
/// not bring back an older pass.
fn keep_sealed_fail<'a>(sealed: &SealedLane, results: &Rc<LaneResults<'a>>) -> Rc<LaneResults<'a>> {
    if sealed.state != State::Fail || results.status == ShownStatus::Fail {
        return Rc::clone(results);
    }
    if let Some(link) = &sealed.record
        && results
            .records
            .iter()
            .any(|record| record.path() == link.path)
    {
        return Rc::clone(results);
    }
    Rc::new(LaneResults {
        status: ShownStatus::Fail,
        ..LaneResults::NONE
    })
}
