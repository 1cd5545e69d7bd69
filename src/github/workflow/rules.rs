//! What a config must meet to be written as a workflow: no name in it can become an expression, and
//! no job gets a secret that is not its own.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::jobs::{JobPlacement, Jobs};
use super::labels::usual_runner;
use super::reference::ActionReference;
use crate::config::{Place, stays_inside};
use crate::lanes::{Runbook, expressions_in};
use crate::support::error::{Error, Result};

/// The `uses:` reference of the setup action that all gates share.
pub fn setup(runbook: &Runbook) -> Result<Option<String>> {
    let Some(setup) = &runbook.config.workflow.setup else {
        return Ok(None);
    };
    let local = if setup.starts_with("./") || setup.contains('@') {
        setup.clone()
    } else {
        format!("./{setup}")
    };
    let place = runbook.source.at(&["workflow", "setup"]);
    place.accepts(ActionReference::parse(&local))?;
    Ok(Some(local))
}

/// Returns the name of every secret that the workflow reads.
pub fn check(runbook: &Runbook, jobs: &Jobs) -> Result<BTreeSet<String>> {
    let source = &runbook.source;
    let options = &runbook.config.workflow;
    if !stays_inside(&source.name) || source.name.contains("${{") {
        return Err(Error::usage("a workflow cannot read this config")
            .at(&source.name)
            .remedy("keep it in the repository, as pretag.toml"));
    }
    let place = source.at(&["workflow"]);
    let app = options.app.as_ref();
    place.conflicts(&[(
        "token-secret",
        options.token_secret.is_some(),
        "app",
        app.is_some(),
    )])?;
    let mut of_gates = BTreeSet::new();
    for job in jobs.all.iter().map(|job| &job.placement) {
        of_gates.extend(job.secrets.iter().cloned());
        of_gates.extend(secrets_of_keys(job, runbook)?);
    }
    let of_record_job = [
        (options.write_secret(), "write to the repository"),
        (options.sign_key_secret.as_ref(), "sign any record"),
    ];
    for (name, power) in of_record_job {
        let Some(name) = name else { continue };
        secret(&place, name)?;
        place.child(name).requires(
            of_gates
                .iter()
                .all(|other| !other.eq_ignore_ascii_case(name)),
            &format!("a gate has this secret too, and could then {power}"),
            "give the record job a secret of its own",
        )?;
    }
    labels(&place, &usual_runner(&runbook.config))?;
    for text in options
        .record_environment
        .iter()
        .chain(app.map(|app| &app.client_id))
    {
        literal(&place, text)?;
    }
    for job in jobs.all.iter().map(|job| &job.placement) {
        let place = source.at(&["gates", &job.gate]);
        labels(&place, &job.runs_on)?;
        job.environment
            .iter()
            .try_for_each(|name| literal(&place, name))?;
        job.secrets
            .iter()
            .try_for_each(|name| secret(&place, name))?;
    }
    for job in &jobs.all {
        for name in &job.rotating {
            source.at(&["gates", &job.placement.gate, "secrets", name]).requires(
                job.placement.environment.is_some(),
                &format!("`{name}` rotates, and GitHub reads a repository's secrets only once, when the run is queued"),
                "give the gate an `environment`, and store the secret there",
            )?;
        }
    }
    // GitHub ignores the case of these names, and refuses one that is declared twice.
    of_gates.extend(options.write_secret().cloned());
    of_gates.extend(options.sign_key_secret.clone());
    let mut seen = BTreeSet::new();
    of_gates.retain(|name| seen.insert(name.to_uppercase()));
    Ok(of_gates)
}

/// The secrets that the expressions of a job's `container`, `services` and `setup` name.
fn secrets_of_keys(job: &JobPlacement, runbook: &Runbook) -> Result<Vec<String>> {
    /// A string, which is passed over, or the context with the name that follows it.
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)'[^']*'|[^\w.-](secrets)\b(?:\s*\.\s*(\w+)|\s*\[\s*'(\w+)'\s*\])?";
        Regex::new(pattern).expect("a valid pattern")
    });
    let keys = &job.keys;
    let of_gates = runbook.secret_names();
    let parts = (keys.container.iter().map(|part| ("container", part)))
        .chain(keys.services.values().map(|part| ("services", part)))
        .chain(keys.setup.iter().map(|part| ("setup", part)));
    let mut names = Vec::new();
    for (key, part) in parts {
        let place = runbook.source.at(&["gates", &job.gate, key]);
        let found = expressions_in(part)
            .into_iter()
            .flat_map(|text| SECRET.captures_iter(text));
        for found in found.filter(|found| found.get(1).is_some()) {
            let name = found
                .get(2)
                .or(found.get(3))
                .map(|name| name.as_str())
                .ok_or_else(|| {
                    let error =
                        place.error("this would hand the job every secret of the repository");
                    error.remedy("name each one, as in `secrets.NAME`")
                })?;
            place.requires(
                key != "setup"
                    || !of_gates
                        .iter()
                        .any(|other| other.eq_ignore_ascii_case(name)),
                &format!("`{name}` is a gate's secret, and none of those reaches `setup`"),
                "use it in a step of the gate, or store a secret of its own for the setup",
            )?;
            if !name.eq_ignore_ascii_case("GITHUB_TOKEN") {
                secret(&place, name)?;
                names.push(name.to_owned());
            }
        }
    }
    Ok(names)
}

fn labels(place: &Place, labels: &[String]) -> Result<()> {
    let remedy = "name a runner, such as `ubuntu-latest`";
    place
        .child("runs-on")
        .requires(!labels.is_empty(), "`runs-on` is empty", remedy)?;
    labels.iter().try_for_each(|label| literal(place, label))
}

fn literal(place: &Place, text: &str) -> Result<()> {
    place.child(text).requires(
        !text.trim().is_empty() && !text.contains("${{") && !text.contains(char::is_control),
        "the workflow needs a plain name here",
        "write one line, without `${{`",
    )
}

fn secret(place: &Place, name: &str) -> Result<()> {
    place.child(name).requires(
        crate::lanes::is_env_name(name) && !name.to_uppercase().starts_with("GITHUB_"),
        &format!("GitHub cannot store a secret called `{name}`"),
        "use ASCII letters, digits and `_`, and start with neither a digit nor `GITHUB_`",
    )
}
