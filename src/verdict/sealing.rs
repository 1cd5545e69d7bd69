//! Makes a release's seal from its verdict.

use chrono::{DateTime, SecondsFormat, Utc};

use super::assess::assess_all;
use super::assessment::Assessment;
use super::cost::release_cost;
use super::decision::Verdict;
use super::evidence::Evidence;
use super::rules::declared_rules;
use super::scope::Scope;
use super::sealed_records::{link_to, supporting_records, to_store};
use crate::evidence::receipt::RedactedValues;
use crate::evidence::record::{
    Admitted, Disclosure, DisclosureKind, FingerprintPair, Record, RecordLink, SEAL_VERSION, Seal,
    SealedLane,
};
use crate::fingerprint::{Fingerprint, Project};
use crate::lanes::ProducedFile;
use crate::redact::{Redacted, Redactor};
use crate::support::error::{Error, Result};
use crate::support::markdown::{code, prose};
use crate::support::version::RangeSyntax;

/// What a seal holds that does not follow from the commit and its evidence.
pub struct SealOptions<'a> {
    pub tag: &'a str,
    /// The time of sealing.
    pub time: DateTime<Utc>,
    /// Why the release ships even if it is not ready.
    pub unready: Option<&'a str>,
    /// The earlier seal that the rules are compared with.
    pub since: Option<&'a Seal>,
}

/// A seal that has not been stored yet, and what the caller needs to decide whether to store it.
pub struct PreparedSeal {
    pub verdict: Verdict,
    /// A seal that is not ready must not be stored unless it has an `unready` note.
    pub seal: Seal,
    /// The records that belong to the release. They are stored with it, wherever they came from.
    pub records: Vec<Admitted>,
    /// The error to give if a lane's state rests on a fail that is not recorded.
    pub unrecorded_fail: Option<Error>,
}

impl PreparedSeal {
    /// Judges and seals `project`, which is the release's commit.
    pub fn new(
        options: &SealOptions,
        project: &Project,
        evidence: &Evidence,
        scope: &Scope,
    ) -> Result<Self> {
        // The verdict is for a fixed time, so that an audit can derive it again.
        let fixed_scope = Scope {
            as_of: Some(scope.as_of.unwrap_or(options.time)),
            ..scope.clone()
        };
        let assessments = assess_all(project, evidence, &fixed_scope)?;
        let contents = SealContents::collect(&assessments, project, evidence)?;
        let produced = released_files(&assessments);
        let cost = release_cost(&assessments);
        let unrecorded_fail = refuse_unrecorded_fail(&assessments);
        let verdict =
            Verdict::from_assessments(assessments, project, evidence, &fixed_scope, options.since)?;

        let redactor = project.redactor();
        let unready = match options.unready {
            Some(note) if !verdict.ready => Some(redactor.text(note)),
            _ => None,
        };
        let disclosures = sealed_disclosures(&verdict, unready.as_ref(), scope, &redactor);
        let selectors = scope.require.iter();
        let require = selectors.map(|selector| redactor.composed(selector));
        let seal = Seal {
            version: SEAL_VERSION,
            tag: redactor.composed(options.tag),
            commit: verdict.commit.clone(),
            time: options.time,
            as_of: scope.as_of,
            profile: scope.profile.clone(),
            config_from: evidence.config_from.clone(),
            since: options.since.map(|seal| seal.tag.clone()),
            require: require.collect(),
            vars: redacted_vars(project, &redactor)?,
            ready: verdict.ready,
            unready,
            lanes: contents.lanes,
            produced,
            disclosures,
            spend: cost.known,
            spend_incomplete: cost.is_incomplete,
            set_aside: contents.set_aside,
            pairs: contents.pairs,
            signers: evidence
                .records
                .trust()
                .anchors()
                .trusted_signers(&redactor),
            pretag: env!("CARGO_PKG_VERSION").to_owned(),
        };
        Ok(Self {
            verdict,
            seal,
            unrecorded_fail: unrecorded_fail.or_else(|| refuse_unstorable(&contents.records)),
            records: contents.records,
        })
    }
}

/// What the lanes that count contribute to a seal.
#[derive(Default)]
struct SealContents {
    lanes: Vec<SealedLane>,
    /// The proofs for those records that have a `v1` fingerprint and need one.
    pairs: Vec<FingerprintPair>,
    records: Vec<Admitted>,
    set_aside: Vec<RecordLink>,
}

impl SealContents {
    fn collect(assessments: &[Assessment], project: &Project, evidence: &Evidence) -> Result<Self> {
        let redactor = project.redactor();
        let mut fingerprints = project.fingerprints()?;
        let known_pairs = evidence.pairs(project, &mut fingerprints);
        let mut contents = Self::default();
        for assessment in assessments {
            for record in assessment.set_aside() {
                contents.set_aside.push(link_to(record));
                contents.records.push(to_store(record));
            }
            if !assessment.counts() {
                continue;
            }
            let lane = assessment.lane;
            let fingerprint = fingerprints.fingerprint(lane)?;
            let supporting = supporting_records(assessment);
            for &record in &assessment.history {
                let is_named = supporting
                    .iter()
                    .chain(&assessment.standing.record)
                    .any(|&named| std::ptr::eq(named, record));
                let is_stored = !record.file.is_empty();
                if is_named || (is_stored && assessment.freshness.has_content_of(record)) {
                    contents.records.push(to_store(record));
                }
            }
            // A list of versions may have come from another lane's record.
            let sources = assessment.list_sources.iter();
            let of_others = sources.filter(|record| !lane.has_id(&record.lane));
            contents
                .records
                .extend(of_others.map(|record| to_store(record)));
            for pair in &known_pairs {
                if lane.has_id(&pair.lane) && pair.recorded == fingerprint.v1 {
                    contents.pairs.push(pair.clone());
                }
            }
            contents
                .lanes
                .push(seal_lane(assessment, fingerprint, &supporting, &redactor));
        }
        contents.pairs.sort();
        contents.pairs.dedup();
        Ok(contents)
    }
}

