//! `pretag seal`: stores the verdict of a release, or reads a seal that is stored already.
//!
//! Success means that the commit may be tagged now. So until the tag exists, every call judges the
//! commit again. Every call also writes whatever is missing, which finishes an interrupted one.

use std::path::Path;

use chrono::Utc;

use super::audit::{SealAudit, audit};
use super::context::{Context, JudgedProject};
use super::record::recordable_attempts;
use super::seal_advice::warn_of_other_version;
pub use super::seal_request::SealRequest;
pub use super::seal_store::SealResult;
use super::seal_store::SealStore;
use crate::evidence::record::Seal;
use crate::fingerprint::Project;
use crate::github::api::GitHub;
use crate::github::bot_pr::BotPrContents;
use crate::support::console;
use crate::support::error::{Error, Exit, Result};
use crate::sys::git::Repo;
use crate::targets::lock_recording;
use crate::verdict::{Evidence, PreparedSeal, SealOptions, Verdict, baseline, waiver_advice};

pub async fn seal(request: &SealRequest, context: &Context) -> Result<SealResult> {
    let _lock = if request.dry_run || request.through_pr {
        None
    } else {
        Some(lock_recording(&Repo::discover()?)?)
    };
    let checkout = context.project()?;
    let in_checkout = request.find_seal(&checkout)?;
    let commit = request.commit_to_seal(&checkout.repo)?;
    let (store, on_github) = SealStore::open(request, &checkout, context).await?;
    let seals_on_github = on_github.iter().flat_map(|contents| &contents.seals);
    let existing = seals_on_github
        .chain(&in_checkout)
        .find(|seal| *seal.tag == request.tag)
        .cloned();
    if let Some(seal) = &existing {
        seal.check_same_commit(&commit)?;
        if store.is_tagged && request.is_granted_by(seal, &checkout.repo) {
            return store.complete(seal.clone()).await;
        }
    }

    let release = context.judged_project(Some(&commit), request.options.config_from.as_deref())?;
    let evidence = gather_evidence(request, &release, &checkout, on_github).await?;
    let may_ship_unready = request.unready.is_some() && evidence.unreadable.is_empty();
    let mut baselines = evidence.seals.iter().flat_map(|seal| &seal.since);
    let is_a_baseline = baselines.any(|tag| **tag == request.tag);
    // This frees the evidence, because storing the seal reads the records again.
    let sealing = judge_release(request, &release.project, evidence)?;
    if !sealing.verdict.ready && !may_ship_unready {
        let has_seal = existing.is_some();
        return Ok(refuse(request, sealing.verdict, &release.project, has_seal));
    }
    if let Some(error) = sealing.unrecorded_fail {
        return Err(error);
    }
    let PreparedSeal { seal, records, .. } = sealing;
    if seal.ready && request.unready.is_some() {
        console::warn("the commit is ready, so the note of --unready is not stored");
    }
    warn_of_other_version(&seal);
    store.settle(existing, seal, &records, is_a_baseline).await
}

/// Like [`seal`], for a command that goes on to copy something out. That also works from a later
/// commit, and without repeating the options with which the release was sealed.
pub async fn seal_for_export(request: &mut SealRequest, context: &Context) -> Result<SealResult> {
    let checkout = context.project()?;
    let Some(existing) = request.find_seal_of_named_commit(&checkout)? else {
        return seal(request, context).await;
    };
    if checkout.repo.resolve(&existing.commit).is_err() {
        return Ok(SealResult::Sealed {
            seal: Box::new(existing),
            change: Box::default(),
            next: Vec::new(),
        });
    }
    if !request.options.chooses_scope() && request.unready.is_none() {
        request.options.take_scope_of(&existing);
        request.unready = existing.unready.map(|note| note.to_string());
    }
    request.rev = Some(existing.commit);
    seal(request, context).await
}

/// Refuses to hand out a release's files if a `git tag` that follows would tag other content.
pub fn require_sealed_content_at_head(request: &SealRequest, context: &Context) -> Result<()> {
    let checkout = context.project()?;
    if request.rev.is_none()
        && !checkout.repo.has_tag(&request.tag)
        && let Some(seal) = request.find_seal(&checkout)?
        && checkout.repo.resolve(&seal.commit).is_ok()
        && !head_has_content_of(&seal, context)?
    {
        seal.check_same_commit(&checkout.repo.resolve("HEAD")?)?;
    }
    Ok(())
}

