//! Prepares the verdict that a report opens with, and writes reports.

use std::collections::HashSet;
use std::path::Path;

use super::context::Context;
use crate::config::{CONFIG_PATHS, RECEIPTS_FOLDER};
use crate::evidence::receipt::FoundReceipts;
use crate::evidence::record::Record;
use crate::fingerprint::Project;
use crate::github::api::repository_name;
use crate::github::workflow::runner::{self, SUMMARY_VARIABLE};
use crate::report::{self, CaptionedVerdict, ReceiptFiles, Review};
use crate::support::error::Result;
use crate::support::{console, files};
use crate::sys::git::Repo;
use crate::verdict::{Evidence, Scope, Verdict, WaitingPlace};

/// Adds the names of the project and the release. `release` is given where the caller knows it.
pub fn caption(verdict: Verdict, project: &Project, release: Option<&str>) -> CaptionedVerdict {
    let root = project.repo.root();
    let name = repository_name(root).or_else(|| Some(root.file_name()?.to_string_lossy().into()));
    let release = release
        .map(String::from)
        .or_else(|| highest_tag(&project.repo, &verdict.commit))
        .or_else(|| project.vars().ok()?.get("version").cloned());
    CaptionedVerdict::new(verdict, name, release)
}

fn highest_tag(repo: &Repo, commit: &str) -> Option<String> {
    let tags = repo.run_for_text(&["tag", "--sort=-version:refname", "--points-at", commit]);
    tags.ok()?.lines().next().map(String::from)
}

/// The receipts in the checkout's usual folder that one of these records was made from.
pub fn receipts_behind<'a>(
    records: impl Iterator<Item = &'a Record>,
    project: &Project,
) -> FoundReceipts {
    let folder = project.repo.root().join(RECEIPTS_FOLDER);
    if !folder.exists() {
        return FoundReceipts::default();
    }
    let digests: HashSet<_> = records.map(|record| &record.receipt.sha256).collect();
    let mut found = FoundReceipts::search([folder]);
    found
        .receipts
        .retain(|stored| digests.contains(&stored.digest));
    found
}

/// Writes the verdict as a page, with those receipts in the checkout that it rests on.
pub fn write_page(captioned: &CaptionedVerdict, project: &Project, path: &Path) -> Result<()> {
    let lanes = captioned.verdict.lanes.iter();
    let results = lanes.filter_map(|lane| lane.result_once_recorded());
    let receipts = receipts_behind(results, project).verified().receipts;
    let review = Review::new(receipts.iter().map(|stored| &stored.receipt), 0);
    let page = report::html(
        &review,
        Some(captioned),
        ReceiptFiles::Disk(&receipts, path),
    )?;
    write_report(path, project.redactor().composed(&page).as_bytes())
}

pub fn write_report(path: &Path, content: &[u8]) -> Result<()> {
    files::write(path, content)?;
    console::note(format!("Wrote {}", path.display()));
    Ok(())
}

pub fn add_to_job_summary(captioned: &CaptionedVerdict, project: &Project) -> Result<()> {
    let summary = report::verdict_summary(captioned)?;
    runner::append(&project.redactor(), SUMMARY_VARIABLE, &summary)
}

/// The verdict with these receipts counted, if their config is at hand. Receipts can be read
/// without one, so whatever keeps the verdict from being worked out is only a warning.
pub fn verdict_with_receipts(
    found: &FoundReceipts,
    scope: &Scope,
    context: &Context,
) -> Option<CaptionedVerdict> {
    let repo = Repo::discover().ok()?;
    let has_config = context.config.is_some()
        || CONFIG_PATHS
            .iter()
            .any(|path| repo.root().join(path).exists());
    if found.receipts.is_empty() || !has_config {
        return None;
    }
    judge_receipts(found, scope, context).unwrap_or_else(|error| {
        console::warn(format!("there is no verdict: {}", error.message()));
        None
    })
}

/// Judges the working tree, unless the receipts all tested one commit that differs from it.
fn judge_receipts(
    found: &FoundReceipts,
    scope: &Scope,
    context: &Context,
) -> Result<Option<CaptionedVerdict>> {
    let review = Review::new(found.receipts.iter().map(|stored| &stored.receipt), 0);
    let mut project = context.project()?;
    let mut notices = Vec::new();
    if review.commits.len() == 1
        && let Some(tested) = review.commits.first()
        && tested_other_content(&review, &project)?
    {
        notices.push(format!(
            "This verdict is for the tested commit. The working tree, at {:.7}, differs from it",
            project.snapshot.commit
        ));
        project = context.project_at(Some(tested))?;
    }
    let lanes = &project.runbook.lanes;
    let knows_a_lane = review
        .receipts()
        .any(|receipt| lanes.iter().any(|lane| lane.has_id(&receipt.lane)));
    if !knows_a_lane {
        return Ok(None);
    }

    let mut evidence = Evidence::gather_with_checkout(&project)?;
    let from_elsewhere = add_missing_receipts(&mut evidence, found);
    evidence.refused = found.refused.len();
    let mut verdict = Verdict::new(&project, &evidence, scope)?;
    // The advice of `check` holds only for the checkout and the receipts in it.
    if from_elsewhere > 0 || !notices.is_empty() || !found.refused.is_empty() {
        verdict.next = None;
    }
    let mut captioned = caption(verdict, &project, None);
    captioned.notices.extend(notices);
    Ok(Some(captioned))
}

/// Whether a clean receipt tested content other than the project's.
fn tested_other_content(review: &Review, project: &Project) -> Result<bool> {
    let mut fingerprints = project.fingerprints()?;
    for receipt in review.lanes.iter().map(|lane| lane.receipt) {
        if receipt.dirty {
            continue;
        }
        let Some(lane) = project.runbook.lane(&receipt.lane) else {
            return Ok(true);
        };
        let fits = fingerprints
            .fingerprint(lane)
            .is_ok_and(|now| [now.current(), now.v1].contains(&receipt.fingerprint));
        if !fits {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Adds the receipts that the evidence does not hold yet, and returns how many they are.
fn add_missing_receipts(evidence: &mut Evidence, found: &FoundReceipts) -> usize {
    let known: HashSet<_> = evidence
        .all_unrecorded()
        .map(|record| record.receipt.sha256.clone())
        .collect();
    let (dirty, clean): (Vec<_>, Vec<_>) = found
        .receipts
        .iter()
        .filter(|stored| !known.contains(&stored.digest))
        .partition(|stored| stored.receipt.dirty);
    evidence.add_unrecorded(
        WaitingPlace::Receipts,
        clean.into_iter().map(Record::from_receipt),
    ) + evidence.add_unrecorded(
        WaitingPlace::DirtyReceipts,
        dirty.into_iter().map(Record::from_receipt),
    )
}
