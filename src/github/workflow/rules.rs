//! Checks what a config must meet to be written as a workflow: no name in it can become a GitHub
//! expression, and no job gets a secret that is not its own.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::job::{GateJob, JobPlacement};
use super::jobs::WorkflowJobs;
use super::reference::ActionReference;
use super::runner_labels::default_labels;
use crate::config::{ConfigPlace, is_env_name, stays_inside};
use crate::lanes::{Runbook, expressions_in};
use crate::support::error::{Error, Result};

/// Finds the `secrets` context in an expression, with the name that follows it as `.NAME` or
/// `['NAME']`. It also matches string literals, so that their content is passed over.
static SECRETS_CONTEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)'[^']*'|[^\w.-](?<context>secrets)\b(?:\s*\.\s*(?<dotted>\w+)|\s*\[\s*'(?<indexed>\w+)'\s*\])?",
    )
    .expect("a valid pattern")
});

/// The checked `uses:` reference of the setup action that all gates share, if there is one.
pub fn setup_action(runbook: &Runbook) -> Result<Option<String>> {
    let Some(setup) = &runbook.config.workflow.setup else {
        return Ok(None);
    };
    let reference = if setup.starts_with("./") || setup.contains('@') {
        setup.clone()
    } else {
        format!("./{setup}")
    };
    let place = runbook.source.place(&["workflow", "setup"]);
    place.check(ActionReference::parse(&reference))?;
    Ok(Some(reference))
}

/// Checks the config, and returns the name of every secret that the workflow reads.
pub fn check(runbook: &Runbook, jobs: &WorkflowJobs) -> Result<BTreeSet<String>> {
    let source = &runbook.source;
    let options = &runbook.config.workflow;
    if !stays_inside(&source.name) || source.name.contains("${{") {
        return Err(Error::usage("a workflow cannot read this config")
            .at(&source.name)
            .remedy("keep it in the repository, as pretag.toml"));
    }
    let place = source.place(&["workflow"]);
    let token_secret = place.key("token-secret", options.token_secret.is_some());
    let app = place.key("app", options.app.is_some());
    token_secret.excludes(app)?;

    let mut secrets = BTreeSet::new();
    for job in &jobs.gate_jobs {
        secrets.extend(job.placement.secrets.iter().cloned());
        secrets.extend(secrets_in_job_keys(&job.placement, runbook)?);
    }
    check_record_job_secrets(runbook, &secrets)?;
    check_workflow_names(runbook)?;
    for job in &jobs.gate_jobs {
        check_job_names(&job.placement, runbook)?;
    }
    for job in &jobs.gate_jobs {
        check_rotating_secrets(job, runbook)?;
    }

    secrets.extend(options.write_secret().cloned());
    secrets.extend(options.sign_key_secret.clone());
    // GitHub ignores the case of these names, and refuses one that is declared twice.
    let mut declared = BTreeSet::new();
    secrets.retain(|name| declared.insert(name.to_uppercase()));
    Ok(secrets)
}

/// No gate may have a secret with which the record job writes or signs.
fn check_record_job_secrets(runbook: &Runbook, gate_secrets: &BTreeSet<String>) -> Result<()> {
    let options = &runbook.config.workflow;
    let place = runbook.source.place(&["workflow"]);
    for (name, power) in [
        (options.write_secret(), "write to the repository"),
        (options.sign_key_secret.as_ref(), "sign any record"),
    ] {
        let Some(name) = name else { continue };
        check_secret_name(&place, name)?;
        let is_shared = gate_secrets
            .iter()
            .any(|other| other.eq_ignore_ascii_case(name));
        place.child(name).ensure(
            !is_shared,
            &format!("a gate has this secret too, and could then {power}"),
            "give the record job a secret of its own",
        )?;
    }
    Ok(())
}

