//! Which records describe a lane as it is now, or as a release had it.

use chrono::{DateTime, Utc};

use super::content::Content;
use super::{Pair, Record, Seal, SignaturePolicy};
use crate::config::Track;
use crate::evidence::receipt::Outcome;
use crate::fingerprint::Fingerprint;
use crate::lanes::Lane;

/// What a record must match to describe the present.
#[derive(Debug, Clone)]
pub struct Freshness {
    content: Option<Content>,
    /// From `max-age`.
    pub(super) not_before: Option<DateTime<Utc>>,
    pub(super) tracked: Vec<(String, Track)>,
    pub demand: SignaturePolicy,
}

impl Freshness {
    /// Covers every record, and tells no versions apart.
    pub const ANY: Self = Self {
        content: None,
        not_before: None,
        tracked: Vec::new(),
        demand: SignaturePolicy::NONE,
    };

    /// For showing what last ran, on whatever content.
    pub fn any_content(lane: &Lane) -> Self {
        Self {
            tracked: lane.tracked.clone(),
            demand: SignaturePolicy::of(lane),
            ..Self::ANY
        }
    }

    /// The records that belong to a release, if its seal counts this lane.
    pub fn of_release(lane: &Lane, seal: &Seal, pairs: &[Pair]) -> Option<Self> {
        let sealed = seal
            .lanes
            .iter()
            .find(|sealed| lane.is_called(&sealed.lane))?;
        let current = sealed.fingerprint.clone();
        let v1 = sealed.v1.as_ref().unwrap_or(&sealed.fingerprint).clone();
        let content = Content::between(lane, current, v1, pairs.iter().chain(&seal.pairs));
        Some(Self {
            content: Some(content),
            demand: SignaturePolicy::of_release(lane, sealed),
            ..Self::any_content(lane)
        })
    }

    /// Without `now` nothing ages, since a page must not depend on the clock.
    pub fn new(
        lane: &Lane,
        fingerprint: &Fingerprint,
        pairs: &[Pair],
        now: Option<DateTime<Utc>>,
    ) -> Self {
        Self {
            content: Some(Content::new(lane, fingerprint, pairs)),
            not_before: now.zip(lane.settings.max_age).map(|(now, age)| now - age.0),
            tracked: lane.tracked.clone(),
            demand: SignaturePolicy::of(lane),
        }
    }

    pub fn covers(&self, record: &Record) -> bool {
        self.has_content_of(record) && self.is_recent(record)
    }

    /// Whether the record is signed as the lane demands. That takes time, so ask it last.
    pub fn trusts(&self, record: &Record) -> bool {
        self.demand.is_met_by(record)
    }

    pub fn has_content_of(&self, record: &Record) -> bool {
        self.content
            .as_ref()
            .is_none_or(|content| content.was_tested_by(record) == Some(true))
    }

    /// Whether the record may be fresh, and only its commit could tell.
    pub fn lacks_proof_of(&self, record: &Record) -> bool {
        let is_open = |content: &Content| content.was_tested_by(record).is_none();
        self.content.as_ref().is_some_and(is_open) && self.is_recent(record)
    }

    /// Whether the record can bear on the lane's state: a fail does so even without proof.
    pub fn may_count(&self, record: &Record) -> bool {
        self.covers(record) || (record.outcome == Outcome::Fail && self.lacks_proof_of(record))
    }

    fn is_recent(&self, record: &Record) -> bool {
        self.not_before.is_none_or(|limit| record.finished >= limit)
    }
}
