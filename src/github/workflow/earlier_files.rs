//! Fetches the files that lanes have produced in earlier workflow runs.

use std::collections::BTreeMap;
use std::path::Path;

use super::download::{receipt_artifacts, save_zip};
use crate::evidence::produced::{FilesAtHand, ProducedStore};
use crate::fingerprint::Project;
use crate::github::api::GitHub;
use crate::lanes::ProducedFile;
use crate::support::console;
use crate::support::error::{Error, ErrorContext, Result};

/// Puts into the store those of the files that are not at hand, and that a run has uploaded.
/// `receipts` is a further place where they may be. A file that cannot be fetched only gives a
/// warning, because the caller knows what its absence means.
pub async fn fetch_produced_files(
    project: &Project,
    files: &[ProducedFile],
    receipts: Option<&Path>,
) -> Result<()> {
    let at_hand = FilesAtHand::new(&project.repo, receipts)?;
    let mut missing_by_run: BTreeMap<u64, Vec<&[ProducedFile]>> = BTreeMap::new();
    for set in files.chunk_by(|a, b| a.lane == b.lane) {
        if let Some(run) = set[0].run_id
            && !has_all(&at_hand, set)
        {
            missing_by_run.entry(run).or_default().push(set);
        }
    }
    for (run, sets) in missing_by_run {
        if let Err(error) = fetch_from_run(project, run, sets).await {
            let cause = error.message();
            console::warn(format!("cannot fetch the files of run {run}: {cause}"));
        }
    }
    Ok(())
}

/// Each of the `missing` sets holds the files of one lane.
async fn fetch_from_run(
    project: &Project,
    run: u64,
    mut missing: Vec<&[ProducedFile]>,
) -> Result<()> {
    let repo = &project.repo;
    let store = ProducedStore::of(repo)?;
    let github = GitHub::connect(repo.root(), &project.runbook.secrets)?;
    let mut artifacts = receipt_artifacts(&github, run).await?;
    // Any artifact may hold them, but those that are named after their gates are tried first.
    artifacts.sort_by_key(|artifact| !missing.iter().any(|set| artifact.is_of(set[0].gate())));

    let mut first_error = None;
    for artifact in &artifacts {
        let downloads = store
            .staging_area()
            .and_then(tempfile::tempdir_in)
            .or_internal(|| "cannot make a temporary folder")?;
        let zip = match save_zip(&github, artifact, downloads.path()).await {
            Ok(zip) => zip,
            Err(error) => {
                first_error.get_or_insert(error.at(format!("artifact {}", artifact.name)));
                continue;
            }
        };
        let in_zip = FilesAtHand::new(repo, [zip.as_path()])?;
        for set in missing.extract_if(.., |set| has_all(&in_zip, set)) {
            in_zip.add_to(&store, set)?;
        }
        if missing.is_empty() {
            return Ok(());
        }
    }
    Err(first_error.unwrap_or(Error::usage("its artifacts do not hold them")))
}

fn has_all(at_hand: &FilesAtHand, files: &[ProducedFile]) -> bool {
    files.iter().all(|file| at_hand.has_copy_of(file))
}
