//! Fetches the receipts that a workflow run uploaded. They stay zipped, as GitHub served them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use futures_util::{StreamExt, stream};
use serde::Deserialize;

use super::artifact::{BINARY_PREFIX, RECEIPTS_PREFIX, slug};
use super::log_copy::save_logged_receipts;
use crate::evidence::produced::digest_file;
use crate::evidence::receipt::{FoundReceipts, ReceiptFolder};
use crate::github::api::{GitHub, Route};
use crate::support::error::{Error, ErrorContext, Result};
use crate::support::{console, files};

/// This leaves room for the most that a lane may produce.
const MAX_ZIP_BYTES: u64 = 8 << 30;
const PARALLEL_DOWNLOADS: usize = 4;

#[derive(Deserialize)]
pub(super) struct RunArtifact {
    id: u64,
    pub name: String,
    #[serde(default)]
    expired: bool,
    /// The zip's digest as `sha256:…`. Older servers give none.
    digest: Option<String>,
}

impl RunArtifact {
    fn sha256(&self) -> Option<&str> {
        self.digest.as_deref()?.strip_prefix("sha256:")
    }

    /// Whether the artifact is named as the receipts of this gate.
    pub fn is_of(&self, gate: &str) -> bool {
        let prefix = format!("{RECEIPTS_PREFIX}{}-", slug(gate));
        self.name.starts_with(&prefix)
    }

    fn has_digest_of(&self, zip: &Path) -> bool {
        self.sha256().is_some_and(|expected| {
            digest_file(zip).is_ok_and(|actual| actual.eq_ignore_ascii_case(expected))
        })
    }

    fn is_named_as_receipts(&self) -> bool {
        self.name.starts_with(RECEIPTS_PREFIX)
    }
}

/// Saves the receipts of every attempt of a run in `folder`. An artifact that cannot be fetched is
/// listed as refused, and does not keep the others from being read.
pub async fn receipts_of_run(
    github: &GitHub,
    run: u64,
    folder: &ReceiptFolder,
) -> Result<FoundReceipts> {
    let artifacts = receipt_artifacts(github, run).await?;
    let downloads: Vec<_> = stream::iter(&artifacts)
        .map(|artifact| save_zip(github, artifact, folder.path()))
        .buffered(PARALLEL_DOWNLOADS)
        .collect()
        .await;
    let mut zips = Vec::new();
    let mut errors = Vec::new();
    for (artifact, download) in artifacts.iter().zip(downloads) {
        match download {
            Ok(zip) if artifact.is_named_as_receipts() || holds_receipts(&zip) => zips.push(zip),
            Ok(unrelated_zip) => {
                // If it stayed in the folder, every later `record` would refuse it.
                let _ = fs::remove_file(unrelated_zip);
            }
            Err(error) => errors.push(error.at(format!("artifact {}", artifact.name))),
        }
    }
    match receipts_in_logs(github, run, folder.path()).await {
        Ok(logged) => zips.extend(logged),
        Err(error) => console::warn(error.at("cannot look for receipts in the jobs' logs")),
    }
    let mut found = FoundReceipts::search(zips);
    found.refused.extend(errors);
    Ok(found)
}

/// A job whose upload was refused has failed, and has its receipts in its log.
async fn receipts_in_logs(github: &GitHub, run: u64, folder: &Path) -> Result<Vec<PathBuf>> {
    save_logged_receipts(github, &github.failed_jobs(run).await?, folder).await
}

/// The artifacts of the run that may hold receipts.
pub(super) async fn receipt_artifacts(github: &GitHub, run: u64) -> Result<Vec<RunArtifact>> {
    let route = Route::new(format!("actions/runs/{run}/artifacts"));
    let mut artifacts: Vec<RunArtifact> = github.list(&route).await?;
    if artifacts.iter().any(RunArtifact::is_named_as_receipts) {
        artifacts.retain(RunArtifact::is_named_as_receipts);
    } else {
        // A workflow that uploads receipts by itself may call them anything.
        artifacts.retain(|artifact| !artifact.name.starts_with(BINARY_PREFIX));
    }
    Ok(artifacts)
}

fn holds_receipts(zip: &Path) -> bool {
    !FoundReceipts::search([zip]).receipts.is_empty()
}

/// Downloads the artifact into `folder`, unless an intact copy is there, and returns its path.
pub(super) async fn save_zip(
    github: &GitHub,
    artifact: &RunArtifact,
    folder: &Path,
) -> Result<PathBuf> {
    let path = folder.join(format!("{}-{}.zip", slug(&artifact.name), artifact.id));
    if artifact.has_digest_of(&path) {
        return Ok(path);
    }
    if artifact.expired {
        return Err(expired_error());
    }
    let cannot_write = || format!("cannot write {}", path.display());
    let draft = tempfile::Builder::new()
        .make_in(folder, |draft| File::create_new(draft))
        .or_internal(cannot_write)?
        .into_temp_path();
    let route = Route::new(format!("actions/artifacts/{}/zip", artifact.id));
    match github.download(&route, MAX_ZIP_BYTES, &draft).await {
        Ok(()) => {}
        Err(error) if error.is_gone() => return Err(expired_error()),
        Err(error) => return Err(error.into()),
    }
    if artifact.sha256().is_some() && !artifact.has_digest_of(&draft) {
        let error = Error::internal("the download does not match GitHub's SHA-256 digest");
        return Err(error.remedy("fetch it again with `pretag show --run ID`"));
    }
    files::rename(&draft, &path).or_internal(cannot_write)?;
    Ok(path)
}

fn expired_error() -> Error {
    Error::usage("it has expired")
        .remedy("if it was recorded, that result still stands; otherwise run the lane again, and consider `retention-days` under [workflow]")
}
