//! What a run can know of earlier results, so that a slow clock does not date it before them.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use chrono::{DateTime, TimeDelta, Utc};
use serde::Deserialize;

use super::store::RECORDS;
use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::{Found, ordered};
use crate::lanes::Lane;
use crate::sys::git::{Repo, Snapshot};

/// A result from further ahead has a wrong date itself, and `check` refuses it.
const HORIZON: TimeDelta = TimeDelta::days(2);

/// The time of each lane's newest result.
pub struct LatestResultTimes(HashMap<String, DateTime<Utc>>);

#[derive(Deserialize)]
struct Dated {
    lane: String,
    finished: DateTime<Utc>,
    after: Option<DateTime<Utc>>,
}

impl LatestResultTimes {
    /// Passes over what it cannot read: that stops `check`, and need not stop a run.
    pub fn read<'a>(
        repo: &Repo,
        snapshots: impl Iterator<Item = &'a Snapshot>,
        receipts: &Path,
    ) -> Self {
        let dated = |_: &str, json: &[u8]| {
            let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
            let dated = serde_json::from_slice::<Dated>(json).ok();
            Ok(dated.map(|dated| (dated.lane, ordered(dated.finished, dated.after))))
        };
        let records =
            snapshots.flat_map(|it| RECORDS.in_commit(it, |_| true, dated).unwrap_or_default());
        let records = records.flatten();
        let folders = BTreeSet::from([receipts.to_owned(), repo.root().join(RECEIPTS_FOLDER)]);
        let receipts = Found::search(folders)
            .receipts
            .into_iter()
            .map(|stored| stored.receipt);
        let receipts =
            receipts.map(|receipt| (receipt.lane, ordered(receipt.finished, receipt.after)));
        let mut newest = HashMap::new();
        let horizon = Utc::now() + HORIZON;
        for (lane, time) in records.chain(receipts).filter(|(_, time)| *time < horizon) {
            let known = newest.entry(lane).or_insert(time);
            *known = time.max(*known);
        }
        Self(newest)
    }

    /// The `after` of a result that this clock dates at `finished`.
    pub fn after(&self, lane: &Lane, finished: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let ids = lane.former_ids.iter().chain([&lane.id]);
        ids.filter_map(|id| self.0.get(id))
            .copied()
            .max()
            .filter(|known| *known >= finished)
    }
}
