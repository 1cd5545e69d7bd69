//! Says who has signed a record.
//!
//! Checking a signature gives a nested result. The outer error means that the check could not be
//! made, as when `ssh-keygen` is missing. The inner one means that the signature does not count.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use chrono::{DateTime, Utc};

use super::anchors::TrustAnchors;
use super::signature::{Rejection, Signature};
use super::sigstore::{SigstoreRoots, VerifiedBundle};
use super::ssh::AllowedSigners;
use crate::evidence::receipt::digest;
use crate::fingerprint::Project;
use crate::support::error::{Error, Result};
use crate::support::markdown::one_line;

/// Verifies signatures against `[trust]`. The default trusts nobody. Clones share their caches and
/// their first error.
#[derive(Clone, Default)]
pub struct Trust(Arc<TrustState>);

#[derive(Default)]
struct TrustState {
    anchors: TrustAnchors,
    allowed_signers: Option<AllowedSigners>,
    roots: OnceLock<Result<SigstoreRoots>>,
    bundles: Mutex<BundleCache>,
    first_error: OnceLock<Error>,
}

/// The bundles that have been verified, by content. One bundle covers all the records of a run.
type BundleCache = HashMap<Arc<[u8]>, Result<VerifiedBundle, Rejection>>;

/// What a record's signatures are checked against.
pub struct SignedRecord<'a> {
    /// The canonical text of the record's file.
    pub text: String,
    /// The commits at which a signing workflow may have run.
    pub commits: Vec<&'a str>,
    /// The time at which a signing key must have been valid.
    pub time: DateTime<Utc>,
    /// Who the record says gave the result.
    pub by: &'a str,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Signer {
    /// The trusted workflow, named as `OWNER/REPO/FILE@REF`.
    Workflow(String),
    /// A principal of the signers file.
    Listed(String),
}

/// The result of verifying all signatures of one record.
#[derive(Debug, Clone, Default)]
pub struct Verification {
    /// The signers whose signatures count, with the workflow first.
    pub signers: Vec<Signer>,
    /// Why each other signature does not count.
    pub rejections: Vec<String>,
}

impl Signer {
    pub fn name(&self) -> &str {
        match self {
            Self::Workflow(name) | Self::Listed(name) => name,
        }
    }

    pub fn is_workflow(&self) -> bool {
        matches!(self, Self::Workflow(_))
    }
}

impl Trust {
    pub fn new(anchors: TrustAnchors) -> Self {
        let trust = Self(Arc::new(TrustState {
            allowed_signers: anchors.signers.as_deref().map(AllowedSigners::new),
            anchors,
            ..TrustState::default()
        }));
        // A damaged file of roots is reported even if no bundle is ever verified.
        if trust.anchors().root.is_some()
            && let Err(error) = trust.roots()
        {
            trust.remember_error(error);
        }
        trust
    }

    /// Reads the project's `[trust]`. A missing file must not keep a result from being recorded, so
    /// this then trusts nobody, and leaves the error to [`Self::check_no_error`].
    pub fn for_project(project: &Project) -> Self {
        match TrustAnchors::read(project) {
            Ok(anchors) => Self::new(anchors),
            Err(error) => {
                let nobody = Self::default();
                nobody.remember_error(error);
                nobody
            }
        }
    }

    pub fn anchors(&self) -> &TrustAnchors {
        &self.0.anchors
    }

