//! Turns a selection of lanes into the inputs with which `pretag dispatch` starts the workflow.

use std::path::PathBuf;

use indexmap::IndexMap;

use super::selection::LaneSelection;
use crate::evidence::receipt::Outcome;
use crate::fingerprint::Project;
use crate::redact::Redacted;
use crate::support::error::{Error, Result};
use crate::sys::git::Repo;

pub struct DispatchRequest {
    pub selection: LaneSelection,
    /// The branch or tag to run, if not the current branch.
    pub reference: Option<String>,
    /// The release that the workflow seals afterwards, if the commit is then ready.
    pub tag: Option<String>,
    /// The result that the person gives to the lanes, in place of a run's.
    pub attest: Option<Outcome>,
    pub note: Option<String>,
    /// Whether the workflow runs only its plan.
    pub dry_run: bool,
    /// Whether to return as soon as the run has started.
    pub no_wait: bool,
    /// Where the receipts go, if not to the usual folder.
    pub out: Option<PathBuf>,
}

/// The inputs that differ from the workflow's defaults.
pub(super) fn workflow_inputs(
    request: &DispatchRequest,
    project: &Project,
) -> Result<IndexMap<&'static str, Redacted<String>>> {
    let selection = &request.selection;
    let budget = selection.budget.map(|amount| amount.to_string());
    let attest = match request.attest {
        Some(Outcome::Waived) => "waive".to_owned(),
        Some(outcome) => outcome.to_string(),
        None => String::new(),
    };
    let values = [
        ("lanes", shell_words::join(&selection.lanes)),
        ("profile", selection.profile.clone().unwrap_or_default()),
        ("pending", flag_value(selection.pending)),
        ("allow-paid", flag_value(selection.allow_paid)),
        ("variables", shell_words::join(&selection.set)),
        ("with", shell_words::join(&selection.with)),
        (
            "at",
            name_on_github(selection.at.as_deref(), &project.repo)?,
        ),
        ("supported", flag_value(selection.supported)),
        (
            "config-from",
            name_on_github(selection.config_from.as_deref(), &project.repo)?,
        ),
        ("budget", budget.unwrap_or_default()),
        ("tag", request.tag.clone().unwrap_or_default()),
        ("attest", attest),
        ("note", request.note.clone().unwrap_or_default()),
        ("dry-run", flag_value(request.dry_run)),
    ];
    let redactor = project.redactor();
    let mut inputs = IndexMap::new();
    for (name, value) in values {
        if value.is_empty() {
            continue;
        }
        let redacted = redactor.composed(&value);
        if *redacted != value {
            let message =
                format!("the input {name} holds a secret, and anyone can read a run's inputs");
            return Err(Error::usage(message).remedy("list it under the gate's `secrets` instead"));
        }
        inputs.insert(name, redacted);
    }
    Ok(inputs)
}

fn name_on_github(rev: Option<&str>, repo: &Repo) -> Result<String> {
    match rev {
        Some(tag) if repo.has_tag(tag) => Ok(tag.to_owned()),
        // Any name but a tag's may mean another commit on GitHub, or none.
        Some(rev) => repo.resolve(rev),
        None => Ok(String::new()),
    }
}

fn flag_value(is_on: bool) -> String {
    if is_on {
        "true".to_owned()
    } else {
        String::new()
    }
}
