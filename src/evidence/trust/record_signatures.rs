//! Holds the signatures and the retraction that travel with one record, and verifies them when
//! first asked.

use std::sync::{Arc, OnceLock};

use super::signature::Signature;
use super::signature_index::SignatureIndex;
use super::verifier::{SignedRecord, Trust, Verification};

/// The signatures that claim to be about one record.
#[derive(Debug, Clone, Default)]
pub struct RecordSignatures {
    pub stage: RecordingStage,
    /// The signatures are sorted by path.
    files: Vec<Signature>,
    /// The record's retraction and the signature of that, sorted by path.
    retraction_files: Vec<Signature>,
    /// What is wrong with an unreadable bundle, which may have been this record's.
    unreadable_bundle: Option<Arc<str>>,
    trust: Option<Trust>,
    /// This is cleared whenever the files or the trust change, and so is the next field.
    verification: OnceLock<Box<Verification>>,
    retraction_verification: OnceLock<Box<Verification>>,
}

/// How far a result has come on its way to being stored, which decides who can still sign it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum RecordingStage {
    /// The result is a record, and has all the signatures that it will get.
    #[default]
    Recorded,
    /// The result is a receipt, which its owner can still sign when recording it.
    Unrecorded,
    /// The result is a receipt from an earlier job of this workflow run, whose last job will sign it.
    OfThisRun,
}

impl RecordSignatures {
    pub fn unrecorded() -> Self {
        Self {
            stage: RecordingStage::Unrecorded,
            ..Self::default()
        }
    }

    /// The signatures of the record itself.
    pub fn signatures(&self) -> &[Signature] {
        &self.files
    }

    /// Every file that is stored along with the record.
    pub fn all_files(&self) -> impl Iterator<Item = &Signature> {
        self.files.iter().chain(&self.retraction_files)
    }

    pub fn retraction_file(&self) -> Option<&Signature> {
        self.retraction_files
            .iter()
            .find(|file| file.is_retraction())
    }

    pub fn add(&mut self, files: impl IntoIterator<Item = Signature>) {
        for file in files {
            let list = if file.belongs_to_retraction() {
                &mut self.retraction_files
            } else {
                &mut self.files
            };
            if let Err(position) = list.binary_search(&file) {
                list.insert(position, file);
            }
        }
        self.forget_verifications();
    }

    pub fn retain(&mut self, keep: impl Fn(&Signature) -> bool) {
        self.files.retain(&keep);
        self.retraction_files.retain(&keep);
        self.forget_verifications();
    }

    pub fn drop_retraction(&mut self) {
        self.retraction_files.clear();
        self.forget_verifications();
    }

    fn forget_verifications(&mut self) {
        self.verification.take();
        self.retraction_verification.take();
    }

    /// Verifies the retraction's signature on the first call. `signed` describes the retraction's file.
    pub fn retraction_verification<'a>(
        &self,
        signed: impl FnOnce(&Signature) -> SignedRecord<'a>,
    ) -> &Verification {
        self.retraction_verification.get_or_init(|| {
            let mut signatures = self.retraction_files.clone();
            signatures.retain(Signature::is_ssh);
            Box::new(match (&self.trust, self.retraction_file()) {
                (Some(trust), Some(file)) => trust.verify(&signed(file), &signatures),
                _ => Verification::default(),
            })
        })
    }

    /// Remembers if one of `all` is unreadable, since that may explain why this record has no signature.
    pub fn note_unreadable_bundle(&mut self, all: &SignatureIndex) {
        if self.unreadable_bundle.is_none() {
            self.unreadable_bundle = all.unreadable_bundle.clone();
            self.verification.take();
        }
    }

    /// Sets whose signatures count. Until this is called, none does.
    pub fn set_trust(&mut self, trust: &Trust) {
        self.trust = Some(trust.clone());
        self.forget_verifications();
    }

    /// Whether `[trust]` has a file of signers.
    pub fn can_be_signed_by_hand(&self) -> bool {
        self.trust
            .as_ref()
            .is_some_and(|trust| trust.anchors().signers.is_some())
    }

    /// Verifies the signatures on the first call. `record` is called only if there is one to verify.
    pub fn verification<'a>(&self, record: impl FnOnce() -> SignedRecord<'a>) -> &Verification {
        self.verification.get_or_init(|| {
            let mut verification = Verification::default();
            if self.files.is_empty() {
                if let Some(why) = &self.unreadable_bundle {
                    verification
                        .rejections
                        .push(format!("no readable bundle names it, and {why}"));
                }
            } else if let Some(trust) = &self.trust {
                verification = trust.verify(&record(), &self.files);
            }
            Box::new(verification)
        })
    }
}

/// Signatures play no part in comparing records: a record is the same whoever has signed it.
impl PartialEq for RecordSignatures {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::super::anchors::TrustAnchors;
    use super::*;

    fn record() -> SignedRecord<'static> {
        SignedRecord {
            text: "{}\n".to_owned(),
            commits: Vec::new(),
            time: chrono::DateTime::UNIX_EPOCH,
            by: "ada",
        }
    }

    #[test]
    fn a_signature_that_is_added_twice_is_kept_once() {
        let first = Signature::ssh("a.json", b"one");
        let second = Signature::ssh("b.json", b"two");
        let mut signatures = RecordSignatures::default();
        signatures.add([second.clone(), first.clone(), second.clone()]);
        assert_eq!(signatures.signatures(), [first, second]);
    }

    #[test]
    fn signatures_are_verified_again_after_a_change() {
        let mut signatures = RecordSignatures::default();
        signatures.add([Signature::ssh("a.json", b"one")]);
        assert!(signatures.verification(record).signers.is_empty());
        assert!(signatures.verification(record).rejections.is_empty());
        signatures.set_trust(&Trust::default());
        assert_eq!(signatures.verification(record).rejections.len(), 1);
        signatures.add([Signature::ssh("b.json", b"two")]);
        assert_eq!(signatures.verification(record).rejections.len(), 2);
        signatures.retain(|_| false);
        assert!(signatures.verification(record).rejections.is_empty());
    }

    #[test]
    fn an_unreadable_bundle_explains_a_missing_signature() {
        let all: SignatureIndex = [("cut.json".to_owned(), b"{".to_vec())]
            .into_iter()
            .collect();
        let mut signatures = RecordSignatures::default();
        signatures.note_unreadable_bundle(&all);
        let rejections = &signatures.verification(record).rejections;
        assert!(rejections[0].starts_with("no readable bundle names it, and cut.json is damaged"));
    }

    #[test]
    fn signing_by_hand_needs_a_signers_file() {
        let mut signatures = RecordSignatures::unrecorded();
        signatures.set_trust(&Trust::default());
        assert!(!signatures.can_be_signed_by_hand());
        signatures.set_trust(&Trust::new(TrustAnchors {
            signers: Some(String::new()),
            ..TrustAnchors::default()
        }));
        assert!(signatures.can_be_signed_by_hand());
    }
}
