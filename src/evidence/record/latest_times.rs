//! Finds the time of each lane's latest result, so that a run on a machine with a slow clock is not
//! ordered before the results that it knew of.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use chrono::{DateTime, TimeDelta, Utc};
use serde::Deserialize;

use super::parse::RECORDS;
use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::{FoundReceipts, ordering_time};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::text::decode;
use crate::sys::git::{Repo, Snapshot};

/// A result that is dated further ahead than this has a wrong date itself, and `check` refuses it.
const MAX_AHEAD: TimeDelta = TimeDelta::days(2);

/// The time of each lane's latest result, by lane id.
pub struct LatestResultTimes(HashMap<String, DateTime<Utc>>);

/// The fields of a record or a receipt that place it in time.
#[derive(Deserialize)]
struct ResultTime {
    lane: String,
    finished: DateTime<Utc>,
    after: Option<DateTime<Utc>>,
}

impl LatestResultTimes {
    /// Reads the records in `snapshots`, and the receipts in `receipts` and in the default folder.
    /// It skips what it cannot read: that stops `check`, but need not stop a run.
    pub fn read<'a>(
        repo: &Repo,
        snapshots: impl Iterator<Item = &'a Snapshot>,
        receipts: &Path,
    ) -> Self {
        let mut results = Vec::new();
        for snapshot in snapshots {
            let records = RECORDS
                .read_snapshot(snapshot, |_| true, parse_time)
                .unwrap_or_default();
            results.extend(records.into_iter().flatten());
        }
        let folders = BTreeSet::from([receipts.to_owned(), repo.root().join(RECEIPTS_FOLDER)]);
        for stored in FoundReceipts::search(folders).receipts {
            results.push(ResultTime {
                lane: stored.receipt.lane,
                finished: stored.receipt.finished,
                after: stored.receipt.after,
            });
        }

        let limit = Utc::now() + MAX_AHEAD;
        let mut by_lane = HashMap::new();
        for result in results {
            let time = ordering_time(result.finished, result.after);
            if time < limit {
                let latest = by_lane.entry(result.lane).or_insert(time);
                *latest = time.max(*latest);
            }
        }
        Self(by_lane)
    }

    /// Returns the `after` field for a new result that this machine's clock dates at `finished`.
    pub fn after(&self, lane: &Lane, finished: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let ids = lane.former_ids.iter().chain([&lane.id]);
        let latest = ids.filter_map(|id| self.0.get(id)).max()?;
        if *latest >= finished {
            Some(*latest)
        } else {
            None
        }
    }
}

/// Gives `None` for a damaged record, so that the other records are still read.
fn parse_time(_path: &str, json: &[u8]) -> Result<Option<ResultTime>> {
    Ok(serde_json::from_str(&decode(json)).ok())
}
