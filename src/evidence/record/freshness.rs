//! Says which records describe a lane as it is now, or as a release had it.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::content::LaneContent;
use super::existing::existing_versions;
use super::format::Record;
use super::pairs::FingerprintPair;
use super::range_target::RangeTarget;
use super::seal::Seal;
use super::signature_policy::SignaturePolicy;
use super::wanted_files::WantedFiles;
use crate::config::Track;
use crate::fingerprint::Fingerprint;
use crate::lanes::Lane;

/// The conditions that a record must meet to count for a lane.
#[derive(Debug, Clone)]
pub struct Freshness {
    /// The content that a record must have tested. `None` accepts any.
    content: Option<LaneContent>,
    /// The commit of a shipped release. What newer gates have found out about it counts too.
    pub shipped_commit: Option<String>,
    /// The produced files that a record must have tested. `None` accepts any.
    pub wanted_files: Option<Arc<WantedFiles>>,
    /// The earliest time that `max-age` allows.
    pub(super) not_before: Option<DateTime<Utc>>,
    /// The tools whose versions are told apart, in the order in which they rank.
    pub(super) tracked: Vec<(String, Track)>,
    /// The ranges that some of those tools have. Results outside them do not decide.
    pub ranges: Vec<RangeTarget>,
    pub signature_policy: SignaturePolicy,
    /// Whether a fail stops counting at `max-age`, as it did for the seals of 0.1.0.
    pub fails_expire: bool,
}

impl Freshness {
    /// Covers every record, and tells no versions apart.
    pub const ANY: Self = Self {
        content: None,
        shipped_commit: None,
        wanted_files: None,
        not_before: None,
        tracked: Vec::new(),
        ranges: Vec::new(),
        signature_policy: SignaturePolicy::NONE,
        fails_expire: false,
    };

    /// Covers records of any content and age, for showing what last ran.
    pub fn any_content(lane: &Lane) -> Self {
        Self {
            tracked: lane.tracked_tools.clone(),
            ranges: RangeTarget::all_of(&lane.supported, &lane.tracked_tools),
            signature_policy: SignaturePolicy::for_lane(lane),
            ..Self::ANY
        }
    }

    /// Covers the records that belong to a release. Returns `None` if its seal lacks this lane.
    pub fn for_release(lane: &Lane, seal: &Seal, pairs: &[FingerprintPair]) -> Option<Self> {
        let sealed = seal.lanes.iter().find(|sealed| lane.has_id(&sealed.lane))?;
        let current = sealed.fingerprint.clone();
        let v1 = sealed.v1.as_ref().unwrap_or(&sealed.fingerprint).clone();
        let content =
            LaneContent::from_fingerprints(lane, current, v1, pairs.iter().chain(&seal.pairs));
        Some(Self {
            content: Some(content),
            shipped_commit: Some(seal.commit.clone()),
            ranges: RangeTarget::all_of(&sealed.supported_ranges(), &lane.tracked_tools),
            signature_policy: SignaturePolicy::for_release(lane, sealed),
            ..Self::any_content(lane)
        })
    }

    /// The same conditions, but for any content and age.
    pub fn for_any_content(&self) -> Self {
        Self {
            content: None,
            wanted_files: None,
            not_before: None,
            ..self.clone()
        }
    }

    /// The same conditions, but for any age.
    pub fn for_any_age(&self) -> Self {
        Self {
            not_before: None,
            ..self.clone()
        }
    }

    /// The same conditions, with the lists of versions that these records have, where they have one.
    pub fn with_lists_of(&self, records: &[&Record]) -> Self {
        let mut freshness = self.clone();
        for target in &mut freshness.ranges {
            if let Some(list) = existing_versions(records.iter().copied(), &target.supported.tool) {
                target.existing = Some(Arc::new(list));
            }
        }
        freshness
    }

    /// Whether the record names a version that the lane does not claim to work with.
    pub fn is_outside_ranges(&self, record: &Record) -> bool {
        self.ranges.iter().any(|target| {
            let version = record.version_of(&target.supported.tool);
            version.is_some_and(|version| !target.supported.contains(&version))
        })
    }

    /// Whether the record is treated as absent, because it is an experiment or has been retracted.
    pub fn sets_aside(&self, record: &Record) -> bool {
        record.experiment || self.signature_policy.is_retracted(record)
    }

    /// Covers the records of the lane's present content. Without `now` no record is too old, because
    /// a page must not depend on the clock.
    pub fn new(
        lane: &Lane,
        fingerprint: &Fingerprint,
        pairs: &[FingerprintPair],
        now: Option<DateTime<Utc>>,
    ) -> Self {
        let not_before = match (now, lane.settings.max_age) {
            (Some(now), Some(max_age)) => Some(now - max_age.0),
            _ => None,
        };
        Self {
            content: Some(LaneContent::new(lane, fingerprint, pairs)),
            not_before,
            ..Self::any_content(lane)
        }
    }

    /// Whether the record is fresh: it tested the right content and files, and is not too old.
    pub fn covers(&self, record: &Record) -> bool {
        self.has_content_of(record)
            && self.is_recent(record)
            && self.objection_to_files(record).is_none()
    }

    /// Why the produced files that the record tested are not the wanted ones, if they are not.
    pub fn objection_to_files(&self, record: &Record) -> Option<String> {
        self.wanted_files.as_ref()?.objection(record)
    }

    /// Whether the record is signed as the lane requires. Verifying is slow, so ask this last.
    pub fn trusts(&self, record: &Record) -> bool {
        self.signature_policy.is_met_by(record)
    }

    pub fn has_content_of(&self, record: &Record) -> bool {
        let is_by_newer_gate =
            record.config_from.is_some() && self.shipped_commit.as_ref() == Some(&record.commit);
        is_by_newer_gate
            || self
                .content
                .as_ref()
                .is_none_or(|content| content.was_tested_by(record) == Some(true))
    }

    /// Whether the record tested the right content, or nothing shows that it did not.
    pub fn may_have_content_of(&self, record: &Record) -> bool {
        self.has_content_of(record) || self.lacks_proof_of(record)
    }

    /// Whether the record may be fresh, and only its commit could tell.
    pub fn lacks_proof_of(&self, record: &Record) -> bool {
        let Some(content) = &self.content else {
            return false;
        };
        content.was_tested_by(record).is_none() && self.is_recent(record)
    }

    /// Whether the record can affect the lane's state. A fail does so even without proof, and
    /// on another build of the same content.
    pub fn may_count(&self, record: &Record) -> bool {
        if record.has_failure() {
            self.may_have_content_of(record) && self.is_recent(record)
        } else {
            self.covers(record)
        }
    }

    fn is_recent(&self, record: &Record) -> bool {
        self.not_before.is_none_or(|limit| record.finished >= limit)
    }
}
