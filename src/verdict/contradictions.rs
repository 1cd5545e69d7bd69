//! Checks a seal against its records alone, for when its commit is not at hand.

use std::collections::{BTreeMap, BTreeSet};

use super::policy;
use super::sealed_records::records_as_sealed;
use crate::evidence::record::{Record, Seal, SealedLane, SignaturePolicy, State};
use crate::evidence::trust::Trust;
use crate::support::error::Result;

/// One sentence for each way in which the seal does not follow from exactly these records.
pub fn contradictions(seal: &Seal, at_hand: &[Record], trust: &Trust) -> Result<Vec<String>> {
    let mut records = match records_as_sealed(seal, at_hand) {
        Ok(records) => records,
        Err(differences) => return Ok(differences),
    };
    for record in &mut records {
        record.signatures.set_trust(trust);
    }
    let named: BTreeMap<_, _> = records
        .iter()
        .map(|record| (record.path(), record))
        .collect();

    let mut found = Vec::new();
    let paths_at_hand: BTreeSet<_> = at_hand.iter().map(Record::path).collect();
    for path in paths_at_hand {
        if !named.contains_key(&path) {
            found.push(format!("{path} is not named by the seal"));
        }
    }
    for lane in &seal.lanes {
        let deciding = lane.record.as_ref().and_then(|link| named.get(&link.path));
        if let Some(objection) = objection_to(lane, deciding.copied()) {
            found.push(format!(
                "{} is sealed as {}, but {objection}",
                lane.lane, lane.state
            ));
        }
    }
    let passes = seal.lanes.iter().filter(|lane| lane.state == State::Pass);
    let produced = passes
        .filter_map(|lane| named.get(&lane.record.as_ref()?.path))
        .flat_map(|record| &record.produced);
    if !produced.eq(&seal.produced) {
        found.push("`produced` is not what its records name".to_owned());
    }
    trust.check_no_error()?;
    Ok(found)
}

/// Why a sealed lane does not follow from its deciding record, if it does not.
fn objection_to(lane: &SealedLane, deciding: Option<&Record>) -> Option<String> {
    if lane.met != policy::is_met(lane.rules.policy, lane.state) {
        return Some("its `met` does not follow from that".to_owned());
    }
    if !matches!(lane.state, State::Pass | State::Waived | State::Fail) {
        return None;
    }
    let Some(record) = deciding else {
        return Some("it names no record".to_owned());
    };
    if policy::state_after(record.outcome) != Some(lane.state) {
        return Some(format!("its record says {}", record.outcome));
    }
    if record.fingerprint != lane.fingerprint && Some(&record.fingerprint) != lane.v1.as_ref() {
        return Some("its record is of other content".to_owned());
    }
    let signer = record.signer().map(|signer| signer.name());
    let signature_policy = SignaturePolicy::new(lane.rules.evidence, lane.rules.waivers);
    if let Some(objection) = signature_policy.objection(record) {
        return Some(objection);
    }
    if signer != lane.signer.as_ref().map(|name| name.as_str()) {
        return Some(format!("its signer is {}", signer.unwrap_or("nobody")));
    }
    None
}
