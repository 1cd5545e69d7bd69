//! Makes a release's seal from its verdict.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, SecondsFormat, Utc};

use super::assessment::{Assessment, assess_all};
use super::weakened::rules;
use super::{Evidence, Scope, Verdict};

use crate::evidence::receipt::Outcome;
use crate::evidence::record::{
    Admitted, Disclosure, DisclosureKind, Record, RecordLink, Records, Rules, SEAL_VERSION, Seal,
    SealedLane, SignatureLink, fails_elsewhere, tried,
};
use crate::fingerprint::Project;

use crate::support::error::{Error, Result};
use crate::support::markdown::{code, prose};

pub struct Sealing {
    pub verdict: Verdict,
    /// Without an `unready` note, one that is not ready cannot be stored.
    pub seal: Seal,
    /// The records that belong to the release. They are stored with it, wherever they came from.
    pub records: Vec<Admitted>,
    /// A lane whose state rests on a fail that is not recorded.
    pub unrecorded_fail: Option<Error>,
}

pub struct SealOptions<'a> {
    pub tag: &'a str,
    pub time: DateTime<Utc>,
    pub unready: Option<&'a str>,
    /// The seal that its rules are compared with.
    pub since: Option<&'a Seal>,
}

impl Sealing {
    /// `project` is the release's commit.
    pub fn new(
        occasion: &SealOptions,
        project: &Project,
        evidence: &Evidence,
        scope: &Scope,
    ) -> Result<Self> {
        let SealOptions {
            tag,
            time,
            unready,
            since,
        } = *occasion;
        let as_of = scope.as_of;
        let scope = Scope {
            as_of: as_of.or(Some(time)),
            ..scope.clone()
        };
        let judged = assess_all(project, evidence, &scope)?;
        let report = Verdict::from_assessments(&judged, project, evidence, &scope, since)?;
        let redactor = project.redactor();
        let mut fingerprints = project.fingerprints()?;
        let known_pairs = evidence.pairs(project, &mut fingerprints);
        let mut lanes = Vec::new();
        let mut pairs = Vec::new();
        let mut records = Vec::new();
        let mut unrecorded = None;
        for judged in judged.iter().filter(|judged| judged.policy.is_some()) {
            let lane = judged.lane;
            let history = evidence.records.of_lane(&judged.lane.id);
            let halves = fingerprints.halves(lane)?;
            let others = grounds(judged, history);
            let is_ground = |record: &Record| {
                others
                    .iter()
                    .chain(&judged.standing.record)
                    .any(|it| std::ptr::eq(*it, record))
            };
            let belonging = history
                .iter()
                .filter(|record| judged.freshness.has_content_of(record) || is_ground(record));
            records.extend(belonging.map(|record| Admitted {
                record: record.clone(),
                place: record.path(),
            }));
            pairs.extend(
                known_pairs
                    .iter()
                    .filter(|pair| lane.is_called(&pair.lane) && pair.recorded == halves.v1)
                    .cloned(),
            );
            if let Some(waiting) = judged.unrecorded_fail {
                let cause = Error::usage(format!("its fail is {waiting}")).at(&lane.id);
                unrecorded.get_or_insert(
                    cause.remedy("a seal rests on records alone: record that fail first"),
                );
            }
            lanes.push(SealedLane {
                lane: lane.id.clone(),
                fingerprint: halves.current(),
                v1: (halves.v1 != halves.current()).then_some(halves.v1),
                rules: Rules {
                    policy: judged.policy.unwrap_or_default(),
                    ..rules(lane, &redactor)
                },
                raised: judged.policy != Some(lane.policy()),
                state: judged.state(),
                met: judged.is_met(),
                record: judged.standing.record.map(link),
                signer: (judged.standing.record.and_then(Record::signer))
                    .map(|signer| redactor.composed(signer.name())),
                other_records: others.into_iter().map(link).collect(),
            });
        }
        pairs.sort();
        pairs.dedup();
        let unready = unready
            .filter(|_| !report.ready)
            .map(|note| redactor.text(note));
        let whole = |kind, sentence: String| Disclosure {
            lane: None,
            kind,
            markdown: redactor.composed(&sentence),
        };
        let shipped = unready.iter().map(|note| {
            let unmet = lanes
                .iter()
                .filter(|lane| !lane.met)
                .map(|lane| format!(" {} is {}.", code(&lane.lane), lane.state));
            whole(
                DisclosureKind::Unready,
                format!(
                    "It shipped although it was not ready: {}.{}",
                    prose(note.trim_end_matches('.')),
                    String::from_iter(unmet)
                ),
            )
        });
        let dated = as_of.map(|time| {
            let time = time.to_rfc3339_opts(SecondsFormat::Secs, true);
            whole(
                DisclosureKind::AsOf,
                format!("This is the verdict as of {time}; later results were not counted"),
            )
        });
        let seal = Seal {
            version: SEAL_VERSION,
            tag: redactor.composed(tag),
            commit: project.snapshot.commit.clone(),
            time,
            as_of,
            profile: scope.profile.clone(),
            config_from: evidence.config_from.clone(),
            since: since.map(|seal| seal.tag.clone()),
            require: scope
                .require
                .iter()
                .map(|selector| redactor.composed(selector))
                .collect(),
            vars: project
                .vars()?
                .into_iter()
                .map(|(name, value)| (name, redactor.composed(&value)))
                .collect(),
            ready: report.ready,
            disclosures: shipped
                .chain(dated)
                .chain(report.disclosures.clone())
                .collect(),
            unready,
            lanes,
            pairs,
            pretag: env!("CARGO_PKG_VERSION").to_owned(),
        };
        evidence.records.trust().trouble()?;
        Ok(Self {
            verdict: report,
            seal,
            records,
            unrecorded_fail: unrecorded,
        })
    }
}

