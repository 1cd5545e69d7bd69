//! Verifies the Sigstore bundles of GitHub's attestations, and holds them to `[trust] workflow`.

use std::collections::HashSet;

use serde_json::Value;
use sigstore_verify::crypto::FulcioCiClaims;
use sigstore_verify::trust_root::{SigstoreInstance, TrustedRoot};
use sigstore_verify::types::{Bundle, Sha256Hash, SignatureContent};
use sigstore_verify::{VerificationPolicy, Verifier};

use super::provider;
use super::signature::{Subject, damaged};
use crate::config::{Glob, TrustedWorkflow};
use crate::support::cut;
use crate::support::error::{Cause, Error, Remedy, Result};

const ISSUER: &str = "https://token.actions.githubusercontent.com";
const SERVER: &str = "https://github.com/";

/// Sigstore's public instance signs for public repositories, and GitHub's own for private ones.
pub struct Roots(Vec<Root>);

struct Root {
    verifier: Verifier,
    has_log: bool,
    has_certificate_log: bool,
}

/// What a sound bundle says.
pub struct Attested {
    digests: HashSet<String>,
    claims: FulcioCiClaims,
}

impl Roots {
    /// `own` has one root, or one on each line. Without it, the built-in ones.
    pub fn new(own: Option<&str>) -> Result<Self> {
        provider::install();
        let Some(own) = own else {
            let built_in = [SigstoreInstance::PublicGood, SigstoreInstance::GitHub];
            let roots = built_in.map(|instance| Root::new(instance.embedded_trusted_root_json()));
            return roots.into_iter().collect::<Result<_>>().map(Self);
        };
        let documents = serde_json::Deserializer::from_str(own).into_iter::<Value>();
        let roots = documents.map(|json| Root::new(&json.or_usage(|| "not JSON")?.to_string()));
        let roots = roots.collect::<Result<Vec<_>>>().and_then(|roots| {
            if roots.is_empty() {
                Err(Error::usage("it is empty"))
            } else {
                Ok(Self(roots))
            }
        });
        (roots.map_err(|error| error.at("the file that `root` in [trust] names")))
            .remedy("write it again with `gh attestation trusted-root`")
    }

    pub fn verify(&self, bundle: &str) -> Result<Attested, String> {
        let bundle = Bundle::from_json(bundle).map_err(damaged)?;
        let SignatureContent::DsseEnvelope(envelope) = &bundle.content else {
            return Err("is no attestation".to_owned());
        };
        let subjects = Subject::all(envelope.payload.as_bytes())?;
        let digests: Vec<_> = subjects.iter().filter_map(Subject::sha256).collect();
        // The signature is over the whole statement, so one subject stands for all.
        let first = digests
            .first()
            .and_then(|hex| Sha256Hash::from_hex(hex).ok());
        let first = first.ok_or_else(|| damaged("it names no SHA-256"))?;
        // The root that is most likely the bundle's own gives the reason.
        let is_logged = !bundle.verification_material.tlog_entries.is_empty();
        let mut roots = Vec::from_iter(&self.0);
        roots.sort_by_key(|root| root.has_log != is_logged);
        let mut reason = None;
        for root in roots {
            match root.verifier.verify(first, &bundle, &root.policy()) {
                Ok(verified) => {
                    let certificate = verified.certificate().ok_or("has no certificate")?;
                    return Ok(Attested {
                        digests: digests.into_iter().collect(),
                        claims: certificate.ci_claims.clone(),
                    });
                }
                Err(cause) => drop(reason.get_or_insert(cause.to_string())),
            }
        }
        let reason = cut::head(&reason.unwrap_or_default(), 200);
        Err(format!(
            "does not verify against the trusted roots ({reason})"
        ))
    }
}

impl Root {
    fn new(json: &str) -> Result<Self> {
        let root = TrustedRoot::from_json(json).or_usage(|| "not a trusted root")?;
        Ok(Self {
            verifier: Verifier::new(&root).or_usage(|| "not a trusted root")?,
            has_log: !root.tlogs.is_empty(),
            has_certificate_log: !root.ctlogs.is_empty(),
        })
    }

    /// GitHub's instance keeps no logs, and gives a signed timestamp instead. What is asked
    /// depends on the root alone, so a bundle gains nothing by leaving out its log entry.
    fn policy(&self) -> VerificationPolicy {
        let mut policy = VerificationPolicy::any_identity().require_issuer(ISSUER);
        if !self.has_log {
            policy = policy.skip_tlog_unsafe();
        }
        if !self.has_certificate_log {
            policy = policy.skip_sct();
        }
        policy
    }
}

impl Attested {
    /// The workflow that signed the record with this digest, as `OWNER/REPO/FILE@REF`, or why this
    /// does not count. It must have run at one of the `commits`.
    pub fn signer(
        &self,
        wanted: &TrustedWorkflow,
        file: &str,
        sha256: &str,
        commits: &[&str],
    ) -> Result<String, String> {
        let claims = &self.claims;
        let [repository, id, signer, reference, commit] = [
            &claims.source_repository_uri,
            &claims.source_repository_identifier,
            &claims.build_signer_uri,
            &claims.source_repository_ref,
            &claims.source_repository_digest,
        ]
        .map(|claim| claim.as_deref().unwrap_or("none"));
        let is_allowed = |name: &str| {
            wanted
                .refs
                .iter()
                .any(|glob| Glob::new(glob).is_ok_and(|glob| glob.matches(name)))
        };
        // A caller on an allowed ref may call the workflow as another ref has it.
        let signers_ref = signer.strip_prefix(&format!("{repository}/{file}@"));
        let short = |address: &str| address.strip_prefix(SERVER).unwrap_or(address).to_owned();
        let other = |what: &str, found: &str| Err(format!("is from another {what}, {found}"));
        match signers_ref {
            _ if !self.digests.contains(sha256) => Err("is over other bytes".to_owned()),
            _ if !repository.eq_ignore_ascii_case(&format!("{SERVER}{}", wanted.repository)) => {
                other("repository", &short(repository))
            }
            _ if id != wanted.repository_id.to_string() => {
                other("repository", &format!("with the id {id}"))
            }
            None => other("workflow", &short(signer)),
            _ if !is_allowed(reference) => other("ref", reference),
            Some(reference) if !is_allowed(reference) => other("ref", reference),
            _ if !commits.contains(&commit) => other("commit", &format!("{commit:.12}")),
            _ => Ok(short(signer)),
        }
    }
}
