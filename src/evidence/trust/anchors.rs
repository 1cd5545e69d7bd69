//! Reads the files that `[trust]` names, from a commit or from the working tree.

use serde::{Deserialize, Serialize};

use super::signature::canonical_text;
use super::signers_file::{TrustedSigner, limited_to, listed_keys};
use crate::config::TrustedWorkflow;
use crate::evidence::receipt::digest;
use crate::fingerprint::Project;
use crate::redact::Redactor;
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
    /// Whether [`Self::limit_to`] has taken anything from `signers`.
    #[serde(skip)]
    pub is_limited: bool,
}

impl TrustAnchors {
    pub fn read(project: &Project) -> Result<Self> {
        let config = &project.runbook.config;
        let mut anchors = Self {
            signers: None,
            root: None,
            workflow: config.trust.workflow.clone(),
            file: config.workflow.path().to_owned(),
            is_limited: false,
        };
        if let Some(path) = &config.trust.signers {
            anchors.signers = Some(read_text(project, "signers", path)?);
        }
        if let Some(path) = &config.trust.root {
            anchors.root = Some(read_text(project, "root", path)?);
        }
        Ok(anchors)
    }

    /// Lists all whose signatures count. There is no list without a `[trust]`.
    pub fn trusted_signers(&self, redactor: &Redactor) -> Option<Vec<TrustedSigner>> {
        if self.signers.is_none() && self.workflow.is_none() {
            return None;
        }
        let mut signers = listed_keys(self.signers.as_deref().unwrap_or_default(), redactor);
        let mut others = Vec::new();
        if let Some(workflow) = &self.workflow {
            for reference in &workflow.refs {
                let place = format!("{}@{reference}", self.file);
                let name = format!("{}/{place}", workflow.repository);
                others.push((name, format!("{} {place}", workflow.repository_id)));
            }
        }
        if let Some(root) = &self.root {
            others.push(("the Sigstore roots in `root`".to_owned(), root.clone()));
        }
        for (name, identity) in others {
            signers.push(TrustedSigner {
                name: redactor.composed(&name),
                id: digest(identity.as_bytes()),
                valid_before: None,
            });
        }
        Some(signers)
    }

    /// Stops trusting the SSH keys that are not among `allowed`.
    pub fn limit_to(&mut self, allowed: &[TrustedSigner]) {
        if let Some(text) = &mut self.signers {
            let limited = limited_to(text, allowed);
            self.is_limited |= limited != *text;
            *text = limited;
        }
    }
}

/// The keys of the signers file in `checkout`, if the project has signers and the checkout has such
/// a file. The checkout's config may have moved it.
pub fn keys_in_checkout(
    project: &Project,
    checkout: &Snapshot,
) -> Result<Option<Vec<TrustedSigner>>> {
    let Some(own_path) = &project.runbook.config.trust.signers else {
        return Ok(None);
    };
    let todays_path = project
        .runbook
        .version_in(checkout)
        .and_then(|runbook| runbook.config.trust.signers.clone());
    let path = todays_path.as_ref().unwrap_or(own_path);
    let content = read_through_links(checkout, path.trim_start_matches("./"))?;
    Ok(content.map(|content| listed_keys(&canonical_text(&content), &project.redactor())))
}

/// For each tip of the default branch that the checkout lacks, the keys that it leaves valid: its
/// own, and those that the checked-out branch has added since they forked.
pub fn keys_left_by_default_branch(project: &Project) -> Result<Vec<Vec<TrustedSigner>>> {
    let mut lists = Vec::new();
    if project.runbook.config.trust.signers.is_none() {
        return Ok(lists);
    }
    let repo = &project.repo;
    let keys_at = |commit: &str| keys_in_checkout(project, &Snapshot::of_commit(repo, commit)?);
    for branch in repo.default_branches_ahead()? {
        let (Some(mut allowed), Some(at_fork)) = (keys_at(&branch.tip)?, keys_at(&branch.fork)?)
        else {
            continue;
        };
        for key in keys_in_checkout(project, &project.snapshot)?.unwrap_or_default() {
            if !at_fork.iter().any(|old| old.id == key.id) {
                allowed.push(key);
            }
        }
        lists.push(allowed);
    }
    Ok(lists)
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
