//! The verdict that a report opens with.

use std::collections::HashSet;
use std::path::Path;

use super::Context;
use crate::config::{CONFIG_PATHS, RECEIPTS_FOLDER};
use crate::evidence::receipt::{Found, Receipt, Stored};
use crate::evidence::record::Record;
use crate::fingerprint::Project;
use crate::github::api as github;
use crate::github::workflow::runner::{self, SUMMARY_VARIABLE};
use crate::report::{self, CaptionedVerdict, Files, Review};
use crate::support::error::Result;
use crate::support::{console, files};
use crate::sys::git::Repo;
use crate::verdict::{Evidence, Scope, Verdict, Waiting};

/// Names the verdict's project and release. `release` is its name, where the caller knows it.
pub fn caption(verdict: Verdict, project: &Project, release: Option<&str>) -> CaptionedVerdict {
    let root = project.repo.root();
    let folder = || Some(root.file_name()?.to_string_lossy().into_owned());
    let tag = || {
        let tags = [
            "tag",
            "--sort=-version:refname",
            "--points-at",
            &verdict.commit,
        ];
        project
            .repo
            .text(&tags)
            .ok()?
            .lines()
            .next()
            .map(String::from)
    };
    let version = || project.vars().ok()?.get("version").cloned();
    let name = github::repository_name(root).or_else(folder);
    let release = release.map(String::from).or_else(tag).or_else(version);
    CaptionedVerdict::new(verdict, name, release)
}

/// Writes the verdict as a page, with those receipts in the checkout that it rests on.
pub fn write_page(verdict: &CaptionedVerdict, project: &Project, path: &Path) -> Result<()> {
    let results = verdict
        .verdict
        .lanes
        .iter()
        .filter_map(|lane| lane.result_once_recorded());
    let digests = HashSet::<_>::from_iter(results.map(|record| &record.receipt.sha256));
    let folder = project.repo.root().join(RECEIPTS_FOLDER);
    let mut found = Found::search(folder.exists().then_some(folder));
    found
        .receipts
        .retain(|stored| digests.contains(&stored.digest));
    let receipts = found.verified().receipts;
    let review = Review::new(receipts.iter().map(|stored| &stored.receipt), 0);
    let page = report::html(&review, Some(verdict), Files::Disk(&receipts, path))?;
    files::write(path, project.redactor().composed(&page).as_bytes())?;
    console::note(format!("Wrote {}", path.display()));
    Ok(())
}

/// Adds the verdict to the job summary.
pub fn summarise(verdict: &CaptionedVerdict, project: &Project) -> Result<()> {
    runner::append(
        &project.redactor(),
        SUMMARY_VARIABLE,
        &report::verdict_summary(verdict)?,
    )
}

/// The verdict with these receipts counted, if their config is at hand. Receipts can be read without
/// one, so whatever keeps it from being worked out is only a warning.
pub fn of_receipts(found: &Found, scope: &Scope, context: &Context) -> Option<CaptionedVerdict> {
    let repo = Repo::discover().ok()?;
    let has_config = CONFIG_PATHS
        .iter()
        .any(|path| repo.root().join(path).exists());
    if found.receipts.is_empty() || (!has_config && context.config.is_none()) {
        return None;
    }
    let judged = judge(found, scope, context);
    judged
        .inspect_err(|error| console::warn(format!("there is no verdict: {}", error.message())))
        .ok()?
}

/// Judges the working tree, unless the receipts tested one commit that differs from it.
fn judge(found: &Found, scope: &Scope, context: &Context) -> Result<Option<CaptionedVerdict>> {
    let review = Review::new(found.receipts.iter().map(|stored| &stored.receipt), 0);
    let mut project = context.project()?;
    let head = project.snapshot.commit.clone();
    let mut fingerprints = project.fingerprints()?;
    let mut fits = |receipt: &Receipt| {
        let halves = project
            .runbook
            .lane(&receipt.lane)
            .map(|lane| fingerprints.halves(lane));
        halves.is_some_and(|halves| {
            halves.is_ok_and(|it| [it.current(), it.v1].contains(&receipt.fingerprint))
        })
    };
    let differs = review
        .lanes
        .iter()
        .any(|lane| !lane.receipt.dirty && !fits(lane.receipt));
    drop(fingerprints);
    let tested = review
        .commits
        .first()
        .filter(|_| differs && review.commits.len() == 1);
    if let Some(commit) = tested {
        project = context.project_at(Some(commit))?;
    }
    let is_known = |receipt: &Receipt| {
        project
            .runbook
            .lanes
            .iter()
            .any(|lane| lane.is_called(&receipt.lane))
    };
    if !review.receipts().any(is_known) {
        return Ok(None);
    }

    let mut evidence = Evidence::at_hand(&project)?;
    let waiting = evidence.all_unrecorded();
    let at_hand = HashSet::<_>::from_iter(waiting.map(|record| record.receipt.sha256.clone()));
    let mut from_elsewhere = 0;
    for (place, dirty) in [(Waiting::Receipts, false), (Waiting::DirtyReceipts, true)] {
        let is_new = |it: &&Stored| it.receipt.dirty == dirty && !at_hand.contains(&it.digest);
        from_elsewhere += evidence.add(place, found.receipts.iter().filter(is_new).map(Record::of));
    }
    evidence.refused = found.refused.len();
    let mut verdict = Verdict::new(&project, &evidence, scope)?;
    // `check`'s advice is for the checkout, and the receipts in it.
    verdict
        .next
        .take_if(|_| from_elsewhere > 0 || tested.is_some() || !found.refused.is_empty());
    let mut verdict = caption(verdict, &project, None);
    verdict.notices.extend(tested.map(|_| {
        format!(
            "This verdict is for the tested commit. The working tree, at {head:.7}, differs from it"
        )
    }));
    Ok(Some(verdict))
}
