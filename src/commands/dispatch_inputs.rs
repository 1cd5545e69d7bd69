//! Turns a selection of lanes into the inputs with which `pretag dispatch` starts the workflow.

use indexmap::IndexMap;

use super::selection::LaneSelection;
use crate::fingerprint::Project;
use crate::redact::Redacted;
use crate::support::error::{Error, Result};
use crate::sys::git::Repo;

/// The inputs that differ from the workflow's defaults.
pub(super) fn workflow_inputs(
    selection: &LaneSelection,
    tag: Option<&str>,
    dry_run: bool,
    project: &Project,
) -> Result<IndexMap<&'static str, Redacted<String>>> {
    let budget = selection.budget.map(|amount| amount.to_string());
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
        ("tag", tag.unwrap_or_default().to_owned()),
        ("dry-run", flag_value(dry_run)),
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
