//! Derives a sealed verdict again.

use std::collections::BTreeMap;

use super::sealing::{SealOptions, Sealing};
use super::{Evidence, Scope, Verdict};
use crate::evidence::record::{Record, RecordLink, Records, Seal, SealedLane};
use crate::fingerprint::Project;
use crate::support::error::Result;

/// What a seal is held against.
pub struct Audit<'a> {
    pub seal: &'a Seal,
    /// Its commit.
    pub release: &'a Project,
    /// The commit of its `config_from`.
    pub protected: Option<&'a Project>,
    /// Those at hand, of which only the ones that it names count.
    pub records: &'a [Record],
    /// The seal that its `since` names.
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

/// The records that the seal names, each with the signatures that it had then. Or what has
/// become of them.
pub fn as_sealed(seal: &Seal, at_hand: &[Record]) -> Result<Vec<Record>, Vec<String>> {
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    at_hand
        .iter()
        .for_each(|record| by_path.entry(record.path()).or_default().push(record));
    let mut differences = indexmap::IndexSet::new();
    let mut then = Vec::new();
    for RecordLink {
        path,
        sha256,
        signatures,
    } in seal.records()
    {
        let copies = by_path.get(path).map_or(&[][..], Vec::as_slice);
        let Some(&record) = copies.first() else {
            differences.insert(format!("{path} is gone"));
            continue;
        };
        if copies.iter().any(|copy| copy.sha256() != *sha256) {
            differences.insert(format!("{path} has been changed"));
            continue;
        }
        let mut record = record.clone();
        record.vouchers.add(
            copies
                .iter()
                .flat_map(|copy| copy.vouchers.signatures())
                .cloned(),
        );
        record.vouchers.retain(|found| {
            signatures
                .iter()
                .any(|link| link.path == found.path && link.sha256 == found.sha256())
        });
        let kept = record.vouchers.signatures();
        let lost = signatures
            .iter()
            .filter(|link| kept.iter().all(|found| found.path != link.path));
        differences.extend(lost.map(|link| format!("{} is gone, or has been changed", link.path)));
        then.push(record);
    }
    if differences.is_empty() {
        Ok(then)
    } else {
        Err(differences.into_iter().collect())
    }
}

impl Audit<'_> {
    /// The verdict, or how the seal differs from what its commit and its records say now.
    pub fn run(&self) -> Result<AuditOutcome> {
        let seal = self.seal;
        let project = self.release;
        let then = match as_sealed(seal, self.records) {
            Ok(then) => then,
            Err(differences) => return Ok(AuditOutcome::Differs(differences)),
        };
        let since = self.since;
        if let Some(tag) = seal.since.as_ref().filter(|_| since.is_none()) {
            return Ok(AuditOutcome::Differs(vec![format!(
                "the seal of {tag}, with which it was compared, is gone"
            )]));
        }
        // A record may bear a name that its lane got only after this commit.
        let mut records = Records::new(project, []);
        for record in then
            .iter()
            .filter(|record| project.runbook.lane(&record.lane).is_none())
        {
            let path = record.path();
            if let Some(lane) = seal
                .lanes
                .iter()
                .find(|lane| lane.records().any(|link| link.path == path))
            {
                records.count_as(&record.lane, &lane.lane);
            }
        }
        records.extend(then.clone());
        let mut evidence = Evidence::new(records, seal.pairs.clone());
        evidence.consulted.push(seal.path());
        self.protected
            .map_or(Ok(()), |protected| evidence.judge_by(protected))?;
        let scope = Scope {
            profile: seal.profile.clone(),
            require: seal.require.iter().map(ToString::to_string).collect(),
            as_of: seal.as_of,
        };
        let occasion = SealOptions {
            tag: &seal.tag,
            time: seal.time,
            unready: seal.unready.as_ref().map(|note| note.as_str()),
            since,
        };
        let again = Sealing::new(&occasion, project, &evidence, &scope)?;
        let differences = differences(seal, &again.seal);
        Ok(if differences.is_empty() {
            AuditOutcome::Holds {
                verdict: Box::new(again.verdict),
                records: then,
            }
        } else {
            AuditOutcome::Differs(differences)
        })
    }
}

fn differences(seal: &Seal, again: &Seal) -> Vec<String> {
    let mut differences = Vec::new();
    let describe = |lane: Option<&SealedLane>| {
        lane.map_or("not counted".to_owned(), |lane| lane.state.to_string())
    };
    let ids = indexmap::IndexSet::<_>::from_iter(
        seal.lanes.iter().chain(&again.lanes).map(|lane| &lane.lane),
    );
    for id in ids {
        let [sealed, derived] =
            [seal, again].map(|seal| seal.lanes.iter().find(|lane| lane.lane == *id));
        match (describe(sealed), describe(derived)) {
            _ if sealed == derived => {}
            (was, is) if was != is => {
                differences.push(format!("{id} is sealed as {was}, and is {is}"))
            }
            _ => differences.push(format!(
                "{id} has another fingerprint, other rules, other records or another signer"
            )),
        }
    }
    // Another version of pretag may choose other words.
    let subjects = |seal: &Seal| {
        seal.disclosures
            .iter()
            .map(|it| (it.lane.clone(), it.kind))
            .collect::<Vec<_>>()
    };
    let is_same_pretag = seal.pretag == again.pretag;
    let parts = [
        ("`ready` differs", seal.ready == again.ready),
        ("`vars` differ", seal.vars == again.vars),
        (
            "the disclosures differ",
            subjects(seal) == subjects(again)
                && (!is_same_pretag || seal.disclosures == again.disclosures),
        ),
    ];
    differences.extend(
        parts
            .into_iter()
            .filter(|(_, same)| !same)
            .map(|(what, _)| what.to_owned()),
    );
    differences
}
