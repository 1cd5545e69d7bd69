//! Finds the stretches of versions on which a lane fails.

use std::collections::BTreeMap;

use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, VersionedResult, Versions, with_versions};
use crate::lanes::Lane;

/// Neighbouring versions whose newest result is a fail. A lane that tracks no tool has only one
/// "version", and so at most one streak.
#[derive(Clone)]
pub struct FailStreak<'a> {
    /// The pass on the next lower version that has a result.
    pub last_good: Option<VersionedResult<'a>>,
    pub first_bad: VersionedResult<'a>,
    pub last_bad: VersionedResult<'a>,
    /// The pass on the next higher version that has a result.
    pub fixed_by: Option<VersionedResult<'a>>,
    /// Every fail in the stretch that no pass has followed, lowest version first.
    pub fails: Vec<&'a Record>,
    pub blame: Blame<'a>,
}

/// What the results say about the cause of a streak.
#[derive(Clone, Copy)]
pub enum Blame<'a> {
    /// One content passes on the last good version, and fails on the first bad one.
    Version,
    /// The content has changed along with the version.
    VersionOrContent,
    /// The lane has passed on the first bad version too, with this result.
    NotVersion(&'a Record),
    /// The lane has passed on no lower version.
    Unknown,
}

impl FailStreak<'_> {
    pub fn blames_version(&self) -> bool {
        matches!(self.blame, Blame::Version | Blame::VersionOrContent)
    }

    pub fn includes(&self, record: &Record) -> bool {
        self.fails
            .iter()
            .any(|fail| fail.receipt.id == record.receipt.id)
    }

    /// The tracked tools that differ between the last good and the first bad result. Without a
    /// last good result, these are all of them.
    pub fn changed_tools<'l>(&self, lane: &'l Lane) -> Vec<&'l str> {
        let mut tools = Vec::new();
        for (index, (tool, _)) in lane.tracked_tools.iter().enumerate() {
            let good = self.last_good.as_ref().map(|good| &good.versions[index]);
            if good != Some(&self.first_bad.versions[index]) {
                tools.push(tool.as_str());
            }
        }
        tools
    }
}

/// The passes and fails on one exact version.
struct ResultsOnVersion<'a> {
    /// The passes up to the newest one that is trusted, oldest first.
    passes: Vec<VersionedResult<'a>>,
    /// The fails since then, oldest first.
    fails: Vec<VersionedResult<'a>>,
}

/// The streaks among these results of one lane, lowest versions first.
pub(super) fn fail_streaks<'a>(
    records: &[&'a Record],
    freshness: &Freshness,
) -> Vec<FailStreak<'a>> {
    let versions = results_by_version(records, freshness);
    let mut streaks = Vec::new();
    let mut start = 0;
    for stretch in versions.chunk_by(|low, high| low.fails.is_empty() == high.fails.is_empty()) {
        let end = start + stretch.len();
        streaks.extend(streak_of(
            stretch,
            versions[..start].last(),
            versions.get(end),
        ));
        start = end;
    }
    streaks
}

fn results_by_version<'a>(
    records: &[&'a Record],
    freshness: &Freshness,
) -> Vec<ResultsOnVersion<'a>> {
    let mut by_version: BTreeMap<Versions, Vec<_>> = BTreeMap::new();
    for result in with_versions(records.iter().copied(), freshness) {
        if matches!(result.outcome, Outcome::Pass | Outcome::Fail) {
            by_version
                .entry(result.versions.clone())
                .or_default()
                .push(result);
        }
    }
    let mut versions = Vec::new();
    for mut passes in by_version.into_values() {
        let newest_pass = passes
            .iter()
            .rposition(|result| result.outcome == Outcome::Pass && freshness.trusts(result.record));
        let mut fails = passes.split_off(newest_pass.map_or(0, |position| position + 1));
        passes.retain(|result| result.outcome == Outcome::Pass);
        fails.retain(|result| result.outcome == Outcome::Fail);
        if !passes.is_empty() || !fails.is_empty() {
            versions.push(ResultsOnVersion { passes, fails });
        }
    }
    versions
}

/// Returns `None` if the versions of the stretch pass.
fn streak_of<'a>(
    stretch: &[ResultsOnVersion<'a>],
    below: Option<&ResultsOnVersion<'a>>,
    above: Option<&ResultsOnVersion<'a>>,
) -> Option<FailStreak<'a>> {
    let lowest = stretch.first()?;
    let fails = stretch.iter().flat_map(|version| &version.fails);
    Some(FailStreak {
        first_bad: lowest.fails.first()?.clone(),
        last_bad: stretch.last()?.fails.last()?.clone(),
        last_good: below.and_then(|version| version.passes.last().cloned()),
        fixed_by: above.and_then(|version| version.passes.last().cloned()),
        fails: fails.map(|fail| fail.record).collect(),
        blame: blame(lowest, below),
    })
}

fn blame<'a>(bad: &ResultsOnVersion<'a>, good: Option<&ResultsOnVersion>) -> Blame<'a> {
    if let Some(pass) = bad.passes.last() {
        return Blame::NotVersion(pass.record);
    }
    let Some(good) = good else {
        return Blame::Unknown;
    };
    let has_same_content = good.passes.iter().any(|pass| {
        let fingerprint = &pass.record.fingerprint;
        bad.fails
            .iter()
            .any(|fail| fail.record.fingerprint == *fingerprint)
    });
    if has_same_content {
        Blame::Version
    } else {
        Blame::VersionOrContent
    }
}
