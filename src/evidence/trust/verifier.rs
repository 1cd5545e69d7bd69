//! Says who has signed a record.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use chrono::{DateTime, Utc};

use super::anchors::Anchors;
use super::signature::Signature;
use super::sigstore::{Attested, Roots};
use super::ssh::AllowedSigners;
use crate::evidence::receipt::digest;
use crate::fingerprint::Project;
use crate::support::error::{Error, Result};
use crate::support::markdown::one_line;

/// Trusts nobody by default. Clones share their work and their trouble.
#[derive(Clone, Default)]
pub struct Trust(Arc<Shared>);

#[derive(Default)]
struct Shared {
    anchors: Anchors,
    signers: Option<AllowedSigners>,
    roots: OnceLock<Result<Roots>>,
    bundles: Mutex<KnownBundles>,
    trouble: OnceLock<Error>,
}

/// By content. One bundle covers all the records of a run.
type KnownBundles = HashMap<Arc<[u8]>, Result<Attested, String>>;

/// What a signature must be about.
pub struct Signed<'a> {
    pub text: String,
    /// Where a workflow may have run.
    pub commits: Vec<&'a str>,
    /// When a key must have been valid.
    pub time: DateTime<Utc>,
    pub by: &'a str,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Signer {
    /// `OWNER/REPO/FILE@REF`.
    Workflow(String),
    /// A principal of the signers file.
    Listed(String),
}

#[derive(Debug, Clone, Default)]
pub struct Verified {
    /// The workflow first.
    pub signers: Vec<Signer>,
    /// Why each other signature does not count.
    pub doubts: Vec<String>,
}

impl Signer {
    pub fn name(&self) -> &str {
        let (Self::Workflow(name) | Self::Listed(name)) = self;
        name
    }

    pub fn is_workflow(&self) -> bool {
        matches!(self, Self::Workflow(_))
    }
}

impl Trust {
    pub fn new(anchors: Anchors) -> Self {
        let trust = Self(Arc::new(Shared {
            signers: anchors.signers.clone().map(AllowedSigners::new),
            anchors,
            ..Shared::default()
        }));
        if trust.0.anchors.root.is_some() {
            trust.note(trust.roots());
        }
        trust
    }

    /// A file that is missing is [`Self::trouble`], since it must cost no record.
    pub fn of(project: &Project) -> Self {
        Anchors::of(project).map(Self::new).unwrap_or_else(|error| {
            let nobody = Self::default();
            nobody.note::<()>(Err(error));
            nobody
        })
    }

    pub fn anchors(&self) -> &Anchors {
        &self.0.anchors
    }

    /// The first thing that kept a signature from being judged. Such a signature has not counted,
    /// so whoever reaches a conclusion asks here before it is given.
    pub fn trouble(&self) -> Result<()> {
        self.0.trouble.get().cloned().map_or(Ok(()), Err)
    }

    pub(super) fn verify(&self, signed: &Signed, signatures: &[Signature]) -> Verified {
        let mut verified = Verified::default();
        for signature in signatures {
            let answer = match signature.text() {
                Ok(text) if signature.is_ssh() => self.ssh(&text, signed),
                Ok(text) => self.bundle(signature, &text, signed),
                Err(why) => Ok(Err(why)),
            };
            match self
                .note(answer)
                .unwrap_or(Err("could not be verified".to_owned()))
            {
                Ok(signer) => verified.signers.push(signer),
                Err(why) => verified
                    .doubts
                    .push(one_line(&format!("{} {why}", signature.path))),
            }
        }
        verified.signers.sort_by_key(|signer| !signer.is_workflow());
        verified
    }

    fn ssh(&self, signature: &str, signed: &Signed) -> Result<Result<Signer, String>> {
        let Some(signers) = &self.0.signers else {
            return Ok(Err(
                "cannot count, since [trust] has no `signers`".to_owned()
            ));
        };
        let principal = signers.verify(signature, &signed.text, signed.time, signed.by)?;
        Ok(principal.map(Signer::Listed))
    }

    fn bundle(
        &self,
        bundle: &Signature,
        text: &str,
        signed: &Signed,
    ) -> Result<Result<Signer, String>> {
        let Anchors {
            workflow: Some(wanted),
            file,
            ..
        } = self.anchors()
        else {
            return Ok(Err(
                "cannot count, since [trust] has no `workflow`".to_owned()
            ));
        };
        let roots = self.roots()?;
        let mut known = self
            .0
            .bundles
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let attested = known
            .entry(bundle.content.clone())
            .or_insert_with(|| roots.verify(text));
        let sha256 = digest(signed.text.as_bytes());
        Ok((attested.as_ref().map_err(String::clone))
            .and_then(|attested| attested.signer(wanted, file, &sha256, &signed.commits))
            .map(Signer::Workflow))
    }

    fn roots(&self) -> Result<&Roots> {
        let roots = self
            .0
            .roots
            .get_or_init(|| Roots::new(self.anchors().root.as_deref()));
        roots.as_ref().map_err(Error::clone)
    }

    fn note<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.trouble.set(error)).ok()
    }
}

impl std::fmt::Debug for Trust {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.anchors().fmt(f)
    }
}
