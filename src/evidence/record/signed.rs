//! A record's signatures, and whose word it is.

use super::{Record, files};
use crate::config::SIGNATURES_FOLDER;
use crate::evidence::trust::{Signatures, Signed, Signer, Verified, canonical};

impl Record {
    /// Whether a file is read as a signature.
    pub fn is_signature_path(path: &str) -> bool {
        files::is_kept_in(SIGNATURES_FOLDER, path)
    }

    /// Takes those of these signatures that claim to be about it.
    pub fn attach(&mut self, signatures: &Signatures) {
        if !signatures.is_empty() {
            let mut vouchers = std::mem::take(&mut self.vouchers);
            vouchers.take_from(signatures, &self.path(), || self.sha256());
            self.vouchers = vouchers;
        }
    }

    /// Starts `ssh-keygen` or verifies a bundle, the first time: ask only about what is shown.
    pub fn verified(&self) -> &Verified {
        self.vouchers.verified(|| Signed {
            text: canonical(&self.file),
            commits: [&self.commit]
                .into_iter()
                .chain(&self.ran_from)
                .map(String::as_str)
                .collect(),
            time: self.ordered(),
            by: &self.by,
        })
    }

    /// The workflow if it has signed, else the principal.
    pub fn signer(&self) -> Option<&Signer> {
        self.verified().signers.first()
    }

    /// Its `by`, if it is signed and no signer has that name.
    pub fn claim(&self) -> Option<&str> {
        self.is_claim(&self.by).then_some(self.by.as_str())
    }

    fn is_claim(&self, name: &str) -> bool {
        let signers = &self.verified().signers;
        !signers.is_empty() && signers.iter().all(|signer| signer.name() != name)
    }

    /// Who said so, when it was not a run alone: `attested by …`, `judged by …`, `signed by …`.
    pub fn witnesses(&self) -> impl Iterator<Item = String> {
        let person = self.attestation.iter().map(|it| {
            if self.is_claim(&it.by) {
                format!("claimed to be attested by {}", it.by)
            } else {
                format!("attested by {}", it.by)
            }
        });
        let judge = self.judge.iter().map(|model| format!("judged by {model}"));
        let trials = self.trials.iter().map(|trials| format!("{trials} trials"));
        trials.chain(person).chain(judge).chain(self.signatories())
    }

    /// `signed by …`, for each signer.
    pub fn signatories(&self) -> impl Iterator<Item = String> {
        self.verified().signers.iter().map(|signer| match signer {
            Signer::Workflow(_) => "signed by the workflow".to_owned(),
            Signer::Listed(name) => format!("signed by {name}"),
        })
    }
}