    /// Returns the first error that kept a signature from being checked. Such a signature has not
    /// counted, so call this before reporting any conclusion.
    pub fn check_no_error(&self) -> Result<()> {
        match self.0.first_error.get() {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    pub(super) fn verify(&self, record: &SignedRecord, signatures: &[Signature]) -> Verification {
        let mut verification = Verification::default();
        for signature in signatures {
            let checked = self.check(signature, record).unwrap_or_else(|error| {
                self.remember_error(error);
                Err("could not be verified".to_owned())
            });
            match checked {
                Ok(signer) => verification.signers.push(signer),
                Err(why) => {
                    let rejection = format!("{} {why}", signature.path);
                    verification.rejections.push(one_line(&rejection));
                }
            }
        }
        verification
            .signers
            .sort_by_key(|signer| !signer.is_workflow());
        verification
    }

    fn check(
        &self,
        signature: &Signature,
        record: &SignedRecord,
    ) -> Result<Result<Signer, Rejection>> {
        match signature.text() {
            Ok(text) if signature.is_ssh() => self.check_ssh(&text, record),
            Ok(text) => self.check_bundle(signature, &text, record),
            Err(why) => Ok(Err(why)),
        }
    }

    fn check_ssh(
        &self,
        signature: &str,
        record: &SignedRecord,
    ) -> Result<Result<Signer, Rejection>> {
        let Some(allowed) = &self.0.allowed_signers else {
            return Ok(Err(
                "cannot count, since [trust] has no `signers`".to_owned()
            ));
        };
        let principal = allowed.verify(signature, &record.text, record.time, record.by)?;
        Ok(match principal {
            Ok(principal) => Ok(Signer::Listed(principal)),
            Err(why) if self.anchors().is_limited => Err(format!(
                "{why}; a key that today's signers file has dropped or retired counts for no commit"
            )),
            Err(why) => Err(why),
        })
    }

    fn check_bundle(
        &self,
        bundle: &Signature,
        json: &str,
        record: &SignedRecord,
    ) -> Result<Result<Signer, Rejection>> {
        let anchors = self.anchors();
        let Some(trusted) = &anchors.workflow else {
            return Ok(Err(
                "cannot count, since [trust] has no `workflow`".to_owned()
            ));
        };
        let roots = self.roots()?;
        let mut cache = self
            .0
            .bundles
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let verified = match cache
            .entry(bundle.content.clone())
            .or_insert_with(|| roots.verify(json))
        {
            Ok(verified) => verified,
            Err(why) => return Ok(Err(why.clone())),
        };
        if !verified.digests.contains(&digest(record.text.as_bytes())) {
            return Ok(Err("is over other bytes".to_owned()));
        }
        let workflow = verified
            .signer
            .check(trusted, &anchors.file, &record.commits);
        Ok(workflow.map(Signer::Workflow))
    }

    fn roots(&self) -> Result<&SigstoreRoots> {
        self.0
            .roots
            .get_or_init(|| SigstoreRoots::new(self.anchors().root.as_deref()))
            .as_ref()
            .map_err(Error::clone)
    }

    fn remember_error(&self, error: Error) {
        self.0.first_error.get_or_init(|| error);
    }
}

impl std::fmt::Debug for Trust {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.anchors().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::TrustedWorkflow;

    /// Returns why the only signature of a record does not count.
    fn rejection(trust: &Trust, path: &str) -> String {
        let record = SignedRecord {
            text: "{}\n".to_owned(),
            commits: Vec::new(),
            time: DateTime::UNIX_EPOCH,
            by: "ada",
        };
        let signature = Signature {
            path: path.to_owned(),
            content: b"{}".as_slice().into(),
        };
        let verification = trust.verify(&record, &[signature]);
        assert_eq!(verification.signers, []);
        verification.rejections.concat()
    }

    #[test]
    fn a_signature_of_a_kind_that_is_not_configured_does_not_count() {
        let trust = Trust::default();
        assert_eq!(
            rejection(&trust, "a.sig"),
            "a.sig cannot count, since [trust] has no `signers`"
        );
        assert_eq!(
            rejection(&trust, "a.json"),
            "a.json cannot count, since [trust] has no `workflow`"
        );
        assert!(trust.check_no_error().is_ok());
    }

    #[test]
    fn a_damaged_signature_is_rejected_without_an_error() {
        let trust = Trust::new(TrustAnchors {
            signers: Some(String::new()),
            ..TrustAnchors::default()
        });
        assert_eq!(
            rejection(&trust, "a.sig"),
            "a.sig is damaged: it is no SSH signature"
        );
        assert!(trust.check_no_error().is_ok());
    }

    #[test]
    fn damaged_roots_are_an_error_at_once_and_no_bundle_counts() {
        let trust = Trust::new(TrustAnchors {
            root: Some(String::new()),
            workflow: Some(TrustedWorkflow {
                repository: "acme/widget".to_owned(),
                repository_id: 7,
                refs: Vec::new(),
            }),
            ..TrustAnchors::default()
        });
        assert!(
            trust
                .check_no_error()
                .unwrap_err()
                .message()
                .contains("it is empty")
        );
        assert_eq!(rejection(&trust, "a.json"), "a.json could not be verified");
    }
}
