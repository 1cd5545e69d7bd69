//! What `[trust]` names, read from a commit or from the working tree.

use serde::{Deserialize, Serialize};

use super::signature::canonical;
use crate::config::TrustedWorkflow;
use crate::fingerprint::Project;
use crate::support::error::Result;
use crate::sys::git::Links;

const SIZE_LIMIT: usize = 4 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Anchors {
    /// The text of the allowed signers.
    #[serde(skip)]
    pub signers: Option<String>,
    /// The text of the trusted roots.
    #[serde(skip)]
    pub root: Option<String>,
    pub workflow: Option<TrustedWorkflow>,
    /// The path of pretag's workflow.
    pub file: String,
}

impl Anchors {
    pub fn of(project: &Project) -> Result<Self> {
        let options = &project.runbook.config.trust;
        let read = |key, path: &Option<String>| {
            path.as_ref()
                .map(|path| text(project, key, path))
                .transpose()
        };
        Ok(Self {
            signers: read("signers", &options.signers)?,
            root: read("root", &options.root)?,
            workflow: options.workflow.clone(),
            file: project.runbook.config.workflow.path().to_owned(),
        })
    }
}

fn text(project: &Project, key: &str, path: &str) -> Result<String> {
    let snapshot = &project.snapshot;
    let path = path.trim_start_matches("./");
    let place = project.runbook.source.at(&["trust", key]);
    let real = match snapshot.get(path) {
        Some(entry) if entry.is_file() => Some(path.to_owned()),
        _ => Links::of(snapshot)?.follow(path).path,
    };
    let Some(content) = real.map(|real| snapshot.read(&real)).transpose()?.flatten() else {
        let holder = if snapshot.is_work_tree {
            "the working tree".to_owned()
        } else {
            format!("commit {:.12}", snapshot.commit)
        };
        let missing = place.error(format!("{holder} has no file {path}"));
        return Err(missing.remedy("add and commit it, or correct the path"));
    };
    place.requires(
        content.len() <= SIZE_LIMIT && !content.contains(&0),
        &format!(
            "{path} is not UTF-8 text of at most {} MiB",
            SIZE_LIMIT >> 20
        ),
        "save it that way",
    )?;
    Ok(canonical(&content))
}
