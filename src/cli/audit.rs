//! `seal --check` and `seal --zip`, and what `verify` makes of that zip.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::{Context, Format, judging};
use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::Found;
use crate::evidence::record::{Record, Records, Seal};
use crate::evidence::trust::Anchors;
use crate::fingerprint::Project;
use crate::report::{self, Files, Review};
use crate::support::error::{Exit, Result};
use crate::support::markdown::one_line;
use crate::support::{console, files};
use crate::sys::git::{Repo, Snapshot};
use crate::verdict::{Audit, AuditOutcome, ReleaseZip, Verdict};

/// A seal's verdict, derived again, and what it rests on.
pub struct Derived {
    verdict: Verdict,
    release: Project,
    zipped: ReleaseZip,
}

/// Either that, or how the seal differs from it.
type Derivation = Result<Derived, Vec<String>>;

/// From the records of the checkout, and of the commits that `records_from` names.
pub fn derive(
    seal: &Seal,
    records_from: &[String],
    checkout: &Project,
    context: &Context,
) -> Result<Derivation> {
    let repo = &checkout.repo;
    let others = records_from
        .iter()
        .map(|name| Snapshot::of_commit(repo, name));
    let others = others.collect::<Result<Vec<_>>>()?;
    let mut records = Vec::new();
    let mut seals = Vec::new();
    for snapshot in [&checkout.snapshot].into_iter().chain(&others) {
        match Records::stored_in(repo, snapshot) {
            // One of its own records that has been damaged has been changed.
            Err(error)
                if seal
                    .records()
                    .any(|link| error.message().starts_with(&link.path)) =>
            {
                return Ok(Err(vec![error.message().to_owned()]));
            }
            found => records.extend(found?),
        }
        seals.extend(Seal::stored_in(repo, snapshot)?);
    }
    derive_from(seal, &records, seals, context)
}

fn derive_from(
    seal: &Seal,
    records: &[Record],
    mut seals: Vec<Seal>,
    context: &Context,
) -> Result<Derivation> {
    let (release, protected) =
        context.project_under(Some(&seal.commit), seal.config_from.as_deref())?;
    for project in protected.iter().chain([&release]) {
        seals.extend(Seal::read(project)?);
    }
    let since = seals
        .into_iter()
        .find(|other| Some(&other.tag) == seal.since.as_ref());
    let audit = Audit {
        seal,
        release: &release,
        protected: protected.as_ref(),
        records,
        since: since.as_ref(),
    };
    let outcome = audit.run()?;
    let anchors = Anchors::of(protected.as_ref().unwrap_or(&release))?;
    Ok(match outcome {
        AuditOutcome::Holds { verdict, records } => Ok(Derived {
            verdict: *verdict,
            release,
            zipped: ReleaseZip {
                seal: seal.clone(),
                since,
                records,
                anchors,
            },
        }),
        AuditOutcome::Differs(differences) => Err(differences),
    })
}

pub fn print(seal: &Seal, differences: &[String], format: Format) -> Result<Exit> {
    let tag = &seal.tag;
    let holds = differences.is_empty();
    match format {
        Format::Json => console::json(
            &json!({ "tag": tag, "commit": seal.commit, "holds": holds, "differences": differences }),
        )?,
        Format::Text if holds => console::out(format!(
            "The seal of {tag} holds: its commit and its records give the same verdict."
        ))?,
        Format::Text => console::out(format!(
            "The seal of {tag} does not hold:\n  {}",
            differences.join("\n  ")
        ))?,
    }
    Ok(if holds { Exit::Done } else { Exit::Failed })
}

