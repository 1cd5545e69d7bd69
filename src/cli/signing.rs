//! The options with which `record` gives new records their signatures.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::Format;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Admitted, Record, Records, SignaturePolicy};
use crate::evidence::trust::{SIGNATURE_LIMIT, Signature, SigningKey};
use crate::fingerprint::Project;
use crate::support::error::{Cause, Error, Exit, Result};
use crate::support::{console, files};

#[derive(Debug, Default, clap::Args)]
pub struct Signing {
    /// Sign the records that this adds, with git's SSH signing key
    #[arg(long, conflicts_with = "check")]
    pub sign: bool,
    /// Sign them with this SSH key instead
    #[arg(long, value_name = "FILE", conflicts_with = "check")]
    pub sign_key: Option<PathBuf>,
    /// Only write the records into this folder, for a workflow to attest
    #[arg(long, value_name = "DIR", conflicts_with_all = ["sign", "sign_key", "bundle", "pr", "check", "dry_run"])]
    pub to_attest: Option<PathBuf>,
    /// Store this Sigstore bundle with the records that it attests
    #[arg(long, value_name = "FILE", conflicts_with = "check")]
    pub bundle: Option<PathBuf>,
    /// In a job: the text of its private key, which is empty if it has none.
    #[arg(skip)]
    pub job_key: Option<SecretString>,
}

impl Signing {
    /// A person's mistake ends the command, so that they can try again. What goes wrong in a job
    /// is returned instead: its results must be recorded all the same.
    pub fn apply(&self, admitted: &mut [Admitted], project: &Project) -> Result<Vec<Error>> {
        let own = match &self.sign_key {
            Some(path) => Some(SigningKey::in_file(path)?),
            None => self
                .sign
                .then(|| SigningKey::of_git(&project.repo))
                .transpose()?,
        };
        if let Some(key) = own {
            sign(admitted.iter_mut(), &key, project)?;
        }
        let signed = self.job_key.as_ref().map(|key| {
            sign_in_job(admitted, key.expose_secret(), project)
                .map_err(|error| error.at("the records are not signed"))
        });
        let attested = self
            .bundle
            .as_ref()
            .map(|path| attach(admitted, path).map_err(|error| error.at(path.display())));
        Ok(signed
            .into_iter()
            .chain(attested)
            .filter_map(Result::err)
            .collect())
    }
}

fn sign_in_job(admitted: &mut [Admitted], key: &str, project: &Project) -> Result<()> {
    if key.is_empty() {
        return project
            .runbook
            .config
            .workflow
            .sign_key_secret
            .as_ref()
            .map_or(Ok(()), |name| {
                Err(Error::usage(format!(
                    "the secret {name} has not reached the input sign-key"
                ))
                .remedy("store it, then run this job again"))
            });
    }
    // Anyone who can start the workflow can waive in it, so a waiver takes a person's key.
    let results = admitted
        .iter_mut()
        .filter(|new| new.record.outcome != Outcome::Waived);
    sign(results, &SigningKey::private(key), project)
}

fn sign<'a>(
    admitted: impl Iterator<Item = &'a mut Admitted>,
    key: &SigningKey,
    project: &Project,
) -> Result<()> {
    // If they cannot be read, the update says so.
    let recorded = Records::read(project).unwrap_or_default();
    let mut new = Vec::new();
    let mut unsigned = 0;
    for Admitted { record, .. } in admitted {
        let mut own = recorded.of_lane(&record.lane).iter();
        match own.find(|old| old.receipt.id == record.receipt.id) {
            Some(old) => {
                unsigned += usize::from(
                    old.vouchers.signatures().is_empty()
                        && SignaturePolicy::in_project(project, old).asks_for_signature(),
                )
            }
            None => new.push(record),
        }
    }
    if unsigned > 0 && new.is_empty() {
        console::note(
            "Only new records are signed. To sign one that is there, delete it and record its receipt again.",
        );
    }
    let signatures = key.sign(&new.iter().map(|record| &*record.file).collect::<Vec<_>>())?;
    for (record, signature) in new.into_iter().zip(signatures) {
        record
            .vouchers
            .add([Signature::ssh(&record.path(), &signature)]);
    }
    Ok(())
}

fn attach(admitted: &mut [Admitted], path: &Path) -> Result<()> {
    let mut content = Vec::new();
    File::open(path)
        .and_then(|file| {
            file.take(SIGNATURE_LIMIT as u64 + 1)
                .read_to_end(&mut content)
        })
        .or_usage(|| "cannot read it")?;
    let remedy =
        "attest the files that `pretag record --to-attest DIR` writes from the same receipts";
    let bundles = Signature::bundles(&content).map_err(|error| error.remedy(remedy))?;
    let bundles = bundles.into_iter().collect();
    admitted
        .iter_mut()
        .for_each(|new| new.record.attach(&bundles));
    let is_attested = |new: &&Admitted| {
        new.record
            .vouchers
            .signatures()
            .iter()
            .any(|it| !it.is_ssh())
    };
    match admitted.iter().find(is_attested) {
        None if !admitted.is_empty() => {
            Err(Error::usage("it attests none of these records").remedy(remedy))
        }
        _ => Ok(()),
    }
}

/// Writes each record as it will be stored. `record` reports the refusals again, and acts on them.
pub fn export(
    admitted: &[Admitted],
    refused: &[Error],
    folder: &Path,
    format: Format,
) -> Result<Exit> {
    refused.iter().for_each(console::warn);
    let mut written = Vec::new();
    for Admitted { record, .. } in admitted {
        let path = folder.join(Path::new(&record.path()).file_name().unwrap_or_default());
        files::write(&path, &record.file)?;
        written.push(path.display().to_string());
    }
    match format {
        Format::Json => console::json(&json!({ "files": written }))?,
        Format::Text => console::out(format!(
            "Records to attest, in {}: {}",
            folder.display(),
            written.len()
        ))?,
    }
    Ok(if written.is_empty() {
        Exit::Incomplete
    } else {
        Exit::Done
    })
}

/// Says at once which of the new records will not count, while their receipts are still at hand.
pub fn warn_of_untrusted(added: &[Record], project: &Project) {
    let asked = added
        .iter()
        .filter(|record| SignaturePolicy::in_project(project, record) != SignaturePolicy::NONE);
    let records = Records::new(project, asked.cloned());
    let mut records = Vec::from_iter(records.all());
    records.sort_by_key(|record| record.path());
    for record in records {
        if let Some(objection) = SignaturePolicy::in_project(project, record).objection(record) {
            console::warn(format!("{} does not count: {objection}", record.path()));
        }
    }
}
