//! The rules for `[trust]`.

use crate::config::{ConfigPlace, Glob, TrustOptions, TrustedWorkflow, stays_inside};
use crate::support::error::Result;

const REF_REMEDY: &str = "name a protected branch in full, such as `refs/heads/main`";

pub fn check(options: &TrustOptions, place: &ConfigPlace) -> Result<()> {
    for (key, path) in [("signers", &options.signers), ("root", &options.root)] {
        place.child(key).ensure(
            path.as_deref().is_none_or(stays_inside),
            "this file must lie inside the repository",
            "give its path from the repository's root",
        )?;
    }
    let workflow = place.key("workflow", options.workflow.is_some());
    place.key("root", options.root.is_some()).needs(workflow)?;
    if let Some(workflow) = &options.workflow {
        check_workflow(workflow, &place.child("workflow"))?;
    }
    Ok(())
}

fn check_workflow(workflow: &TrustedWorkflow, place: &ConfigPlace) -> Result<()> {
    let parts = workflow.repository.split_once('/');
    place.child("repository").ensure(
        parts.is_some_and(|(owner, name)| is_github_name(owner) && is_github_name(name)),
        "this is not the name of a repository",
        "write it as OWNER/REPO",
    )?;
    place
        .child("refs")
        .ensure(!workflow.refs.is_empty(), "no run could count", REF_REMEDY)?;
    for name in &workflow.refs {
        let place = place.child("refs").child(name);
        place.ensure(
            is_branch_or_tag(name),
            "this is neither a branch nor a tag",
            REF_REMEDY,
        )?;
        place.check(Glob::new(name))?;
    }
    Ok(())
}

fn is_github_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

fn is_branch_or_tag(full_name: &str) -> bool {
    full_name
        .strip_prefix("refs/heads/")
        .or(full_name.strip_prefix("refs/tags/"))
        .is_some_and(|short_name| !short_name.is_empty())
}
