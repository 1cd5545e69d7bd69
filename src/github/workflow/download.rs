//! Fetches the receipts that a workflow run uploaded. They stay zipped, as GitHub served them.

use std::fs;
use std::path::{Path, PathBuf};

use futures_util::{StreamExt, stream};
use serde::Deserialize;

use super::artifact::{BINARY_PREFIX, PREFIX, slug};
use crate::evidence::receipt::{Folder, Found, digest};
use crate::github::api::{GitHub, Route};
use crate::support::error::{Error, Result};

const MAX_BYTES: u64 = 1 << 30;
const AT_ONCE: usize = 4;

#[derive(Deserialize)]
struct Artifact {
    id: u64,
    name: String,
    #[serde(default)]
    expired: bool,
    /// `sha256:…`; older servers give none.
    digest: Option<String>,
}

impl Artifact {
    fn matches(&self, zip: &[u8]) -> Option<bool> {
        let wanted = self.digest.as_deref()?.strip_prefix("sha256:")?;
        Some(wanted.eq_ignore_ascii_case(&digest(zip)))
    }
}

/// The receipts of every attempt of a run. An artifact that is lost costs none of the others.
pub async fn receipts_of_run(github: &GitHub, run: u64, folder: &Folder) -> Result<Found> {
    let route = Route::new(format!("actions/runs/{run}/artifacts"));
    let mut artifacts: Vec<Artifact> = github.list(&route).await?;
    // A workflow that uploads receipts by itself may call them anything.
    let named = artifacts
        .iter()
        .any(|artifact| artifact.name.starts_with(PREFIX));
    artifacts.retain(|artifact| !artifact.name.starts_with(BINARY_PREFIX));
    artifacts.retain(|artifact| !named || artifact.name.starts_with(PREFIX));

    let downloads = artifacts
        .iter()
        .map(|artifact| save(github, artifact, folder.path()));
    let saved: Vec<_> = stream::iter(downloads).buffered(AT_ONCE).collect().await;
    let mut zips = Vec::new();
    let mut lost = Vec::new();
    for (artifact, saved) in artifacts.iter().zip(saved) {
        match saved {
            Ok(zip) if !named && Found::search([&zip]).receipts.is_empty() => {
                // Left there, it would be refused by every later `record`.
                let _ = fs::remove_file(zip);
            }
            Ok(zip) => zips.push(zip),
            Err(error) => lost.push(error.at(format!("artifact {}", artifact.name))),
        }
    }
    let mut found = Found::search(zips);
    found.refused.extend(lost);
    Ok(found)
}

async fn save(github: &GitHub, artifact: &Artifact, folder: &Path) -> Result<PathBuf> {
    let path = folder.join(format!("{}-{}.zip", slug(&artifact.name), artifact.id));
    if fs::read(&path).is_ok_and(|zip| artifact.matches(&zip) == Some(true)) {
        return Ok(path);
    }
    let expired = || {
        Error::usage("it has expired")
            .remedy("its record still stands; to see new evidence, run the lane again")
    };
    if artifact.expired {
        return Err(expired());
    }
    let route = Route::new(format!("actions/artifacts/{}/zip", artifact.id));
    let zip = match github.download(&route, MAX_BYTES).await {
        Err(error) if error.status() == Some(410) => return Err(expired()),
        downloaded => downloaded?,
    };
    if artifact.matches(&zip) == Some(false) {
        return Err(
            Error::internal("the download does not match GitHub's SHA-256 digest")
                .remedy("fetch it again with `pretag show --run ID`"),
        );
    }
    crate::support::files::write(&path, &zip)?;
    Ok(path)
}
