//! The one ordering of results in time, which records and receipts share.

use chrono::{DateTime, Utc};

use super::format::Record;
use crate::evidence::receipt::{Outcome, Receipt, ordering_time};

/// Sorts results from oldest to newest: by time, then by whether the result is a fail, so that a
/// fail wins a tie, then by the receipt's id, so that every machine gets the same order.
pub type Rank<'a> = (DateTime<Utc>, bool, &'a str);

fn rank(time: DateTime<Utc>, outcome: Outcome, receipt_id: &str) -> Rank<'_> {
    (time, outcome == Outcome::Fail, receipt_id)
}

impl Record {
    pub fn rank(&self) -> Rank<'_> {
        rank(self.ordering_time(), self.outcome, &self.receipt.id)
    }
}

/// Returns the newest of these receipts, in the order that their records would have.
pub fn newest_receipt<'a>(receipts: impl IntoIterator<Item = &'a Receipt>) -> Option<&'a Receipt> {
    receipts.into_iter().max_by_key(|&receipt| {
        let time = ordering_time(receipt.finished, receipt.after);
        rank(time, receipt.outcome, &receipt.id)
    })
}
