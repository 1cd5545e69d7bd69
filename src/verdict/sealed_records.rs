//! Picks the records that a seal names, and finds them again later.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::assessment::Assessment;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{
    Admitted, Record, RecordLink, Records, Seal, SignatureLink, fails_on_other_versions,
    with_versions,
};

/// The records, besides the deciding one, that are needed to derive a lane's state and disclosures
/// again.
pub fn supporting_records<'a>(assessment: &Assessment<'a>) -> Vec<&'a Record> {
    let history = assessment.history.iter().copied();
    let freshness = &assessment.freshness;
    let deciding = assessment.standing.record;
    let results = with_versions(history.clone(), freshness);
    let mut needed = BTreeMap::new();

    // Of the results that may have tested this content, every fail is needed, and every attempt
    // that was cut short since the deciding result. Of the passes and waivers on one version, only
    // the newest trusted one is.
    let mut passed_versions = BTreeSet::new();
    for result in results.iter().rev() {
        let record = result.record;
        if !freshness.may_have_content_of(record) {
            continue;
        }
        match record.outcome {
            _ if record.has_failure() || is_later_attempt(record, deciding) => {
                needed.insert(record.path(), record);
            }
            Outcome::Pass | Outcome::Waived
                if !passed_versions.contains(&result.versions) && freshness.trusts(record) =>
            {
                passed_versions.insert(&result.versions);
                needed.insert(record.path(), record);
            }
            _ => {}
        }
    }
    if let Some(deciding) = deciding {
        for fail in fails_on_other_versions(history, freshness, deciding) {
            needed.insert(fail.record.path(), fail.record);
        }
        needed.insert(deciding.path(), deciding);
    }
    for &record in assessment
        .counts_because
        .iter()
        .chain(&assessment.list_sources)
    {
        needed.insert(record.path(), record);
    }
    // A result without a version takes that of an older one, which is then needed too.
    for result in results.iter().rev() {
        if let Some(older) = result.versions_from
            && needed.contains_key(&result.record.path())
        {
            needed.insert(older.path(), older);
        }
    }
    needed
        .into_values()
        .filter(|&record| Some(record) != deciding)
        .collect()
}

fn is_later_attempt(record: &Record, deciding: Option<&Record>) -> bool {
    record.was_cut_short() && deciding.is_some_and(|deciding| record.rank() > deciding.rank())
}

/// How a seal names a record: by its path and digest, and those of its signatures and its
/// retraction.
pub fn link_to(record: &Record) -> RecordLink {
    let signatures = record
        .signatures
        .all_files()
        .map(|signature| SignatureLink {
            path: signature.path.clone(),
            sha256: signature.sha256(),
        });
    RecordLink {
        path: record.path(),
        sha256: record.sha256(),
        signatures: signatures.collect(),
    }
}

/// A record in the form in which it is handed over to be stored.
pub fn to_store(record: &Record) -> Admitted {
    Admitted {
        record: record.clone(),
        place: record.path(),
    }
}

/// Those of these records whose paths the seal names.
pub fn records_named_by(seal: &Seal, records: &Records) -> Vec<Admitted> {
    let paths: BTreeSet<_> = seal.records().map(|link| &link.path).collect();
    records
        .all()
        .filter(|record| paths.contains(&record.path()))
        .map(to_store)
        .collect()
}

/// The records that the seal names, each with just the signatures that it had then. If any record
/// or signature is gone or has been changed, the error has a sentence for each.
pub fn records_as_sealed(seal: &Seal, at_hand: &[Record]) -> Result<Vec<Record>, Vec<String>> {
    // Several commits may each have a copy of a record, with different signatures.
    let mut copies_by_path: BTreeMap<String, Vec<&Record>> = BTreeMap::new();
    for record in at_hand {
        copies_by_path
            .entry(record.path())
            .or_default()
            .push(record);
    }

    let mut records = Vec::new();
    let mut differences = IndexSet::new();
    for link in seal.records() {
        let Some(copies) = copies_by_path.get(&link.path) else {
            differences.insert(format!("{} is gone", link.path));
            continue;
        };
        if copies.iter().any(|copy| copy.sha256() != link.sha256) {
            differences.insert(format!("{} has been changed", link.path));
            continue;
        }
        let mut record = copies[0].clone();
        let all_signatures = copies.iter().flat_map(|copy| copy.signatures.all_files());
        record.signatures.add(all_signatures.cloned());
        record.signatures.retain(|found| {
            link.signatures
                .iter()
                .any(|sealed| sealed.path == found.path && sealed.sha256 == found.sha256())
        });
        for sealed in &link.signatures {
            if !record
                .signatures
                .all_files()
                .any(|kept| kept.path == sealed.path)
            {
                differences.insert(format!("{} is gone, or has been changed", sealed.path));
            }
        }
        records.push(record);
    }
    if differences.is_empty() {
        Ok(records)
    } else {
        Err(differences.into_iter().collect())
    }
}
