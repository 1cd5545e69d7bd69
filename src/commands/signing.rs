//! How `record` gives new records their signatures.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};

use crate::config::RECORDS_FOLDER;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Admitted, Record, Records, SignaturePolicy};
use crate::evidence::trust::{MAX_SIGNATURE_BYTES, Signature, SigningKey};
use crate::fingerprint::Project;
use crate::support::console;
use crate::support::error::{Error, ErrorContext, Remedy, Result};

/// Where the SSH key that signs comes from.
#[derive(Debug)]
pub enum RequestedKey {
    /// The signing key in git's config.
    Git,
    File(PathBuf),
    /// The text of a workflow job's private key. It is empty if the job was given none.
    Job(SecretString),
}

#[derive(Debug, Default)]
pub struct SigningOptions {
    pub key: Option<RequestedKey>,
    /// A Sigstore bundle to store with the records that it attests.
    pub bundle: Option<PathBuf>,
}

impl RequestedKey {
    /// The key that `--sign` or `--sign-key` asks for. A file wins.
    pub fn from_flags(use_gits_key: bool, file: Option<PathBuf>) -> Option<Self> {
        match file {
            Some(path) => Some(Self::File(path)),
            None if use_gits_key => Some(Self::Git),
            None => None,
        }
    }

    pub(super) fn open(&self, project: &Project) -> Result<SigningKey> {
        match self {
            Self::Git => SigningKey::from_git_config(&project.repo),
            Self::File(path) => SigningKey::from_file(path),
            Self::Job(key) => Ok(SigningKey::from_private_text(key.expose_secret())),
        }
    }
}

impl SigningOptions {
    /// A person's mistake ends the command, so that they can try again. What goes wrong in a job
    /// is returned in the list instead, because its results must be recorded all the same.
    pub(super) fn apply(&self, admitted: &mut [Admitted], project: &Project) -> Result<Vec<Error>> {
        let mut problems = Vec::new();
        match &self.key {
            None => {}
            Some(RequestedKey::Job(key)) => {
                if let Err(error) = sign_in_job(admitted, key.expose_secret(), project) {
                    problems.push(error.at("the records are not signed"));
                }
            }
            Some(key) => sign(admitted.iter_mut(), &key.open(project)?, project)?,
        }
        if let Some(path) = &self.bundle
            && let Err(error) = attach_bundle(admitted, path)
        {
            problems.push(error.at(path.display()));
        }
        Ok(problems)
    }
}

fn sign_in_job(admitted: &mut [Admitted], key: &str, project: &Project) -> Result<()> {
    if key.is_empty() {
        let Some(name) = &project.runbook.config.workflow.sign_key_secret else {
            return Ok(());
        };
        let message = format!("the secret {name} has not reached the input sign-key");
        return Err(Error::usage(message).remedy("store it, then run this job again"));
    }
    // Anyone who can start the workflow can waive in it, so a waiver takes a person's key.
    let results = admitted
        .iter_mut()
        .filter(|new| new.record.outcome != Outcome::Waived);
    sign(results, &SigningKey::from_private_text(key), project)
}

/// Signs those of the records that are not committed yet, so that running an interrupted command
/// again finishes it. A committed record may be somebody else's, whose receipt merely lies around.
fn sign<'a>(
    admitted: impl Iterator<Item = &'a mut Admitted>,
    key: &SigningKey,
    project: &Project,
) -> Result<()> {
    // If the stored records cannot be read, the update reports that.
    let stored = Records::read(project).unwrap_or_default();
    let committed = project.repo.files_below("HEAD", RECORDS_FOLDER)?;
    let committed: HashSet<_> = committed.into_iter().map(|file| file.path).collect();
    let mut new_records = Vec::new();
    let mut passed_over_unsigned = false;
    for Admitted { record, .. } in admitted {
        let stored_copy = stored
            .of_lane(&record.lane)
            .iter()
            .find(|old| old.receipt.id == record.receipt.id);
        match stored_copy {
            Some(old) if has_ssh_signature(old) => {}
            Some(old) if committed.contains(&old.path()) || old.sha256() != record.sha256() => {
                passed_over_unsigned |= lacks_signature(old, project);
            }
            _ => new_records.push(record),
        }
    }
    if passed_over_unsigned && new_records.is_empty() {
        console::note(
            "Only new records are signed. To sign one that is committed, delete it and record its receipt again.",
        );
    }
    let contents: Vec<_> = new_records.iter().map(|record| &*record.file).collect();
    let signatures = key.sign(&contents)?;
    for (record, signature) in new_records.into_iter().zip(signatures) {
        let signature = Signature::ssh(&record.path(), &signature);
        record.signatures.add([signature]);
    }
    Ok(())
}

fn has_ssh_signature(record: &Record) -> bool {
    record.signatures.signatures().iter().any(Signature::is_ssh)
}

fn lacks_signature(record: &Record, project: &Project) -> bool {
    record.signatures.signatures().is_empty()
        && SignaturePolicy::for_record(project, record).asks_for_signature()
}

fn attach_bundle(admitted: &mut [Admitted], path: &Path) -> Result<()> {
    const REMEDY: &str =
        "attest the files that `pretag record --to-attest DIR` writes from the same receipts";

    let mut content = Vec::new();
    // One byte past the limit is enough for the reader to refuse the file.
    let most_bytes = MAX_SIGNATURE_BYTES as u64 + 1;
    File::open(path)
        .and_then(|file| file.take(most_bytes).read_to_end(&mut content))
        .or_usage(|| "cannot read it")?;
    let bundles = Signature::bundles(&content).remedy(REMEDY)?;
    let bundles = bundles.into_iter().collect();
    for new in admitted.iter_mut() {
        new.record.attach(&bundles);
    }
    if admitted.is_empty() || admitted.iter().any(|new| has_bundle(&new.record)) {
        Ok(())
    } else {
        Err(Error::usage("it attests none of these records").remedy(REMEDY))
    }
}

fn has_bundle(record: &Record) -> bool {
    let signatures = record.signatures.signatures();
    signatures.iter().any(|signature| !signature.is_ssh())
}

/// Says at once which of the new records will not count, while their receipts are still at hand.
pub(super) fn warn_of_untrusted(added: &[Record], project: &Project) {
    let under_policy = added
        .iter()
        .filter(|record| SignaturePolicy::for_record(project, record) != SignaturePolicy::NONE);
    let records = Records::new(project, under_policy.cloned());
    let mut records: Vec<_> = records.all().collect();
    records.sort_by_key(|record| record.path());
    for record in records {
        if let Some(objection) = SignaturePolicy::for_record(project, record).objection(record) {
            console::warn(format!("{} does not count: {objection}", record.path()));
        }
    }
}
