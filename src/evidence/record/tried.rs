//! The upstream versions that each result stands for.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Freshness, Record};
use crate::evidence::receipt::Outcome;
use crate::support::version::Version;

/// One for each tracked tool, in the order in which they rank. Empty for a lane that tracks none.
pub type Versions = Vec<Option<Version>>;
/// The same, cut to the numbers that `track` tells apart.
pub type Level = Vec<Option<Vec<u64>>>;

#[derive(Debug, Clone)]
pub struct VersionedResult<'a> {
    pub record: &'a Record,
    pub versions: Versions,
    pub level: Level,
    /// The older result whose versions it took for lack of its own.
    pub borrowed: Option<&'a Record>,
}

/// One lane's results, oldest first. One without a version that can be ordered takes the highest
/// among the older ones that are trusted.
pub fn tried<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    freshness: &Freshness,
) -> Vec<VersionedResult<'a>> {
    let mut records = Vec::from_iter(records);
    let tracked = &freshness.tracked;
    records.sort_by(|a, b| a.rank().cmp(&b.rank()));
    let mut decided = Lenders::new();
    let mut attempted = Lenders::new();
    let place = |(index, &record): (usize, &&'a Record)| {
        let own = tracked
            .iter()
            .map(|(tool, _)| Version::parse(record.tools.get(tool)?));
        let mut versions = Vec::from_iter(own);
        let mut borrowed = None;
        // A waiver is often given because the newest version could not be tried.
        let lenders = match record.outcome {
            Outcome::Waived => &mut attempted,
            _ => &mut decided,
        };
        while let Some((lent, Reverse(at))) = lenders.peek().filter(|_| versions.contains(&None)) {
            if freshness.trusts(records[*at]) {
                for (own, lent) in versions.iter_mut().zip(lent) {
                    *own = own.take().or_else(|| lent.clone());
                }
                borrowed = Some(records[*at]);
                break;
            }
            lenders.pop();
        }
        if !tracked.is_empty() {
            attempted.push((versions.clone(), Reverse(index)));
            decided.extend(
                record
                    .outcome
                    .decides()
                    .then(|| (versions.clone(), Reverse(index))),
            );
        }
        let level = versions
            .iter()
            .zip(tracked)
            .map(|(version, (_, track))| Some(version.as_ref()?.level(*track as usize)));
        VersionedResult {
            record,
            level: level.collect(),
            versions,
            borrowed,
        }
    };
    records.iter().enumerate().map(place).collect()
}

/// Earlier results by their index: on top is the first with the highest versions.
type Lenders = BinaryHeap<(Versions, Reverse<usize>)>;
