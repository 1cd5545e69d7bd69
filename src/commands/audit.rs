//! Checks a release that is sealed already: `seal --check`, `seal --zip`, and `verify` of that zip.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::context::{Context, JudgedProject};
use super::reporting;
use crate::evidence::record::{Record, Records, Seal};
use crate::evidence::trust::TrustAnchors;
use crate::report::{self, ReceiptFiles, Review, ZipGuide};
use crate::support::error::{Error, Result};
use crate::support::{console, files};
use crate::sys::git::{Repo, Snapshot};
use crate::targets::{draft_path, lock_recording};
use crate::verdict::{Audit, AuditOutcome, ReleaseZip, Verdict};

pub enum SealAudit {
    Holds(Box<ConfirmedRelease>),
    /// Each way in which the seal differs from what its commit and its records give.
    Differs(Vec<String>),
}

/// A seal's verdict, derived again, and what it rests on.
pub struct ConfirmedRelease {
    verdict: Verdict,
    judged: JudgedProject,
    release_zip: ReleaseZip,
}

impl SealAudit {
    pub fn into_differences(self) -> Vec<String> {
        match self {
            Self::Holds(_) => Vec::new(),
            Self::Differs(differences) => differences,
        }
    }
}

/// Derives the seal's verdict from the records of the checkout, and of the commits that
/// `records_from` names.
pub fn audit(
    seal: &Seal,
    records_from: &[String],
    repo: &Repo,
    checkout: &Snapshot,
    context: &Context,
) -> Result<SealAudit> {
    let others = records_from
        .iter()
        .map(|name| Snapshot::of_commit(repo, name))
        .collect::<Result<Vec<_>>>()?;
    let mut records = Vec::new();
    let mut seals = Vec::new();
    for snapshot in [checkout].into_iter().chain(&others) {
        match Records::stored_in(repo, snapshot) {
            Ok(stored) => records.extend(stored),
            // Damage to a record that the seal names is a change to the release's evidence.
            Err(error) if is_about_record_of(&error, seal) => {
                return Ok(SealAudit::Differs(vec![error.message().to_owned()]));
            }
            Err(error) => return Err(error),
        }
        seals.extend(Seal::stored_in(repo, snapshot)?);
    }
    audit_with(seal, &records, seals, context)
}

fn is_about_record_of(error: &Error, seal: &Seal) -> bool {
    seal.records().any(|link| error.is_at(&link.path))
}

/// `seals` are those at hand, among which the one that this release was compared with may be.
fn audit_with(
    seal: &Seal,
    records: &[Record],
    mut seals: Vec<Seal>,
    context: &Context,
) -> Result<SealAudit> {
    let judged = context.judged_project(Some(&seal.commit), seal.config_from.as_deref())?;
    let protected = judged.protected.as_ref();
    for project in protected.into_iter().chain([&judged.project]) {
        seals.extend(Seal::read(project)?);
    }
    let since = seals
        .into_iter()
        .find(|other| Some(&other.tag) == seal.since.as_ref());
    let audit = Audit {
        seal,
        release: &judged.project,
        protected,
        records,
        since: since.as_ref(),
    };
    let outcome = audit.run()?;
    let mut anchors = TrustAnchors::read(protected.unwrap_or(&judged.project))?;
    if let Some(signers) = &seal.signers {
        anchors.limit_to(signers);
    }
    Ok(match outcome {
        AuditOutcome::Differs(differences) => SealAudit::Differs(differences),
        AuditOutcome::Holds { verdict, records } => SealAudit::Holds(Box::new(ConfirmedRelease {
            verdict: Verdict {
                disclosures: seal.disclosures.clone(),
                next: None,
                ..*verdict
            },
            judged,
            release_zip: ReleaseZip {
                seal: seal.clone(),
                since,
                records,
                anchors,
            },
        })),
    })
}

impl ConfirmedRelease {
    pub fn into_verdict(self) -> (Verdict, JudgedProject) {
        (self.verdict, self.judged)
    }

    /// Writes the seal, its records, its page and the receipts that are still at hand.
    pub fn write_zip(self, path: &Path) -> Result<()> {
        let project = &self.judged.project;
        let ReleaseZip { seal, records, .. } = &self.release_zip;
        let mut receipts = reporting::receipts_behind(records.iter(), project).receipts;
        receipts.retain(|stored| match stored.verify() {
            Ok(()) => true,
            Err(error) => {
                console::warn(format!("a receipt was left out: {}", error.message()));
                false
            }
        });
        let mut captioned = reporting::caption(self.verdict, project, Some(&seal.tag));
        captioned.verdict.next = None;
        captioned.zip_guide = Some(ZipGuide::new(seal, records));
        let review = Review::new(receipts.iter().map(|stored| &stored.receipt), 0);
        let redactor = project.redactor();
        let page = report::html(&review, Some(&captioned), ReceiptFiles::Zip(&receipts))?;
        let page = redactor.composed(&page);
        let zip = report::bundle(&receipts, &page, &self.release_zip.files(&redactor)?)?;
        let _lock = lock_recording(&project.repo)?;
        files::write_by_way_of(&draft_path(&project.repo)?, path, &zip)?;
        console::note(format!(
            "Wrote {}, with the receipts of {} of its {} records",
            path.display(),
            receipts.len(),
            records.len()
        ));
        Ok(())
    }
}

/// What `verify` finds in a sealed release's zip. Its fields are those of the command's JSON.
#[derive(Serialize)]
pub struct ReleaseCheck {
    pub tag: String,
    pub commit: String,
    pub ready: bool,
    /// The signers that the seal names.
    pub signers: BTreeSet<String>,
    /// Whether this clone has the commit, so that the commit's own config and signers judged.
    pub derived: bool,
    pub config_from: Option<String>,
    pub differences: Vec<String>,
}

pub fn check_release_zip(
    zip: &ReleaseZip,
    repo: Option<&Repo>,
    context: &Context,
) -> Result<ReleaseCheck> {
    let seal = &zip.seal;
    let mut derived = false;
    let mut differences = zip.contradictions()?;
    if let Some(repo) = repo {
        let mut seals = match Snapshot::of_work_tree(repo) {
            Ok(checkout) => Seal::stored_in(repo, &checkout)?,
            // A repository without a commit has no seals.
            Err(_) => Vec::new(),
        };
        if seals
            .iter()
            .any(|local| local.tag == seal.tag && local != seal)
        {
            differences.push(format!("this checkout's {} is another seal", seal.path()));
        }
        if let Ok(tagged) = repo.resolve(&format!("refs/tags/{}", seal.tag))
            && tagged != seal.commit
        {
            differences.push(format!("this clone's tag points to {tagged:.12}"));
        }
        derived = repo.resolve(&seal.commit).is_ok();
        if derived && differences.is_empty() {
            seals.extend(zip.since.clone());
            differences = audit_with(seal, &zip.records, seals, context)?.into_differences();
        }
    }
    let signers = seal.lanes.iter().flat_map(|lane| &lane.signer);
    Ok(ReleaseCheck {
        tag: seal.tag.to_string(),
        commit: seal.commit.clone(),
        ready: seal.ready,
        signers: signers.map(ToString::to_string).collect(),
        derived,
        config_from: seal.config_from.clone(),
        differences,
    })
}