/// The files of the passes that count.
fn released_files(assessments: &[Assessment]) -> Vec<ProducedFile> {
    assessments
        .iter()
        .filter(|assessment| assessment.counts())
        .filter_map(Assessment::standing_pass)
        .flat_map(|pass| pass.produced.clone())
        .collect()
}

/// A seal can store only an attempt that `record` would accept.
fn refuse_unstorable(records: &[Admitted]) -> Option<Error> {
    let attempt = &records
        .iter()
        .find(|new| new.record.file.is_empty())?
        .record;
    let error = Error::usage(format!(
        "its {} attempt of {} is not recorded",
        attempt.outcome,
        attempt.date()
    ));
    Some(
        error
            .at(&attempt.lane)
            .remedy("a seal counts only recorded results, so run `pretag record` first"),
    )
}

fn seal_lane(
    assessment: &Assessment,
    fingerprint: Fingerprint,
    supporting: &[&Record],
    redactor: &Redactor,
) -> SealedLane {
    let lane = assessment.lane;
    let deciding = assessment.standing.record;
    let mut rules = declared_rules(lane, redactor);
    rules.policy = assessment.policy.unwrap_or(lane.policy());
    let current = fingerprint.current();
    SealedLane {
        lane: lane.id.clone(),
        v1: if fingerprint.v1 == current {
            None
        } else {
            Some(fingerprint.v1)
        },
        fingerprint: current,
        raised: rules.policy != lane.policy(),
        rules,
        supports: lane
            .supported
            .iter()
            .map(|claim| {
                (
                    claim.tool.clone(),
                    redactor.composed(&claim.range.to_string()),
                )
            })
            .collect(),
        supports_syntax: lane
            .supported
            .iter()
            .filter(|claim| claim.range.syntax != RangeSyntax::Any)
            .map(|claim| (claim.tool.clone(), claim.range.syntax))
            .collect(),
        state: assessment.state(),
        met: assessment.is_met(),
        record: deciding.map(link_to),
        signer: deciding
            .and_then(Record::signer)
            .map(|signer| redactor.composed(signer.name())),
        other_records: supporting.iter().map(|record| link_to(record)).collect(),
    }
}

/// The error for the first lane that counts and whose state rests on an unrecorded fail.
fn refuse_unrecorded_fail(assessments: &[Assessment]) -> Option<Error> {
    for assessment in assessments {
        if assessment.counts()
            && let Some(place) = assessment.unrecorded_fail
        {
            let error = Error::usage(format!("its fail is {place}"))
                .at(&assessment.lane.id)
                .remedy("a seal counts only recorded results, so record that fail first");
            return Some(error);
        }
    }
    None
}

fn redacted_vars(project: &Project, redactor: &Redactor) -> Result<RedactedValues> {
    let vars = project.vars()?.into_iter();
    Ok(vars
        .map(|(name, value)| (name, redactor.composed(&value)))
        .collect())
}

/// The disclosures about the whole release, followed by the verdict's about single lanes.
fn sealed_disclosures(
    verdict: &Verdict,
    unready: Option<&Redacted<String>>,
    scope: &Scope,
    redactor: &Redactor,
) -> Vec<Disclosure> {
    let mut disclosures = Vec::new();
    if let Some(note) = unready {
        disclosures.push(disclose_unready(note, verdict, redactor));
    }
    if let Some(time) = scope.as_of {
        disclosures.push(disclose_as_of(time, redactor));
    }
    disclosures.extend(verdict.disclosures.iter().cloned());
    disclosures
}

fn disclose_unready(note: &str, verdict: &Verdict, redactor: &Redactor) -> Disclosure {
    let note = prose(note.trim_end_matches('.'));
    let mut markdown = format!("It shipped although it was not ready: {note}.");
    for lane in verdict.lanes.iter().filter(|lane| !lane.met) {
        markdown += &format!(" {} is {}.", code(&lane.lane), lane.state);
    }
    Disclosure {
        lane: None,
        kind: DisclosureKind::Unready,
        markdown: redactor.composed(&markdown),
    }
}

fn disclose_as_of(time: DateTime<Utc>, redactor: &Redactor) -> Disclosure {
    let time = time.to_rfc3339_opts(SecondsFormat::Secs, true);
    let markdown = format!("This is the verdict as of {time}; later results were not counted");
    Disclosure {
        lane: None,
        kind: DisclosureKind::AsOf,
        markdown: redactor.composed(&markdown),
    }
}