/// Whether each of the sealed lanes has the same fingerprint at `HEAD`.
fn head_has_content_of(seal: &Seal, context: &Context) -> Result<bool> {
    let head = context.judged_project(Some("HEAD"), seal.config_from.as_deref())?;
    let lanes = &head.project.runbook.lanes;
    let mut fingerprints = head.project.fingerprints()?;
    for sealed in &seal.lanes {
        let Some(lane) = lanes.iter().find(|lane| lane.has_id(&sealed.lane)) else {
            return Ok(false);
        };
        let fingerprint = fingerprints.fingerprint(lane)?;
        if ![fingerprint.current(), fingerprint.v1].contains(&sealed.fingerprint) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Each command line that the refusal suggests ends by sealing again.
fn refuse(
    request: &SealRequest,
    mut verdict: Verdict,
    release: &Project,
    has_seal: bool,
) -> SealResult {
    let again = request.command_line();
    verdict.next = verdict.next.map(|next| format!("{next}; {again}"));
    SealResult::NotReady {
        waiver: waiver_advice(release, &verdict.lanes).map(|waiver| format!("{waiver}; {again}")),
        verdict: Box::new(verdict),
        has_seal,
    }
}

/// A release's records usually follow its commit, so those of the checkout count too.
async fn gather_evidence(
    request: &SealRequest,
    release: &JudgedProject,
    checkout: &Project,
    on_github: Option<BotPrContents>,
) -> Result<Evidence> {
    let options = &request.options;
    let mut evidence = Evidence::gather_with_checkout(&release.project)?;
    evidence.use_as_recorded(&recordable_attempts(checkout)?);
    if let Some(BotPrContents { records, seals }) = on_github {
        evidence.add_records(records, "the base branch and its bot pull request");
        evidence.add_seals(seals);
    }
    let github = if options.remote {
        Some(GitHub::connect(
            checkout.repo.root(),
            &checkout.runbook.secrets,
        )?)
    } else {
        None
    };
    options
        .extend_evidence(&mut evidence, release, github.as_ref())
        .await?;
    Ok(evidence)
}

fn judge_release(
    request: &SealRequest,
    release: &Project,
    evidence: Evidence,
) -> Result<PreparedSeal> {
    let scope = request.options.scope();
    let options = SealOptions {
        tag: &request.tag,
        time: Utc::now(),
        unready: request.unready.as_deref().map(str::trim),
        since: baseline(release, &evidence.seals, &scope, Some(&request.tag))?,
    };
    let mut sealing = PreparedSeal::new(&options, release, &evidence, &scope)?;
    // Today's tool versions decide whether to seal, but they are no part of the seal, whose
    // verdict must be derivable later.
    if request.options.latest {
        sealing.verdict = request.options.verdict(release, &evidence)?;
    }
    Ok(sealing)
}

/// The release's seal in the checkout, which must have one.
pub fn read_seal(request: &SealRequest, context: &Context) -> Result<Seal> {
    let seal = request.find_seal_of_named_commit(&context.project()?)?;
    seal.ok_or_else(|| request.not_sealed())
}

/// Derives the verdict of the release's seal again.
pub fn audit_seal(request: &SealRequest, context: &Context) -> Result<(Seal, SealAudit)> {
    let checkout = context.project()?;
    let Some(seal) = request.find_seal_of_named_commit(&checkout)? else {
        return Err(request.not_sealed());
    };
    let records_from = &request.options.records_from;
    let audit = audit(
        &seal,
        records_from,
        &checkout.repo,
        &checkout.snapshot,
        context,
    )?;
    Ok((seal, audit))
}

/// Writes the release's evidence as a zip. If the seal does not hold, it writes nothing and exits
/// as `seal --check` does.
pub fn write_evidence_zip(request: &SealRequest, path: &Path, context: &Context) -> Result<Exit> {
    match audit_seal(request, context)?.1 {
        SealAudit::Holds(release) => {
            release.write_zip(path)?;
            Ok(Exit::Done)
        }
        SealAudit::Differs(differences) => {
            let error = Error::usage(format!(
                "the seal does not hold: {}",
                differences.join("; ")
            ))
            .at(path.display())
            .remedy("restore those files from git's history; the zip was not written");
            console::error(&error);
            Ok(Exit::Failed)
        }
    }
}
