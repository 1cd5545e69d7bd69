//! What one lane's records say about one content: the present one, or a release's.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use super::status::Status;
use super::view::UNKNOWN;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{
    Freshness, Record, SignaturePolicy, State, VersionedResult, Versions, by_version, standing,
    tried,
};
use crate::lanes::Lane;
use crate::support::version::Version;

pub struct Results<'a> {
    pub status: Status,
    /// The record that explains the status.
    pub record: Option<&'a Record>,
    /// Oldest version first. A lane that tracks no tool has at most one.
    pub versions: Vec<OnVersion<'a>>,
    /// The records of this content, trusted or not.
    pub records: Vec<&'a Record>,
    pub demand: SignaturePolicy,
}

/// The pass, fail or waiver on one exact version of each tracked tool.
pub struct OnVersion<'a> {
    pub record: &'a Record,
    pub versions: Versions,
    /// The same, as the tools print them.
    pub printed: Vec<String>,
    /// Since when every result on it has had this outcome.
    pub since: DateTime<Utc>,
}

impl<'a> Results<'a> {
    pub const NONE: Self = Self {
        status: Status::Missing,
        record: None,
        versions: Vec::new(),
        records: Vec::new(),
        demand: SignaturePolicy::NONE,
    };

    pub fn of(lane: &Lane, records: &[&'a Record], freshness: &Freshness) -> Self {
        let standing = standing(records.iter().copied(), freshness);
        let (status, versions) = match standing.record {
            // This is also the state beside a fail that lacks proof, where no pass may show.
            _ if standing.state == State::Stale => (Status::Stale, Vec::new()),
            _ if standing.state == State::Untrusted => (Status::Untrusted, Vec::new()),
            Some(record) => (
                record.outcome.into(),
                on_versions(lane, records, freshness, record),
            ),
            None => (Status::Missing, Vec::new()),
        };
        Self {
            status,
            record: standing.shown(),
            demand: freshness.demand.clone(),
            versions,
            records: records
                .iter()
                .copied()
                .filter(|record| freshness.covers(record))
                .collect(),
        }
    }
}

fn on_versions<'a>(
    lane: &Lane,
    records: &[&'a Record],
    freshness: &Freshness,
    deciding: &Record,
) -> Vec<OnVersion<'a>> {
    let own = |record: &Record| {
        let tools = lane.tracked.iter();
        Versions::from_iter(tools.map(|(tool, _)| Version::parse(record.tools.get(tool)?)))
    };
    // A pass ranks by a version that it borrowed, but must not be shown as a pass on it.
    let (unnumbered, numbered): (Vec<_>, Vec<_>) = (tried(records.iter().copied(), freshness)
        .into_iter())
    .partition(|it| {
        it.record.outcome == Outcome::Pass && it.borrowed.is_some() && own(it.record) != it.versions
    });
    let mut streaks = HashMap::new();
    for it in numbered
        .iter()
        .filter(|it| it.record.outcome.decides() && freshness.covers(it.record))
        // A date is not worth verifying every signature.
        .filter(|it| !it.record.vouchers.signatures().is_empty() || freshness.trusts(it.record))
    {
        let first = streaks.entry(&it.versions).or_insert(it.record);
        if first.outcome != it.record.outcome {
            *first = it.record;
        }
    }
    let decides = |it: &VersionedResult| std::ptr::eq(it.record, deciding);
    let unnumbered = unnumbered
        .into_iter()
        .filter(decides)
        .map(|it| VersionedResult {
            versions: own(it.record),
            ..it
        });
    let exact = by_version(numbered.iter().map(|it| it.record), freshness).into_values();
    let exact = exact.filter(|it| decides(it) || it.versions.iter().any(Option::is_some));
    let on_version = |it: VersionedResult<'a>| OnVersion {
        record: it.record,
        printed: printed(lane, &it),
        since: streaks
            .get(&it.versions)
            .filter(|first| first.outcome == it.record.outcome)
            .unwrap_or(&it.record)
            .ordered(),
        versions: it.versions,
    };
    unnumbered.chain(exact).map(on_version).collect()
}

fn printed(lane: &Lane, it: &VersionedResult) -> Vec<String> {
    let tools = lane.tracked.iter().zip(&it.versions);
    let spell = |((tool, _), version): (&(String, _), &Option<Version>)| {
        let mut texts = [it.record]
            .into_iter()
            .chain(it.borrowed)
            .filter_map(|record| record.tools.get(tool));
        let fitting = texts.find(|text| it.borrowed.is_none() || Version::parse(text) == *version);
        (fitting.map(ToString::to_string))
            .or_else(|| version.as_ref().map(Version::to_string))
            .unwrap_or_else(|| UNKNOWN.to_owned())
    };
    tools.map(spell).collect()
}
