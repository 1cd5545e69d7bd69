//! Reads the files that `[trust]` names, from a commit or from the working tree.

use serde::{Deserialize, Serialize};

use super::signature::canonical_text;
use crate::config::TrustedWorkflow;
use crate::fingerprint::Project;
use crate::support::error::Result;
use crate::sys::git::{Links, Snapshot};

const MAX_FILE_BYTES: usize = 4 << 20;

/// Everything that a signature is checked against. A release's zip stores the serialised fields.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TrustAnchors {
    /// The text of the allowed signers file.
    #[serde(skip)]
    pub signers: Option<String>,
    /// The text of the file of trusted Sigstore roots.
    #[serde(skip)]
    pub root: Option<String>,
    pub workflow: Option<TrustedWorkflow>,
    /// The path of pretag's workflow file.
    pub file: String,
}

impl TrustAnchors {
    pub fn read(project: &Project) -> Result<Self> {
        let config = &project.runbook.config;
        let mut anchors = Self {
            signers: None,
            root: None,
            workflow: config.trust.workflow.clone(),
            file: config.workflow.path().to_owned(),
        };
        if let Some(path) = &config.trust.signers {
            anchors.signers = Some(read_text(project, "signers", path)?);
        }
        if let Some(path) = &config.trust.root {
            anchors.root = Some(read_text(project, "root", path)?);
        }
        Ok(anchors)
    }
}

/// Reads the file at `path`. Errors point at `key` in `[trust]`.
fn read_text(project: &Project, key: &str, path: &str) -> Result<String> {
    let snapshot = &project.snapshot;
    let path = path.trim_start_matches("./");
    let place = project.runbook.source.place(&["trust", key]);
    let Some(content) = read_through_links(snapshot, path)? else {
        let message = if snapshot.is_work_tree {
            format!("the working tree has no file {path}")
        } else {
            format!("commit {:.12} has no file {path}", snapshot.commit)
        };
        return Err(place
            .error(message)
            .remedy("add and commit it, or correct the path"));
    };
    place.ensure(
        content.len() <= MAX_FILE_BYTES && !content.contains(&0),
        &format!(
            "{path} is not UTF-8 text of at most {} MiB",
            MAX_FILE_BYTES >> 20
        ),
        "save it that way",
    )?;
    Ok(canonical_text(&content))
}

fn read_through_links(snapshot: &Snapshot, path: &str) -> Result<Option<Vec<u8>>> {
    if snapshot.get(path).is_some_and(|entry| entry.is_file()) {
        return snapshot.read(path);
    }
    match Links::read(snapshot)?.follow(path).path {
        Some(destination) => snapshot.read(&destination),
        None => Ok(None),
    }
}
