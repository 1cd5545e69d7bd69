//! Verifies the Sigstore bundles of GitHub's attestations against trusted roots.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use serde_json::Value;
use sigstore_verify::trust_root::{SigstoreInstance, TrustedRoot};
use sigstore_verify::types::{Bundle, Sha256Hash, SignatureContent};
use sigstore_verify::{VerificationPolicy, Verifier};

use super::ring_provider;
use super::signature::{Rejection, StatementSubject, damaged, parse_subjects};
use super::workflow_identity::WorkflowIdentity;
use crate::support::cut;
use crate::support::error::{Error, ErrorContext, Remedy, Result};

const ISSUER: &str = "https://token.actions.githubusercontent.com";
/// How to get the keys with which GitHub signs today.
pub const RENEW_ROOT: &str =
    "write `gh attestation trusted-root` to a file, and name it as `root` in [trust]";

/// The Sigstore instances whose certificates are trusted.
pub struct SigstoreRoots(Vec<SigstoreRoot>);

struct SigstoreRoot {
    verifier: Verifier,
    has_transparency_log: bool,
    has_certificate_log: bool,
    newest_authority: Option<DateTime<Utc>>,
}

/// What a bundle with a sound signature says.
pub struct VerifiedBundle {
    /// The SHA-256 digests of the files that were signed.
    pub digests: HashSet<String>,
    pub signer: WorkflowIdentity,
}

impl SigstoreRoots {
    /// `custom` holds one root, or one on each line. Without it, the built-in roots are used.
    pub fn new(custom: Option<&str>) -> Result<Self> {
        ring_provider::install();
        match custom {
            Some(text) => Self::parse(text)
                .map_err(|error| error.at("the file that `root` in [trust] names"))
                .remedy("write it again with `gh attestation trusted-root`"),
            None => Self::built_in(),
        }
    }

    /// Sigstore's public instance signs for public repositories, and GitHub's own for private ones.
    fn built_in() -> Result<Self> {
        Ok(Self(vec![
            SigstoreRoot::parse(SigstoreInstance::PublicGood.embedded_trusted_root_json())?,
            SigstoreRoot::parse(SigstoreInstance::GitHub.embedded_trusted_root_json())?,
        ]))
    }

    fn parse(text: &str) -> Result<Self> {
        let mut roots = Vec::new();
        for document in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
            let json = document.or_usage(|| "not JSON")?.to_string();
            roots.push(SigstoreRoot::parse(&json)?);
        }
        if roots.is_empty() {
            return Err(Error::usage("it is empty"));
        }
        Ok(Self(roots))
    }

    /// Verifies a bundle's signature, whoever made it.
    pub fn verify(&self, json: &str) -> Result<VerifiedBundle, Rejection> {
        let bundle = Bundle::from_json(json).map_err(damaged)?;
        let SignatureContent::DsseEnvelope(envelope) = &bundle.content else {
            return Err("is no attestation".to_owned());
        };
        let subjects = parse_subjects(envelope.payload.as_bytes())?;
        let digests: Vec<_> = subjects
            .iter()
            .filter_map(StatementSubject::sha256)
            .collect();
        // The signature is over the whole statement, so verifying one subject verifies all.
        let first_digest = digests
            .first()
            .and_then(|hex| Sha256Hash::from_hex(hex).ok())
            .ok_or_else(|| damaged("it names no SHA-256"))?;

        // The root that is most likely the bundle's own goes first, because its error is reported.
        let is_logged = !bundle.verification_material.tlog_entries.is_empty();
        let mut roots: Vec<_> = self.0.iter().collect();
        roots.sort_by_key(|root| root.has_transparency_log != is_logged);
        let mut first_error = None;
        for root in roots {
            match root.verifier.verify(first_digest, &bundle, &root.policy()) {
                Ok(verified) => {
                    let certificate = verified.certificate().ok_or("has no certificate")?;
                    let issuer = verified.issuer().unwrap_or("none");
                    if !is_githubs_issuer(issuer) {
                        return Err(format!("is from another issuer, {issuer}"));
                    }
                    return Ok(VerifiedBundle {
                        digests: digests.into_iter().collect(),
                        signer: WorkflowIdentity::from_claims(&certificate.ci_claims),
                    });
                }
                Err(error) => {
                    first_error.get_or_insert(error.to_string());
                }
            }
        }
        let reason = cut::head(&first_error.unwrap_or_default(), 200);
        Err(format!(
            "does not verify against the trusted roots ({reason}); if GitHub has changed its keys, \
             {RENEW_ROOT}"
        ))
    }

    /// When the newest authority for private repositories began to sign, if the roots have one.
    pub fn newest_private_authority(&self) -> Option<DateTime<Utc>> {
        let private = self.0.iter().filter(|root| !root.has_transparency_log);
        private.filter_map(|root| root.newest_authority).max()
    }
}

/// An enterprise may have its name appended. Only GitHub issues there too, and the repository's
/// id is checked in either case.
fn is_githubs_issuer(issuer: &str) -> bool {
    match issuer.strip_prefix(ISSUER) {
        Some("") => true,
        Some(path) => path
            .strip_prefix('/')
            .is_some_and(|enterprise| !enterprise.is_empty() && !enterprise.contains('/')),
        None => false,
    }
}

impl SigstoreRoot {
    fn parse(json: &str) -> Result<Self> {
        let root = TrustedRoot::from_json(json).or_usage(|| "not a trusted root")?;
        let newest_start = root
            .certificate_authorities
            .iter()
            .filter_map(|authority| Some(authority.valid_for.as_ref()?.start.as_second()))
            .max();
        Ok(Self {
            newest_authority: newest_start.and_then(DateTime::from_timestamp_secs),
            verifier: Verifier::new(&root).or_usage(|| "not a trusted root")?,
            has_transparency_log: !root.tlogs.is_empty(),
            has_certificate_log: !root.ctlogs.is_empty(),
        })
    }

    /// GitHub's instance keeps no logs, and gives a signed timestamp instead. The policy depends on
    /// the root alone, so a bundle gains nothing by leaving out its log entry.
    fn policy(&self) -> VerificationPolicy {
        let mut policy = VerificationPolicy::any_identity();
        if !self.has_transparency_log {
            policy = policy.skip_tlog_unsafe();
        }
        if !self.has_certificate_log {
            policy = policy.skip_sct();
        }
        policy
    }
}
