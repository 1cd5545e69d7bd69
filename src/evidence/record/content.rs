//! Says whether a record tested the content that a lane has now.
//!
//! Equal fingerprints usually settle that. But `v1` fingerprints miss some content, so where `v1`
//! missed something, now or at the tested commit, it takes a [`FingerprintPair`] to tell.

use std::collections::HashMap;

use super::format::Record;
use super::pairs::FingerprintPair;
use crate::fingerprint::Fingerprint;
use crate::lanes::Lane;

/// The fingerprints that identify one lane's content.
#[derive(Debug, Clone)]
pub struct LaneContent {
    /// The fingerprint that a run would be given now. It equals `v1` if that misses nothing.
    current: String,
    v1: String,
    /// For each commit that has a pair: whether a `v1` record of that commit tested this content.
    is_same_at: HashMap<String, bool>,
}

impl LaneContent {
    pub fn new(lane: &Lane, fingerprint: &Fingerprint, pairs: &[FingerprintPair]) -> Self {
        Self::from_fingerprints(lane, fingerprint.current(), fingerprint.v1.clone(), pairs)
    }

    pub fn from_fingerprints<'a>(
        lane: &Lane,
        current: String,
        v1: String,
        pairs: impl IntoIterator<Item = &'a FingerprintPair>,
    ) -> Self {
        let mut is_same_at = HashMap::new();
        for pair in pairs {
            if pair.recorded == v1 && lane.has_id(&pair.lane) {
                *is_same_at.entry(pair.commit.clone()).or_insert(false) |= pair.current == current;
            }
        }
        Self {
            current,
            v1,
            is_same_at,
        }
    }

    /// Whether a pair proves that the lane had this content at `commit`.
    pub fn is_proved_at(&self, commit: &str) -> bool {
        self.is_same_at.get(commit) == Some(&true)
    }

    /// Whether the record tested this content, or `None` if only its commit could tell.
    pub fn was_tested_by(&self, record: &Record) -> Option<bool> {
        if record.fingerprint != self.v1 {
            return Some(record.fingerprint == self.current);
        }
        match self.is_same_at.get(&record.commit) {
            Some(is_same) => Some(*is_same),
            None if self.v1 == self.current => Some(true),
            None => None,
        }
    }
}