fn check_workflow_names(runbook: &Runbook) -> Result<()> {
    let options = &runbook.config.workflow;
    let place = runbook.source.place(&["workflow"]);
    check_labels(&place, &default_labels(&runbook.config))?;
    if let Some(environment) = &options.record_environment {
        check_plain_name(&place, environment)?;
    }
    if let Some(app) = &options.app {
        check_plain_name(&place, &app.client_id)?;
    }
    Ok(())
}

fn check_job_names(placement: &JobPlacement, runbook: &Runbook) -> Result<()> {
    let place = runbook.source.place(&["gates", &placement.gate]);
    check_labels(&place, &placement.runs_on)?;
    if let Some(environment) = &placement.environment {
        check_plain_name(&place, environment)?;
    }
    for name in &placement.secrets {
        check_secret_name(&place, name)?;
    }
    Ok(())
}

fn check_rotating_secrets(job: &GateJob, runbook: &Runbook) -> Result<()> {
    for name in &job.rotating {
        let place = runbook
            .source
            .place(&["gates", &job.placement.gate, "secrets", name]);
        place.ensure(
            job.placement.environment.is_some(),
            &format!(
                "`{name}` rotates, and GitHub reads a repository's secrets only once, when the run \
                 is queued"
            ),
            "give the gate an `environment`, and store the secret there",
        )?;
    }
    Ok(())
}

/// Checks and returns the stored secrets that a job's `container`, `services` and `setup` name.
fn secrets_in_job_keys(placement: &JobPlacement, runbook: &Runbook) -> Result<Vec<String>> {
    let keys = &placement.keys;
    let mut values = Vec::new();
    values.extend(keys.container.iter().map(|value| ("container", value)));
    values.extend(keys.services.values().map(|value| ("services", value)));
    values.extend(keys.setup.iter().map(|value| ("setup", value)));

    let gate_secrets = runbook.secret_names();
    let mut names = Vec::new();
    for (key, value) in values {
        let place = runbook.source.place(&["gates", &placement.gate, key]);
        for name in secret_references(value) {
            let Some(name) = name else {
                return Err(place
                    .error("this would hand the job every secret of the repository")
                    .remedy("name each one, as in `secrets.NAME`"));
            };
            if key == "setup" {
                place.ensure(
                    !gate_secrets
                        .iter()
                        .any(|other| other.eq_ignore_ascii_case(name)),
                    &format!("`{name}` is a gate's secret, and none of those reaches `setup`"),
                    "use it in a step of the gate, or store a secret of its own for the setup",
                )?;
            }
            if !name.eq_ignore_ascii_case("GITHUB_TOKEN") {
                check_secret_name(&place, name)?;
                names.push(name.to_owned());
            }
        }
    }
    Ok(names)
}

/// The name in each use of the `secrets` context, or `None` where it is used without a fixed name.
fn secret_references(value: &Value) -> Vec<Option<&str>> {
    expressions_in(value)
        .into_iter()
        .flat_map(|expression| SECRETS_CONTEXT.captures_iter(expression))
        .filter(|found| found.name("context").is_some())
        .map(|found| Some(found.name("dotted").or(found.name("indexed"))?.as_str()))
        .collect()
}

fn check_labels(place: &ConfigPlace, labels: &[String]) -> Result<()> {
    place.child("runs-on").ensure(
        !labels.is_empty(),
        "`runs-on` is empty",
        "name a runner, such as `ubuntu-latest`",
    )?;
    for label in labels {
        check_plain_name(place, label)?;
    }
    Ok(())
}

fn check_plain_name(place: &ConfigPlace, text: &str) -> Result<()> {
    place.child(text).ensure(
        !text.trim().is_empty() && !text.contains("${{") && !text.contains(char::is_control),
        "the workflow needs a plain name here",
        "write one line, without `${{`",
    )
}

fn check_secret_name(place: &ConfigPlace, name: &str) -> Result<()> {
    place.child(name).ensure(
        is_env_name(name) && !name.to_uppercase().starts_with("GITHUB_"),
        &format!("GitHub cannot store a secret called `{name}`"),
        "use ASCII letters, digits and `_`, and start with neither a digit nor `GITHUB_`",
    )
}
