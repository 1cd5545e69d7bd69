//! The results of every sealed release, from one pass over the records.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::results::Results;
use super::status::Status;
use super::view::UNKNOWN;
use crate::config::Settings;
use crate::evidence::receipt::as_variables;
use crate::evidence::record::{
    Freshness, Pair, Record, Records, Seal, SealedLane, SignaturePolicy, State, tried,
};
use crate::lanes::{Lane, Runbook};
use crate::support::template::Variables;

pub struct Release<'a> {
    pub seal: &'a Seal,
    /// The lanes that the seal counts, by their present ids.
    lanes: HashMap<&'a str, (&'a SealedLane, Rc<Results<'a>>)>,
}

impl<'a> Release<'a> {
    /// In the order of `seals`. Releases in which a lane has one content share its results.
    pub fn all(
        lanes: impl Iterator<Item = &'a Lane>,
        records: &'a Records,
        pairs: &[Pair],
        seals: &'a [Seal],
    ) -> Vec<Self> {
        let mut releases: Vec<_> = seals
            .iter()
            .map(|seal| Self {
                seal,
                lanes: HashMap::new(),
            })
            .collect();
        let mut counted = HashMap::<_, Vec<_>>::new();
        for (at, seal) in seals.iter().enumerate() {
            for sealed in &seal.lanes {
                counted.entry(&sealed.lane).or_default().push((at, sealed));
            }
        }
        for lane in lanes {
            let mut index = None;
            let mut known = HashMap::new();
            let ids = lane.former_ids.iter().chain([&lane.id]);
            for &(at, sealed) in ids.filter_map(|id| counted.get(id)).flatten() {
                let seal = &seals[at];
                let proof: Vec<_> = seal
                    .pairs
                    .iter()
                    .filter(|pair| lane.is_called(&pair.lane))
                    .map(|pair| (&pair.commit, &pair.current))
                    .collect();
                let results = known
                    .entry((
                        &sealed.fingerprint,
                        &sealed.v1,
                        proof,
                        SignaturePolicy::of_release(lane, sealed),
                    ))
                    .or_insert_with(|| {
                        let index = index
                            .get_or_insert_with(|| Index::new(lane, records.of_lane(&lane.id)));
                        let freshness = Freshness::of_release(lane, seal, pairs);
                        Rc::new(freshness.map_or(Results::NONE, |freshness| {
                            index.results(lane, sealed, &freshness)
                        }))
                    });
                let results = if has_lost_fail(sealed, results) {
                    Rc::new(Results {
                        status: Status::Fail,
                        ..Results::NONE
                    })
                } else {
                    results.clone()
                };
                releases[at].lanes.insert(&lane.id, (sealed, results));
            }
        }
        releases
    }

    /// `None` if the seal does not count the lane.
    pub fn results(&self, lane: &Lane) -> Option<&Results<'a>> {
        Some(&self.lanes.get(lane.id.as_str())?.1)
    }

    pub fn sealed(&self, lane: &Lane) -> Option<&'a SealedLane> {
        Some(self.lanes.get(lane.id.as_str())?.0)
    }

    /// The sealed `[vars]`, and `unknown` for those of `present` that came later.
    pub fn vars(&self, present: &Variables) -> Variables {
        let later = present
            .keys()
            .map(|name| (name.clone(), UNKNOWN.to_owned()));
        later.chain(as_variables(&self.seal.vars)).collect()
    }
}

/// Deleting the record of a sealed fail must not bring back an older pass.
fn has_lost_fail(sealed: &SealedLane, results: &Results) -> bool {
    let is_sealed = |record: &&Record| {
        sealed
            .record
            .as_ref()
            .is_some_and(|link| link.path == record.path())
    };
    sealed.state == State::Fail
        && results.status != Status::Fail
        && !results.records.iter().any(is_sealed)
}

/// One lane's records.
struct Index<'a> {
    by_fingerprint: HashMap<&'a String, Vec<&'a Record>>,
    /// By receipt id: the record whose version it takes, which may be of any content.
    lenders: HashMap<&'a String, &'a Record>,
}

impl<'a> Index<'a> {
    fn new(lane: &Lane, records: &'a [Record]) -> Self {
        let (mut by_fingerprint, mut lenders) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for it in tried(records, &Freshness::any_content(lane)) {
            by_fingerprint
                .entry(&it.record.fingerprint)
                .or_default()
                .push(it.record);
            lenders.extend(it.borrowed.map(|lender| (&it.record.receipt.id, lender)));
        }
        Self {
            by_fingerprint,
            lenders,
        }
    }

    fn results(&self, lane: &Lane, sealed: &SealedLane, freshness: &Freshness) -> Results<'a> {
        let fingerprints = sealed.v1.iter().chain([&sealed.fingerprint]);
        let mut records: Vec<_> = fingerprints
            .filter_map(|it| self.by_fingerprint.get(it))
            .flatten()
            .copied()
            .collect();
        let mut seen = HashSet::<_>::from_iter(records.iter().map(|record| &record.receipt.id));
        let mut next = 0;
        while let Some(record) = records.get(next) {
            let lender = self.lenders.get(&record.receipt.id).copied();
            records.extend(lender.filter(|lender| seen.insert(&lender.receipt.id)));
            next += 1;
        }
        let results = Results::of(lane, &records, freshness);
        // What ran on other content says nothing about a release.
        if results
            .record
            .is_some_and(|record| !freshness.may_count(record))
        {
            Results {
                status: Status::Missing,
                record: None,
                ..results
            }
        } else {
            results
        }
    }
}

/// The lanes that a seal counts and the config no longer has, with only their names, tracked tools and rules of trust.
pub fn retired_lanes(runbook: &Runbook, seals: &[Seal]) -> Vec<Lane> {
    let ids = runbook
        .lanes
        .iter()
        .flat_map(|lane| lane.former_ids.iter().chain([&lane.id]));
    let ids = HashSet::<_>::from_iter(ids);
    let mut retired = BTreeMap::new();
    for sealed in seals
        .iter()
        .flat_map(|seal| &seal.lanes)
        .filter(|sealed| !ids.contains(&sealed.lane))
    {
        retired.entry(&sealed.lane).or_insert(sealed);
    }
    let lane = |sealed: &SealedLane| Lane {
        id: sealed.lane.clone(),
        gate: sealed.lane.split('/').next().unwrap_or_default().to_owned(),
        tracked: Vec::from_iter(sealed.rules.track.clone()),
        settings: Settings {
            evidence: Some(sealed.rules.evidence),
            waivers: Some(sealed.rules.waivers),
            ..Settings::default()
        },
        ..Lane::default()
    };
    retired.into_values().map(lane).collect()
}
