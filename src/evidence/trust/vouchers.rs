//! The signatures that go wherever their record goes. They are verified when first asked about.

use std::sync::{Arc, OnceLock};

use super::signature::{Signature, Signatures};
use super::verifier::{Signed, Trust, Verified};

#[derive(Debug, Clone, Default)]
pub struct RecordSignatures {
    pub stage: Stage,
    /// Sorted by path.
    signatures: Vec<Signature>,
    /// What is wrong with a bundle that may have been this record's.
    unreadable: Option<Arc<str>>,
    trust: Option<Trust>,
    verified: OnceLock<Box<Verified>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Stage {
    #[default]
    Recorded,
    /// A receipt, which its owner can still sign.
    Waiting,
    /// A receipt of an earlier job of the run that asks, which the last job will sign.
    OfThisRun,
}

impl RecordSignatures {
    pub fn of_receipt() -> Self {
        Self {
            stage: Stage::Waiting,
            ..Self::default()
        }
    }

    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// Takes those of `all` that claim to be about the record at this path.
    pub fn take_from(&mut self, all: &Signatures, record: &str, sha256: impl FnOnce() -> String) {
        self.add(all.of(record, sha256));
        self.unreadable = self.unreadable.take().or(all.unreadable.clone());
    }

    pub fn add(&mut self, signatures: impl IntoIterator<Item = Signature>) {
        self.signatures.extend(signatures);
        self.signatures.sort();
        self.signatures.dedup();
        self.verified.take();
    }

    pub fn retain(&mut self, keep: impl FnMut(&Signature) -> bool) {
        self.signatures.retain(keep);
        self.verified.take();
    }

    /// Until this is called, no signature counts.
    pub fn judge_by(&mut self, trust: &Trust) {
        self.trust = Some(trust.clone());
        self.verified.take();
    }

    pub fn can_be_signed_by_hand(&self) -> bool {
        self.trust
            .as_ref()
            .is_some_and(|trust| trust.anchors().signers.is_some())
    }

    pub fn verified<'a>(&self, signed: impl FnOnce() -> Signed<'a>) -> &Verified {
        self.verified.get_or_init(|| {
            let trust = self.trust.as_ref().filter(|_| !self.signatures.is_empty());
            let mut verified = trust.map_or_else(Verified::default, |trust| {
                trust.verify(&signed(), &self.signatures)
            });
            if self.signatures.is_empty() {
                let unreadable = self.unreadable.iter();
                verified.doubts.extend(
                    unreadable.map(|why| format!("no readable bundle names it, and {why}")),
                );
            }
            Box::new(verified)
        })
    }
}

/// A record is the same record whoever has signed it.
impl PartialEq for RecordSignatures {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