/// The records besides the deciding one that are needed to derive a lane's state and disclosures
/// again. A pass that a later one on the same version repeats is not among them.
fn grounds<'a>(judged: &Assessment<'a>, history: &'a [Record]) -> Vec<&'a Record> {
    let all = tried(history, &judged.freshness);
    let deciding = judged.standing.record;
    let elsewhere = deciding.map_or(Vec::new(), |record| {
        fails_elsewhere(history, &judged.freshness, record)
    });
    let own = || {
        all.iter().filter(|it| {
            judged.freshness.has_content_of(it.record) || judged.freshness.lacks_proof_of(it.record)
        })
    };
    let fails = own().filter(|it| it.record.outcome == Outcome::Fail);
    let mut passes = BTreeMap::new();
    for it in own()
        .rev()
        .filter(|it| matches!(it.record.outcome, Outcome::Pass | Outcome::Waived))
    {
        if !passes.contains_key(&it.versions) && judged.freshness.trusts(it.record) {
            passes.insert(&it.versions, it);
        }
    }
    let mut needed: BTreeMap<_, _> = fails
        .chain(passes.into_values())
        .chain(&elsewhere)
        .map(|it| it.record)
        .chain(deciding)
        .map(|record| (record.path(), record))
        .collect();
    for it in all.iter().rev() {
        if let Some(lender) = it
            .borrowed
            .filter(|_| needed.contains_key(&it.record.path()))
        {
            needed.insert(lender.path(), lender);
        }
    }
    needed
        .into_values()
        .filter(|record| Some(*record) != deciding)
        .collect()
}

fn link(record: &Record) -> RecordLink {
    let signatures = record
        .vouchers
        .signatures()
        .iter()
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

/// Those of these records that the seal names.
pub fn records_named_by(seal: &Seal, records: &Records) -> Vec<Admitted> {
    let paths: BTreeSet<_> = seal.records().map(|link| &link.path).collect();
    let all = records.all().map(|record| Admitted {
        record: record.clone(),
        place: record.path(),
    });
    all.filter(|stored| paths.contains(&stored.place)).collect()
}
