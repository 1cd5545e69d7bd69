//! Sums up what one lane's records say about one content: the present one, or a release's.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use super::status::ShownStatus;
use super::templates::UNKNOWN;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{
    Freshness, Record, SignaturePolicy, State, VersionedResult, Versions, by_version, standing,
    with_versions,
};
use crate::lanes::Lane;
use crate::support::version::Version;

/// One lane's results on one content.
pub struct LaneResults<'a> {
    pub status: ShownStatus,
    /// The record that explains the status.
    pub record: Option<&'a Record>,
    /// The result on each version, oldest version first. A lane that tracks no tool has at most one.
    pub by_version: Vec<ResultOnVersion<'a>>,
    /// The records of this content, trusted or not.
    pub records: Vec<&'a Record>,
    /// How one of `records` must be signed to be trusted.
    pub signature_policy: SignaturePolicy,
}

/// The pass, fail or waiver on one exact version of each tracked tool.
pub struct ResultOnVersion<'a> {
    pub record: &'a Record,
    pub versions: Versions,
    /// The versions as the tools print them.
    pub printed_versions: Vec<String>,
    /// Since when every result on these versions has had this outcome.
    pub since: DateTime<Utc>,
    /// When the fails began that this result has replaced, if it has replaced any.
    pub earlier_fail: Option<DateTime<Utc>>,
}

impl ResultOnVersion<'_> {
    pub fn status(&self) -> ShownStatus {
        // An attempt that decided nothing is here only if too many of its trials failed.
        if self.record.outcome.decides() {
            self.record.outcome.into()
        } else {
            ShownStatus::Fail
        }
    }
}

/// The latest unbroken run of one outcome on one version.
struct OutcomeStreak {
    outcome: Outcome,
    since: DateTime<Utc>,
    earlier_fail: Option<DateTime<Utc>>,
}

impl<'a> LaneResults<'a> {
    pub const NONE: Self = Self {
        status: ShownStatus::Missing,
        record: None,
        by_version: Vec::new(),
        records: Vec::new(),
        signature_policy: SignaturePolicy::NONE,
    };

    /// `freshness` says which of the lane's `records` are of the content in question.
    pub fn new(lane: &Lane, records: &[&'a Record], freshness: &Freshness) -> Self {
        let standing = standing(records.iter().copied(), freshness);
        let (status, by_version) = match (standing.state, standing.record) {
            // A lane is also stale when a fail may be of this content. No pass may show beside it.
            (State::Stale, _) => (ShownStatus::Stale, Vec::new()),
            (State::Untrusted, _) => (ShownStatus::Untrusted, Vec::new()),
            (_, None) => (ShownStatus::Missing, Vec::new()),
            // The record may be a cancelled attempt, whose failed trial was one too many.
            (State::Fail, Some(record)) => (
                ShownStatus::Fail,
                results_on_versions(lane, records, freshness, record),
            ),
            (_, Some(record)) => (
                record.outcome.into(),
                results_on_versions(lane, records, freshness, record),
            ),
        };
        Self {
            status,
            record: standing.shown(),
            by_version,
            records: records
                .iter()
                .copied()
                .filter(|record| freshness.covers(record) && !freshness.sets_aside(record))
                .collect(),
            signature_policy: freshness.signature_policy.clone(),
        }
    }
}

/// Lists the result on each version. Of the results with no version at all, it lists only
/// `deciding`, the record that gives the lane its status.
fn results_on_versions<'a>(
    lane: &Lane,
    records: &[&'a Record],
    freshness: &Freshness,
    deciding: &Record,
) -> Vec<ResultOnVersion<'a>> {
    let mut shown = Vec::new();
    let mut versioned = Vec::new();
    for mut result in with_versions(records.iter().copied(), freshness) {
        // A pass ranks by a version that it borrowed, but must not be shown as a pass on that one.
        let is_borrowing_pass = result.record.outcome == Outcome::Pass
            && result.versions_from.is_some()
            && recorded_versions(lane, result.record) != result.versions;
        if !is_borrowing_pass {
            versioned.push(result);
        } else if std::ptr::eq(result.record, deciding) {
            result.versions = recorded_versions(lane, result.record);
            shown.push(result);
        }
    }
    let streaks = streaks(&versioned, freshness);
    for result in by_version(versioned.iter().map(|result| result.record), freshness).into_values()
    {
        if std::ptr::eq(result.record, deciding) || result.versions.iter().any(Option::is_some) {
            shown.push(result);
        }
    }

    shown
        .into_iter()
        .map(|result| {
            let streak = streaks
                .get(&result.versions)
                .filter(|streak| streak.outcome == result.record.outcome);
            ResultOnVersion {
                record: result.record,
                printed_versions: printed_versions(lane, &result),
                versions: result.versions,
                since: streak.map_or(result.record.ordering_time(), |streak| streak.since),
                earlier_fail: streak.and_then(|streak| streak.earlier_fail),
            }
        })
        .collect()
}

/// Returns the versions of the lane's tracked tools that the record itself holds.
fn recorded_versions(lane: &Lane, record: &Record) -> Versions {
    lane.tracked_tools
        .iter()
        .map(|(tool, _)| Version::parse(record.tools.get(tool)?))
        .collect()
}

fn streaks<'r>(
    oldest_first: &'r [VersionedResult],
    freshness: &Freshness,
) -> HashMap<&'r Versions, OutcomeStreak> {
    let mut streaks: HashMap<_, OutcomeStreak> = HashMap::new();
    for result in oldest_first {
        let record = result.record;
        if !record.outcome.decides() || !freshness.covers(record) {
            continue;
        }
        // A signed record is taken on trust here, since a date is not worth verifying every signature.
        if record.signatures.signatures().is_empty() && !freshness.trusts(record) {
            continue;
        }
        let new = OutcomeStreak {
            outcome: record.outcome,
            since: record.ordering_time(),
            earlier_fail: None,
        };
        let Some(old) = streaks.get_mut(&result.versions) else {
            streaks.insert(&result.versions, new);
            continue;
        };
        if old.outcome != new.outcome {
            let earlier_fail = match old.outcome {
                Outcome::Fail => Some(old.since),
                Outcome::Waived => old.earlier_fail,
                _ => None,
            };
            *old = OutcomeStreak {
                earlier_fail,
                ..new
            };
        }
    }
    streaks
}

fn printed_versions(lane: &Lane, result: &VersionedResult) -> Vec<String> {
    lane.tracked_tools
        .iter()
        .zip(&result.versions)
        .map(|((tool, _), version)| printed_version(result, tool, version))
        .collect()
}

/// Spells a version as the tool printed it, in the result's record or in the one it borrowed from.
fn printed_version(result: &VersionedResult, tool: &str, version: &Option<Version>) -> String {
    let printed = match result.versions_from {
        None => result.record.tools.get(tool),
        Some(lender) => [result.record, lender]
            .into_iter()
            .filter_map(|record| record.tools.get(tool))
            .find(|text| Version::parse(text) == *version),
    };
    match (printed, version) {
        (Some(text), _) => text.to_string(),
        (None, Some(version)) => version.to_string(),
        (None, None) => UNKNOWN.to_owned(),
    }
}
