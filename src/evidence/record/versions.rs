//! Works out which versions of the tracked tools each result stands for.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::format::Record;
use super::freshness::Freshness;
use crate::evidence::receipt::{Outcome, listed_versions};
use crate::lanes::label_of_run;
use crate::support::version::Version;

/// One version for each tracked tool, in the order in which the tools rank. It is empty for a lane
/// that tracks none.
pub type Versions = Vec<Option<Version>>;
/// [`Versions`] cut to the numbers that `track` tells apart: `2.1` for `2.1.9` under `minor`.
pub type VersionLevel = Vec<Option<Vec<u64>>>;

/// A record together with the tool versions that it stands for.
#[derive(Debug, Clone)]
pub struct VersionedResult<'a> {
    pub record: &'a Record,
    /// The outcome that the result counts as. An attempt that ended without a result counts as a
    /// fail once too many trials have failed since the last pass.
    pub outcome: Outcome,
    pub versions: Versions,
    pub level: VersionLevel,
    /// The older record that supplied the versions which this one lacks.
    pub versions_from: Option<&'a Record>,
}

impl VersionedResult<'_> {
    /// Whether this is a result for all of these versions of the tracked tools. `None` allows any.
    pub(super) fn stands_for(&self, wanted: &[Option<Version>], freshness: &Freshness) -> bool {
        let mut tools = self.versions.iter().zip(wanted).zip(&freshness.tracked);
        tools.all(|((tested, wanted), (_, track))| match (tested, wanted) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(tested), Some(wanted)) => tested.stands_for(wanted, *track as usize),
        })
    }
}

impl Record {
    /// The version of the tool that the record itself names, if that can be ordered.
    pub fn version_of(&self, tool: &str) -> Option<Version> {
        Version::parse(self.tools.get(tool)?)
    }

    /// The lane's id, with the versions that tell this run from the lane's others.
    pub fn label(&self) -> String {
        label_of_run(&self.lane, &listed_versions(&self.tools, &self.upstream))
    }

    /// Whether this result can take the place of `earlier`. A lane runs on several versions of a
    /// tool that has a list, and a result on one says nothing of the others.
    pub fn can_replace(&self, earlier: &Self) -> bool {
        let mut versions = listed_versions(&earlier.tools, &earlier.upstream).into_iter();
        self.rank() > earlier.rank()
            && versions.all(|(tool, version)| {
                self.tools
                    .get(&tool)
                    .is_none_or(|own| own.as_str() == version)
            })
    }
}

/// Earlier results as their versions and their index, oldest being 0. The top of the heap is the
/// oldest of those with the highest versions.
type HighestVersions = BinaryHeap<(Versions, Reverse<usize>)>;

/// Returns one lane's results, oldest first, without experiments and retracted ones. A result without a version that can be ordered, such
/// as a waiver, takes the highest version among the older results that are trusted.
pub fn with_versions<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
) -> Vec<VersionedResult<'a>> {
    let mut records: Vec<_> = records.into_iter().collect();
    records.retain(|record| !freshness.sets_aside(record));
    let mut failed_trials = FailedTrials::default();
    records.sort_by(|a, b| a.rank().cmp(&b.rank()));
    let mut results = Vec::with_capacity(records.len());
    let mut earlier_attempts = HighestVersions::new();
    let mut earlier_decisions = HighestVersions::new();
    for (index, &record) in records.iter().enumerate() {
        let mut versions = recorded_versions(record, freshness);
        let mut borrowed = None;
        // A waiver is often given because the newest version could not be tried, so for a waiver
        // blocked attempts count too.
        let earlier = match record.outcome {
            Outcome::Waived => &mut earlier_attempts,
            _ => &mut earlier_decisions,
        };
        if versions.contains(&None)
            && let Some((highest, source)) = highest_trusted(earlier, &records, freshness)
        {
            for (version, fallback) in versions.iter_mut().zip(highest) {
                if version.is_none() {
                    *version = fallback;
                }
            }
            borrowed = Some(source);
        }
        let level = level(&versions, freshness);
        let outcome = failed_trials.outcome_of(record, &level, freshness);
        if !versions.is_empty() {
            earlier_attempts.push((versions.clone(), Reverse(index)));
            if outcome.decides() {
                earlier_decisions.push((versions.clone(), Reverse(index)));
            }
        }
        results.push(VersionedResult {
            record,
            outcome,
            level,
            versions,
            versions_from: borrowed,
        });
    }
    results
}

/// Counts the trials that failed in cancelled or blocked attempts since the last pass, for each
/// fingerprint and level. Otherwise Ctrl-C after each failed trial would keep a fail off the record.
#[derive(Default)]
struct FailedTrials<'a>(HashMap<(&'a str, VersionLevel), usize>);

impl<'a> FailedTrials<'a> {
    /// Takes in the lane's next record, and returns the outcome that it counts as.
    fn outcome_of(
        &mut self,
        record: &'a Record,
        level: &VersionLevel,
        freshness: &Freshness,
    ) -> Outcome {
        let is_pass = matches!(record.outcome, Outcome::Pass | Outcome::Waived);
        if is_pass && !self.0.is_empty() && freshness.trusts(record) {
            self.0.remove(&(record.fingerprint.as_str(), level.clone()));
        }
        if !record.outcome.decides()
            && let Some(trials) = &record.trials
            && trials.failed > 0
        {
            let total = self
                .0
                .entry((&record.fingerprint, level.clone()))
                .or_default();
            *total += trials.failed;
            if *total > trials.rule.run.saturating_sub(trials.rule.pass) {
                return Outcome::Fail;
            }
        }
        record.outcome
    }
}

fn recorded_versions(record: &Record, freshness: &Freshness) -> Versions {
    freshness
        .tracked
        .iter()
        .map(|(tool, _)| record.version_of(tool))
        .collect()
}

fn level(versions: &Versions, freshness: &Freshness) -> VersionLevel {
    versions
        .iter()
        .zip(&freshness.tracked)
        .map(|(version, (_, track))| {
            version
                .as_ref()
                .map(|version| version.leading_numbers(*track as usize))
        })
        .collect()
}

/// Drops untrusted results from the top of the heap, and returns the first trusted one. Trust is
/// checked only here, because verifying a signature is slow.
fn highest_trusted<'a>(
    earlier: &mut HighestVersions,
    records: &[&'a Record],
    freshness: &Freshness,
) -> Option<(Versions, &'a Record)> {
    while let Some((versions, Reverse(index))) = earlier.peek() {
        let record = records[*index];
        if freshness.trusts(record) {
            return Some((versions.clone(), record));
        }
        earlier.pop();
    }
    None
}
