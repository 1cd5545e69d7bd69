//! Attaches signatures to a record, and says who has signed it.

use super::format::Record;
use super::retraction::{RETRACTIONS, Retraction};
use super::store_folder::StoreFolder;
use crate::config::SIGNATURES_FOLDER;
use crate::evidence::trust::{
    MAX_SIGNATURE_BYTES, Signature, SignatureIndex, SignedRecord, Signer, Verification,
    canonical_text,
};
use crate::support::error::Result;
use crate::sys::git::{Repo, Snapshot};

const SIGNATURES: StoreFolder = StoreFolder {
    path: SIGNATURES_FOLDER,
    extensions: &["json", "jsonl", "sig"],
    max_file_bytes: MAX_SIGNATURE_BYTES,
    remedy: "restore it from git's history",
    min_files_per_thread: 500,
};

/// Reads the side files of a commit or of the working tree. A *side file* is a signature or a
/// retraction: it is about a record, and is stored apart from it.
pub fn side_files(repo: &Repo, snapshot: &Snapshot) -> Result<SignatureIndex> {
    let signatures = SIGNATURES.read(repo, snapshot, signature_file)?;
    let retractions = RETRACTIONS.read(repo, snapshot, retraction_file)?;
    Ok(signatures.into_iter().chain(retractions).collect())
}

/// Reads the side files from git alone, for a commit that no work tree has.
pub fn committed_side_files(snapshot: &Snapshot) -> Result<SignatureIndex> {
    let signatures = SIGNATURES.read_snapshot(snapshot, |_| true, signature_file)?;
    let retractions = RETRACTIONS.read_snapshot(snapshot, |_| true, retraction_file)?;
    Ok(signatures.into_iter().chain(retractions).collect())
}

/// Reads the side files from the disk alone. There may be thousands of signatures, so they are read
/// only if `needs_signatures` is set or there is a retraction.
pub fn side_files_on_disk(repo: &Repo, needs_signatures: bool) -> Result<SignatureIndex> {
    let mut files = RETRACTIONS.read_disk(repo, retraction_file)?;
    if needs_signatures || !files.is_empty() {
        files.extend(SIGNATURES.read_disk(repo, signature_file)?);
    }
    Ok(files.into_iter().collect())
}

fn signature_file(path: &str, content: &[u8]) -> Result<Signature> {
    Ok(Signature {
        path: path.to_owned(),
        content: content.into(),
    })
}

/// A damaged retraction is an error, because overlooking it could bring a false pass back.
fn retraction_file(path: &str, content: &[u8]) -> Result<Signature> {
    Retraction::parse(path, content)?;
    signature_file(path, content)
}

impl Record {
    /// Whether the file at this path is read as a signature or a retraction.
    pub fn is_signature_path(path: &str) -> bool {
        SIGNATURES.includes(path) || RETRACTIONS.includes(path)
    }

    /// Attaches those of `signatures` that claim to be about this record.
    pub fn attach(&mut self, signatures: &SignatureIndex) {
        if signatures.is_empty() {
            return;
        }
        let matching = signatures.for_record(&self.path(), || self.sha256());
        self.signatures.add(matching);
        self.signatures.note_unreadable_bundle(signatures);
    }

    /// Attaches only the record's retraction, if `files` has one, and the signature of that.
    pub fn attach_retraction(&mut self, files: &SignatureIndex) {
        if files.is_empty() {
            return;
        }
        let mut matching = files.for_record(&self.path(), || self.sha256());
        matching.retain(Signature::belongs_to_retraction);
        self.signatures.add(matching);
    }

    pub fn has_rejected_signature(&self) -> bool {
        !self.verification().rejections.is_empty()
    }

    /// The first call starts `ssh-keygen` or verifies a bundle, so ask only about a record that
    /// decides something or is shown.
    pub(super) fn verification(&self) -> &Verification {
        self.signatures.verification(|| {
            let mut commits = vec![self.commit.as_str()];
            if let Some(ran_from) = &self.ran_from {
                commits.push(ran_from);
            }
            SignedRecord {
                text: canonical_text(&self.file),
                commits,
                time: self.ordering_time(),
                by: &self.by,
            }
        })
    }

    /// Returns the workflow if it has signed the record, or else the first listed signer.
    pub fn signer(&self) -> Option<&Signer> {
        self.verification().signers.first()
    }

    /// Returns the record's `by` if the record is signed, but not by anyone of that name.
    pub fn unconfirmed_author(&self) -> Option<&str> {
        if self.is_signed_only_by_others(&self.by) {
            Some(self.by.as_str())
        } else {
            None
        }
    }

    fn is_signed_only_by_others(&self, name: &str) -> bool {
        let signers = &self.verification().signers;
        !signers.is_empty() && signers.iter().all(|signer| signer.name() != name)
    }

    /// Lists what the result rests on besides one plain run: `2/3 trials`, `attested by …`,
    /// `judged by …` and `signed by …`.
    pub fn provenance_notes(&self) -> impl Iterator<Item = String> {
        let mut phrases = Vec::new();
        if self.experiment {
            phrases.push("an experiment, which does not count".to_owned());
        }
        if let Some(trials) = &self.trials {
            phrases.push(format!("{trials} trials"));
        }
        if let Some(attestation) = &self.attestation {
            let person = &attestation.by;
            if self.is_signed_only_by_others(person) {
                phrases.push(format!("claimed to be attested by {person}"));
            } else {
                phrases.push(format!("attested by {person}"));
            }
        }
        if let Some(model) = &self.judge {
            phrases.push(format!("judged by {model}"));
        }
        for signer in &self.verification().signers {
            phrases.push(match signer {
                Signer::Workflow(_) => "signed by the workflow".to_owned(),
                Signer::Listed(name) => format!("signed by {name}"),
            });
        }
        phrases.into_iter()
    }
}
