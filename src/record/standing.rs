//! What a lane's records say about the present.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Record;
use crate::receipt::Outcome;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Pass,
    Fail,
    Waived,
    Blocked,
    Stale,
    Missing,
    NotRequired,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a record must match to describe the present.
#[derive(Debug, Clone)]
pub struct Freshness {
    pub fingerprint: String,
    /// From `max-age`.
    pub not_before: Option<DateTime<Utc>>,
}

impl Freshness {
    pub fn covers(&self, record: &Record) -> bool {
        record.fingerprint == self.fingerprint
            && self.not_before.is_none_or(|limit| record.finished >= limit)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Standing<'a> {
    pub state: State,
    /// The record that explains the state. For `missing`, a fresh skipped or cancelled attempt.
    pub record: Option<&'a Record>,
}

impl<'a> Standing<'a> {
    /// `records` are one lane's, oldest first.
    pub fn of(records: &'a [Record], freshness: &Freshness) -> Self {
        let fresh = latest(records.iter().filter(|record| freshness.covers(record)));
        let state = match fresh.map(|record| record.outcome) {
            Some(Outcome::Pass) => State::Pass,
            Some(Outcome::Fail) => State::Fail,
            Some(Outcome::Waived) => State::Waived,
            Some(Outcome::Blocked) => State::Blocked,
            _ => match latest(records).filter(|old| weight(old) > 0) {
                Some(old) => {
                    return Self {
                        state: State::Stale,
                        record: Some(old),
                    };
                }
                None => State::Missing,
            },
        };
        Self {
            state,
            record: fresh,
        }
    }
}

/// The newest pass, fail or waiver; failing that the newest blocked attempt, or the newest of all.
pub fn latest<'a>(oldest_first: impl IntoIterator<Item = &'a Record>) -> Option<&'a Record> {
    oldest_first.into_iter().max_by_key(|record| weight(record))
}

/// How much an outcome says about the product.
fn weight(record: &Record) -> u8 {
    match record.outcome {
        Outcome::Pass | Outcome::Fail | Outcome::Waived => 2,
        Outcome::Blocked => 1,
        Outcome::Skipped | Outcome::Cancelled => 0,
    }
}
