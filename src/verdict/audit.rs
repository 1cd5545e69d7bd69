//! Derives a sealed verdict again, and compares the result with the seal.

use indexmap::IndexSet;

use super::decision::Verdict;
use super::evidence::Evidence;
use super::scope::Scope;
use super::sealed_records::records_as_sealed;
use super::sealing::{PreparedSeal, SealOptions};
use crate::evidence::record::{Disclosure, DisclosureKind, Record, Records, Seal, SealedLane};
use crate::fingerprint::Project;
use crate::support::error::Result;

/// A seal, and what it is held against.
pub struct Audit<'a> {
    pub seal: &'a Seal,
    /// The sealed commit.
    pub release: &'a Project,
    /// The commit that the seal's `config_from` names.
    pub protected: Option<&'a Project>,
    /// The records at hand. Only those that the seal names count.
    pub records: &'a [Record],
    /// The earlier seal that the seal's `since` names, if it is at hand.
    pub since: Option<&'a Seal>,
}

/// Whether a seal still follows from its commit and its records.
pub enum AuditOutcome {
    Holds {
        /// The verdict that was derived again, which equals the sealed one.
        verdict: Box<Verdict>,
        /// The records that the seal names, each with the signatures that it had then.
        records: Vec<Record>,
    },
    /// One sentence for each way in which the seal differs.
    Differs(Vec<String>),
}

impl Audit<'_> {
    /// Seals the commit again, with the seal's own records and options, and compares the two.
    pub fn run(&self) -> Result<AuditOutcome> {
        let seal = self.seal;
        let records = match records_as_sealed(seal, self.records) {
            Ok(records) => records,
            Err(differences) => return Ok(AuditOutcome::Differs(differences)),
        };
        if let Some(tag) = &seal.since
            && self.since.is_none()
        {
            let gone = format!("the seal of {tag}, with which it was compared, is gone");
            return Ok(AuditOutcome::Differs(vec![gone]));
        }

        let evidence = self.evidence_from(&records)?;
        let scope = Scope {
            profile: seal.profile.clone(),
            require: seal.require.iter().map(ToString::to_string).collect(),
            as_of: seal.as_of,
            has_first_rules: seal.has_first_rules(),
        };
        let options = SealOptions {
            tag: &seal.tag,
            time: seal.time,
            unready: seal.unready.as_ref().map(|note| note.as_str()),
            since: self.since,
        };
        let mut derived = PreparedSeal::new(&options, self.release, &evidence, &scope)?;
        if self.since.is_some_and(|since| since.signers.is_none()) {
            take_over_new_signers(seal, &mut derived.seal);
        }
        let differences = differences(seal, &derived.seal);
        if !differences.is_empty() {
            return Ok(AuditOutcome::Differs(differences));
        }
        Ok(AuditOutcome::Holds {
            verdict: Box::new(derived.verdict),
            records,
        })
    }

    fn evidence_from(&self, sealed_records: &[Record]) -> Result<Evidence> {
        let mut records = Records::new(self.release, []);
        // A record may bear a name that its lane got only after the sealed commit.
        for record in sealed_records {
            if self.release.runbook.lane(&record.lane).is_none()
                && let Some(lane) = lane_that_names(self.seal, &record.path())
            {
                records.count_as(&record.lane, &lane.lane);
            }
        }
        records.extend(sealed_records.iter().cloned());

        let mut evidence = Evidence::new(records, self.seal.pairs.clone());
        evidence.consulted.push(self.seal.path());
        if let Some(protected) = self.protected {
            evidence.trust_as_in(protected)?;
        }
        if let Some(signers) = &self.seal.signers {
            evidence.trust_only(signers);
        }
        Ok(evidence)
    }
}

/// If the earlier seal does not list its signers, which ones were new depends on whether the clone
/// has its commit. So that disclosure, which comes last, cannot be derived again.
fn take_over_new_signers(sealed: &Seal, derived: &mut Seal) {
    derived
        .disclosures
        .retain(|disclosure| !is_of_new_signers(disclosure));
    let about_signers = sealed
        .disclosures
        .iter()
        .filter(|disclosure| is_of_new_signers(disclosure));
    derived.disclosures.extend(about_signers.cloned());
}

fn is_of_new_signers(disclosure: &Disclosure) -> bool {
    disclosure.kind == DisclosureKind::Weakened && disclosure.lane.is_none()
}

fn lane_that_names<'a>(seal: &'a Seal, record_path: &str) -> Option<&'a SealedLane> {
    seal.lanes
        .iter()
        .find(|lane| lane.records().any(|link| link.path == record_path))
}

fn differences(sealed: &Seal, derived: &Seal) -> Vec<String> {
    let mut differences = Vec::new();
    let ids: IndexSet<_> = sealed
        .lanes
        .iter()
        .chain(&derived.lanes)
        .map(|lane| &lane.lane)
        .collect();
    for id in ids {
        let sealed_lane = sealed.lanes.iter().find(|lane| lane.lane == *id);
        let derived_lane = derived.lanes.iter().find(|lane| lane.lane == *id);
        if sealed_lane == derived_lane {
            continue;
        }
        let sealed_state = state_name(sealed_lane);
        let derived_state = state_name(derived_lane);
        differences.push(if sealed_state == derived_state {
            format!("{id} has another fingerprint, other rules, other records or another signer")
        } else {
            format!("{id} is sealed as {sealed_state}, and is {derived_state}")
        });
    }
    if sealed.ready != derived.ready {
        differences.push("`ready` differs".to_owned());
    }
    if sealed.signers.is_some() && sealed.signers != derived.signers {
        differences.push("`signers` differ".to_owned());
    }
    if sealed.produced != derived.produced {
        differences.push("`produced` is not what its records name".to_owned());
    }
    if sealed.vars != derived.vars {
        differences.push("`vars` differ".to_owned());
    }
    // The cost includes attempts that the seal does not name, so the named ones give only a floor.
    if sealed.spent().is_reported() && sealed.spend < derived.spend {
        differences.push("`spend` is less than its records spent".to_owned());
    }
    if !disclose_the_same(sealed, derived) {
        differences.push("the disclosures differ".to_owned());
    }
    differences
}

fn state_name(lane: Option<&SealedLane>) -> String {
    match lane {
        Some(lane) => lane.state.to_string(),
        None => "not counted".to_owned(),
    }
}

fn disclose_the_same(sealed: &Seal, derived: &Seal) -> bool {
    if sealed.pretag == derived.pretag {
        return sealed.disclosures == derived.disclosures;
    }
    // Another version of pretag may choose other words, so only lanes and kinds are compared.
    let sealed_subjects = sealed
        .disclosures
        .iter()
        .map(|disclosure| (&disclosure.lane, disclosure.kind));
    let derived_subjects = derived
        .disclosures
        .iter()
        .map(|disclosure| (&disclosure.lane, disclosure.kind));
    sealed_subjects.eq(derived_subjects)
}
