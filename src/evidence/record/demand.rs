//! Whose word a lane takes for a pass, and for a waiver.

use std::collections::BTreeSet;

use super::{Record, SealedLane};
use crate::config::{EvidenceRule, WaiverRule};
use crate::evidence::receipt::Outcome;
use crate::evidence::trust::{Signer, Stage};
use crate::fingerprint::Project;
use crate::lanes::Lane;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SignaturePolicy {
    rules: (EvidenceRule, WaiverRule),
    /// The other rules under which a release was sealed, and the digests of the records that it names.
    sealed: Option<((EvidenceRule, WaiverRule), BTreeSet<String>)>,
}

impl SignaturePolicy {
    pub const NONE: Self = Self::new(EvidenceRule::Any, WaiverRule::Any);

    pub const fn new(evidence: EvidenceRule, waivers: WaiverRule) -> Self {
        Self {
            rules: (evidence, waivers),
            sealed: None,
        }
    }

    pub fn of(lane: &Lane) -> Self {
        Self::new(lane.evidence(), lane.waivers())
    }

    /// That of the record's lane, if the project has it.
    pub fn in_project(project: &Project, record: &Record) -> Self {
        project
            .runbook
            .lane(&record.lane)
            .map_or(Self::NONE, Self::of)
    }

    /// Stricter rules do not take from a release the results that it was sealed with.
    pub fn of_release(lane: &Lane, sealed: &SealedLane) -> Self {
        let now = Self::of(lane);
        let then = (sealed.rules.evidence, sealed.rules.waivers);
        let named = || sealed.records().map(|link| link.sha256.clone()).collect();
        Self {
            sealed: (then != now.rules).then(|| (then, named())),
            ..now
        }
    }

    pub fn asks_for_signature(&self) -> bool {
        self.rules.0 != EvidenceRule::Any || self.rules.1 == WaiverRule::Signed
    }

    /// Verifies the record's signatures, unless the answer does not depend on them.
    pub fn is_met_by(&self, record: &Record) -> bool {
        let sealed = self.sealed.as_ref();
        sealed
            .is_some_and(|(rules, named)| named.contains(&record.sha256()) && meets(*rules, record))
            || meets(self.rules, record)
    }

    /// Why the record does not count, if it does not.
    pub fn objection(&self, record: &Record) -> Option<String> {
        if self.is_met_by(record) {
            return None;
        }
        let rule = match (record.outcome, self.rules) {
            (Outcome::Waived, (_, WaiverRule::Never)) => {
                return Some("its gate has `waivers = \"never\"`".to_owned());
            }
            (Outcome::Waived, _) => "a waiver must be signed by a listed signer",
            (_, (EvidenceRule::Workflow, _)) => "a pass must be signed by the workflow",
            _ => "a pass must be signed",
        };
        let verified = record.verified();
        let signers = verified.signers.iter();
        let found = signers.map(|signer| format!("it is signed by {}", signer.name()));
        let found: Vec<_> = found
            .chain(verified.doubts.iter().take(3).cloned())
            .collect();
        Some(if found.is_empty() {
            format!("{rule}, and this one has no signature")
        } else {
            format!("{rule}, but {}", found.join(", and "))
        })
    }
}

/// A fail counts whoever reported it.
fn meets((evidence, waivers): (EvidenceRule, WaiverRule), record: &Record) -> bool {
    let (listed, workflow) = match (record.outcome, evidence, waivers) {
        (Outcome::Pass, EvidenceRule::Signed, _) => (true, true),
        (Outcome::Pass, EvidenceRule::Workflow, _) => (false, true),
        (Outcome::Waived, _, WaiverRule::Signed) => (true, false),
        (Outcome::Waived, _, WaiverRule::Never) => return false,
        _ => return true,
    };
    match record.vouchers.stage {
        Stage::Recorded => record.verified().signers.iter().any(|signer| match signer {
            Signer::Listed(_) => listed,
            Signer::Workflow(_) => workflow,
        }),
        Stage::Waiting => listed && record.vouchers.can_be_signed_by_hand(),
        Stage::OfThisRun => workflow,
    }
}
