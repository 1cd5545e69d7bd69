//! Finds, among all records of one lane, those that belong to a release.

use std::collections::{HashMap, HashSet};

use super::results::LaneResults;
use super::status::ShownStatus;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, Records, Seal, SealedLane, with_versions};
use crate::lanes::Lane;

/// One lane's records, arranged so that those of one release are quick to find.
pub struct LaneRecordIndex<'a> {
    by_fingerprint: HashMap<&'a String, Vec<&'a Record>>,
    /// For a record with no tool version, by its receipt's id: the record whose version it borrows.
    /// That one may be of any content.
    lenders: HashMap<&'a String, &'a Record>,
    waivers: Vec<&'a Record>,
}

impl<'a> LaneRecordIndex<'a> {
    pub fn new(lane: &Lane, records: &'a Records) -> Self {
        let mut by_fingerprint: HashMap<_, Vec<_>> = HashMap::new();
        let mut lenders = HashMap::new();
        let mut waivers = Vec::new();
        for result in with_versions(records.of_lane(&lane.id), &Freshness::any_content(lane)) {
            let record = result.record;
            by_fingerprint
                .entry(&record.fingerprint)
                .or_default()
                .push(record);
            if record.outcome == Outcome::Waived {
                waivers.push(record);
            }
            if let Some(lender) = result.versions_from {
                lenders.insert(&record.receipt.id, lender);
            }
        }
        Self {
            by_fingerprint,
            lenders,
            waivers,
        }
    }

    /// The receipt ids of the waivers that the release did not know of. A waiver lets the next
    /// release go out, and says nothing about one that has shipped.
    pub fn waivers_after(&self, seal: &Seal, sealed: &SealedLane) -> Vec<&'a String> {
        self.waivers
            .iter()
            .filter(|waiver| waiver.ordering_time() > seal.judged_at())
            .filter(|waiver| !sealed.records().any(|link| link.path == waiver.path()))
            .map(|waiver| &waiver.receipt.id)
            .collect()
    }

    pub fn results(
        &self,
        lane: &Lane,
        sealed: &SealedLane,
        by_newer_gates: &[&'a Record],
        freshness: &Freshness,
        later_waivers: &[&String],
    ) -> LaneResults<'a> {
        let mut records = self.records_for(sealed, by_newer_gates);
        records.retain(|record| {
            record.outcome != Outcome::Waived || !later_waivers.contains(&&record.receipt.id)
        });
        let mut results = LaneResults::new(lane, &records, freshness);
        // A lender that ran on other content says nothing about the release.
        if results
            .record
            .is_some_and(|record| !freshness.may_count(record))
        {
            results.status = ShownStatus::Missing;
            results.record = None;
        }
        results
    }

    /// Returns the records with the sealed fingerprints, those of newer gates, and all that they
    /// borrow versions from.
    fn records_for(&self, sealed: &SealedLane, by_newer_gates: &[&'a Record]) -> Vec<&'a Record> {
        let mut records: Vec<&Record> = Vec::new();
        for fingerprint in sealed.v1.iter().chain([&sealed.fingerprint]) {
            if let Some(found) = self.by_fingerprint.get(fingerprint) {
                records.extend(found);
            }
        }
        let mut included: HashSet<_> = records.iter().map(|record| &record.receipt.id).collect();
        for &record in by_newer_gates {
            if included.insert(&record.receipt.id) {
                records.push(record);
            }
        }
        // The list grows during the loop, since a lender may have borrowed its version too.
        let mut next = 0;
        while let Some(record) = records.get(next) {
            if let Some(&lender) = self.lenders.get(&record.receipt.id)
                && included.insert(&lender.receipt.id)
            {
                records.push(lender);
            }
            next += 1;
        }
        records
    }
}