impl Derived {
    pub fn write_zip(&self, path: &Path) -> Result<()> {
        let records = &self.zipped.records;
        let redactor = self.release.redactor();
        let folder = self.release.repo.root().join(RECEIPTS_FOLDER);
        let wanted: BTreeSet<_> = records
            .iter()
            .map(|record| &record.receipt.sha256)
            .collect();
        let mut receipts = Found::search(folder.exists().then_some(folder)).receipts;
        receipts.retain(|stored| {
            wanted.contains(&stored.digest)
                && stored
                    .verify()
                    .inspect_err(|error| {
                        console::warn(format!("a receipt was left out: {}", error.message()))
                    })
                    .is_ok()
        });
        let seal = &self.zipped.seal;
        let verdict = Verdict {
            disclosures: seal.disclosures.clone(),
            next: None,
            ..self.verdict.clone()
        };
        let verdict = judging::caption(verdict, &self.release, Some(&seal.tag));
        let review = Review::new(receipts.iter().map(|stored| &stored.receipt), 0);
        let page = redactor.composed(&report::html(
            &review,
            Some(&verdict),
            Files::Zip(&receipts),
        )?);
        files::write(
            path,
            &report::bundle(&receipts, &page, &self.zipped.files(&redactor)?)?,
        )?;
        console::note(format!(
            "Wrote {}, with the receipts of {} of its {} records",
            path.display(),
            receipts.len(),
            records.len()
        ));
        Ok(())
    }
}

/// What `verify` says of a sealed release's zip.
#[derive(Serialize)]
pub struct Verified {
    tag: String,
    commit: String,
    ready: bool,
    /// Those that the seal names.
    signers: BTreeSet<String>,
    /// Whether this clone has the commit, and so its config and signers judged.
    derived: bool,
    config_from: Option<String>,
    pub differences: Vec<String>,
}

impl Verified {
    pub fn of(zipped: &ReleaseZip, repo: Option<&Repo>, context: &Context) -> Result<Self> {
        let seal = &zipped.seal;
        let mut derived = false;
        let mut differences = zipped.contradictions()?;
        if let Some(repo) = repo {
            let checkout = Snapshot::of_work_tree(repo).ok();
            let seals = checkout.map(|checkout| Seal::stored_in(repo, &checkout));
            let mut seals = seals.transpose()?.unwrap_or_default();
            if seals.iter().any(|own| own.tag == seal.tag && own != seal) {
                differences.push(format!("this checkout's {} is another seal", seal.path()));
            }
            let tagged = repo.resolve(&format!("refs/tags/{}", seal.tag)).ok();
            if let Some(other) = tagged.filter(|commit| *commit != seal.commit) {
                differences.push(format!("this clone's tag points to {other:.12}"));
            }
            derived = repo.resolve(&seal.commit).is_ok();
            if derived && differences.is_empty() {
                seals.extend(zipped.since.clone());
                differences = derive_from(seal, &zipped.records, seals, context)?
                    .err()
                    .unwrap_or_default();
            }
        }
        Ok(Self {
            tag: seal.tag.to_string(),
            commit: seal.commit.clone(),
            ready: seal.ready,
            signers: seal
                .lanes
                .iter()
                .flat_map(|lane| &lane.signer)
                .map(ToString::to_string)
                .collect(),
            derived,
            config_from: seal.config_from.clone(),
            differences,
        })
    }
}

impl std::fmt::Display for Verified {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verdict = if self.ready { "ready" } else { "not ready" };
        let seal = format!(
            "The seal of {} at {:.7}, as {verdict},",
            one_line(&self.tag),
            self.commit
        );
        if !self.differences.is_empty() {
            let differences: Vec<_> = self.differences.iter().map(|it| one_line(it)).collect();
            return write!(f, "{seal} does not hold:\n  {}", differences.join("\n  "));
        }
        match (self.derived, &self.config_from) {
            (true, None) => write!(f, "{seal} holds by that commit's config and signers.")?,
            (true, Some(other)) => {
                write!(f, "{seal} holds by the config and signers of {other:.7}.")?
            }
            (false, _) => write!(
                f,
                "{seal} agrees with its records and with the zip's own signers.\n\
                 That does not rule out a forgery: verify it in a clone that has the commit."
            )?,
        }
        match self
            .signers
            .iter()
            .map(|name| one_line(name))
            .collect::<Vec<_>>()
            .join(", ")
        {
            names if names.is_empty() => write!(f, "\nNo deciding record is signed."),
            names => write!(f, "\nSigned by: {names}"),
        }
    }
}
