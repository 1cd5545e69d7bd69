//! Decides whether a pass or a waiver is signed as its lane requires.

use std::collections::BTreeSet;

use super::format::Record;
use super::seal::SealedLane;
use crate::config::{EvidenceRule, WaiverRule};
use crate::evidence::receipt::Outcome;
use crate::evidence::trust::{RecordingStage, Signer};
use crate::fingerprint::Project;
use crate::lanes::Lane;

/// How many of a record's rejected signatures a message explains.
const MAX_REJECTIONS_SHOWN: usize = 3;

/// Who must have signed a lane's passes and waivers for them to count.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SignaturePolicy {
    rules: SigningRules,
    /// Present for a release that was sealed under other rules than today's.
    sealed: Option<SealedPolicy>,
}

/// A gate's `evidence` and `waivers` keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct SigningRules {
    evidence: EvidenceRule,
    waivers: WaiverRule,
}

/// The rules that a release was sealed under. They apply only to the records that its seal names.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct SealedPolicy {
    rules: SigningRules,
    record_digests: BTreeSet<String>,
}

/// The kinds of signer whose signature makes a record count.
struct AcceptedSigners {
    listed: bool,
    workflow: bool,
}

impl SignaturePolicy {
    /// Accepts every record, signed or not.
    pub const NONE: Self = Self::new(EvidenceRule::Any, WaiverRule::Any);

    pub const fn new(evidence: EvidenceRule, waivers: WaiverRule) -> Self {
        Self {
            rules: SigningRules { evidence, waivers },
            sealed: None,
        }
    }

    pub fn for_lane(lane: &Lane) -> Self {
        Self::new(lane.evidence(), lane.waivers())
    }

    /// Returns the policy of the record's lane, or [`Self::NONE`] if the project has no such lane.
    pub fn for_record(project: &Project, record: &Record) -> Self {
        match project.runbook.lane(&record.lane) {
            Some(lane) => Self::for_lane(lane),
            None => Self::NONE,
        }
    }

    /// Returns the lane's policy for a past release. Rules that have become stricter since do not
    /// take away the results that the release was sealed with.
    pub fn for_release(lane: &Lane, sealed: &SealedLane) -> Self {
        let mut policy = Self::for_lane(lane);
        let rules = SigningRules {
            evidence: sealed.rules.evidence,
            waivers: sealed.rules.waivers,
        };
        if rules != policy.rules {
            let record_digests = sealed.records().map(|link| link.sha256.clone()).collect();
            policy.sealed = Some(SealedPolicy {
                rules,
                record_digests,
            });
        }
        policy
    }

    pub fn asks_for_signature(&self) -> bool {
        self.rules.evidence != EvidenceRule::Any || self.rules.waivers == WaiverRule::Signed
    }

    /// Whether the record counts. Its signatures are verified only if the answer depends on them.
    pub fn is_met_by(&self, record: &Record) -> bool {
        if let Some(sealed) = &self.sealed
            && sealed.record_digests.contains(&record.sha256())
            && sealed.rules.are_met_by(record)
        {
            return true;
        }
        self.rules.are_met_by(record)
    }

    /// Whether the record is signed as a pass would have to be, whatever its own outcome.
    pub fn would_accept_as_pass(&self, record: &Record) -> bool {
        self.rules.are_met_as(Outcome::Pass, record)
    }

    /// Whether the record has a retraction that the lane's `waivers` rule accepts.
    pub fn is_retracted(&self, record: &Record) -> bool {
        let Some(retraction) = record.retraction() else {
            return false;
        };
        match self.rules.waivers {
            WaiverRule::Any => true,
            WaiverRule::Never => false,
            WaiverRule::Signed => {
                let signers = &record.retraction_signers(&retraction).signers;
                signers.iter().any(|signer| !signer.is_workflow())
            }
        }
    }

    /// Explains why the record does not count, or returns `None` if it does.
    pub fn objection(&self, record: &Record) -> Option<String> {
        if self.is_met_by(record) {
            return None;
        }
        let is_waiver = record.outcome == Outcome::Waived;
        if is_waiver && self.rules.waivers == WaiverRule::Never {
            return Some("its gate has `waivers = \"never\"`".to_owned());
        }
        let rule = if is_waiver {
            "a waiver must be signed by a listed signer"
        } else if self.rules.evidence == EvidenceRule::Workflow {
            "a pass must be signed by the workflow"
        } else {
            "a pass must be signed"
        };
        let verification = record.verification();
        let mut findings: Vec<_> = verification
            .signers
            .iter()
            .map(|signer| format!("it is signed by {}", signer.name()))
            .collect();
        findings.extend(
            verification
                .rejections
                .iter()
                .take(MAX_REJECTIONS_SHOWN)
                .cloned(),
        );
        if findings.is_empty() {
            Some(format!("{rule}, and this one has no signature"))
        } else {
            Some(format!("{rule}, but {}", findings.join(", and ")))
        }
    }
}

impl SigningRules {
    fn are_met_by(self, record: &Record) -> bool {
        self.are_met_as(record.outcome, record)
    }

    fn are_met_as(self, outcome: Outcome, record: &Record) -> bool {
        let accepted = match (outcome, self.evidence, self.waivers) {
            (Outcome::Pass, EvidenceRule::Signed, _) => AcceptedSigners {
                listed: true,
                workflow: true,
            },
            (Outcome::Pass, EvidenceRule::Workflow, _) => AcceptedSigners {
                listed: false,
                workflow: true,
            },
            (Outcome::Waived, _, WaiverRule::Signed) => AcceptedSigners {
                listed: true,
                workflow: false,
            },
            (Outcome::Waived, _, WaiverRule::Never) => return false,
            // No signature is needed. In particular, a fail counts whoever reported it.
            _ => return true,
        };
        // A result that is not recorded yet counts if an accepted signer can still sign it.
        match record.signatures.stage {
            RecordingStage::Recorded => {
                record
                    .verification()
                    .signers
                    .iter()
                    .any(|signer| match signer {
                        Signer::Listed(_) => accepted.listed,
                        Signer::Workflow(_) => accepted.workflow,
                    })
            }
            RecordingStage::Unrecorded => {
                accepted.listed && record.signatures.can_be_signed_by_hand()
            }
            RecordingStage::OfThisRun => accepted.workflow,
        }
    }
}
