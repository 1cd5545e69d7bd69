//! Fills in `workflow.yml.j2` and `status.yml.j2`.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::Path;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::artifact::{RECEIPTS_PREFIX, slug};
use super::job::OVERHEAD_MINUTES;
use super::jobs::WorkflowJobs;
use super::reference::ActionReference;
use super::runner_labels::default_labels;
use super::{pins, rules, yaml};
use crate::config::CONFIG_PATHS;
use crate::lanes::{JOB_VARIABLE, Runbook};
use crate::support::error::{ErrorContext, Result};
use crate::sys::git::Repo;

const TEMPLATE: &str = include_str!("workflow.yml.j2");
const STATUS_TEMPLATE: &str = include_str!("status.yml.j2");
/// How long the shared binary is kept by default. A job that starts later gets pretag by itself.
const BINARY_DAYS: u16 = 2;

/// The text of the workflow, with every action at the version that pretag chose.
pub fn render(
    repo: &Repo,
    runbook: &Runbook,
    jobs: &WorkflowJobs,
    action: &ActionReference,
    secrets: &BTreeSet<String>,
) -> Result<String> {
    let config = &runbook.config;
    let options = &config.workflow;
    let setup = rules::setup_action(runbook)?;
    // The record job needs the user's tools only to run their generator.
    let record_setup = if config.record.regenerate.is_some() {
        setup.as_deref()
    } else {
        None
    };
    let crons: Vec<_> = options
        .schedule
        .iter()
        .map(|schedule| {
            schedule
                .cron
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect();
    fill(
        TEMPLATE,
        &json!({
            "name": options.file_name().rsplit_once('.').map(|(stem, _)| stem),
            "action": action.as_str(),
            "config": config_input(repo, runbook),
            "setup": setup,
            "action_paths": action_paths(setup.as_deref(), action),
            "submodules": repo.has_submodules()?,
            "lfs": repo.has_lfs_files()?,
            "runs_on": default_labels(config),
            "overhead_minutes": OVERHEAD_MINUTES,
            "artifact_prefix": RECEIPTS_PREFIX,
            "job_variable": JOB_VARIABLE,
            "wiring": jobs.wiring_digest(),
            "crons": crons,
            "tests_releases": jobs.tests_releases,
            "all_secrets": secrets,
            "takes_turns": jobs.take_turns(),
            "pays_on_schedule": options.schedule.iter().any(|schedule| schedule.allow_paid),
            "joins_legs": jobs.gate_jobs.iter().any(|job| job.joined_legs.is_some()),
            "binary_days": options.binary_retention_days.map_or(BINARY_DAYS, NonZeroU16::get),
            "receipt_days": options.retention_days,
            "has_producers": jobs.has_producers,
            "builds": jobs.builds,
            "jobs": jobs.gate_jobs,
            "record": {
                "setup": record_setup,
                "environment": options.record_environment,
                "token_secret": options.token_secret,
                "app": options.app,
                "issues": options.issues,
                "asks_team": config.record.reviewers.iter().any(|name| name.contains('/')),
                "attests": jobs.signing.as_ref().is_some_and(|signing| signing.attests),
                "key_secret": options.sign_key_secret,
            },
        }),
    )
}

/// The text of the workflow that posts the verdict. It takes its pins from the `main` workflow.
pub fn render_status(
    repo: &Repo,
    runbook: &Runbook,
    action: &ActionReference,
    main: &str,
) -> Result<String> {
    let options = &runbook.config.workflow;
    let path = options.status_path();
    let context = json!({
        "name": Path::new(&path).file_stem().and_then(|stem| stem.to_str()),
        "action": pins::as_pinned(action.name(), main),
        "checkout": pins::as_pinned("actions/checkout", main),
        "config": config_input(repo, runbook),
        "branches": options.status,
        "runs_on": default_labels(&runbook.config),
        "overhead_minutes": OVERHEAD_MINUTES,
    });
    fill(STATUS_TEMPLATE, &context)
}

/// The config that a command reads when none is named.
pub fn default_config_path(repo: &Repo) -> Option<&'static str> {
    CONFIG_PATHS
        .into_iter()
        .find(|path| repo.root().join(path).exists())
}

/// The action's `config` input, or `None` if pretag finds this config without being told.
fn config_input<'a>(repo: &Repo, runbook: &'a Runbook) -> Option<&'a str> {
    let path = runbook.source.name.as_str();
    let is_default = match default_config_path(repo) {
        Some(default) => path == default,
        None => CONFIG_PATHS.contains(&path),
    };
    if is_default { None } else { Some(path) }
}

/// The paths that a job keeps from the workflow's own commit when it tests another one, so that
/// the local actions which it runs are those that the workflow was written for.
fn action_paths<'a>(setup: Option<&'a str>, action: &'a ActionReference) -> Vec<&'a str> {
    let mut paths = vec![".github", ".pretag"];
    for reference in setup.into_iter().chain([action.as_str()]) {
        match reference.strip_prefix("./") {
            Some("") => paths.push("action.yml"),
            Some(folder) if !folder.starts_with(".github/") => paths.push(folder),
            _ => {}
        }
    }
    paths
}

fn fill(template: &str, context: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("slug", slug);
    environment.add_filter("yaml", |value: minijinja::Value| {
        yaml::inline(&json!(value))
    });
    // `nested` takes a JSON pointer and not a value, because minijinja's maps lose their key order.
    let root = context.clone();
    environment.add_function(
        "nested",
        move |pointer: &str, depth: usize, comment: &str| {
            yaml::nested(
                root.pointer(pointer).unwrap_or(&Value::Null),
                depth,
                comment,
            )
        },
    );
    // GitHub's expressions open with minijinja's own delimiter, so they have to be escaped.
    let template = template.replace("${{", "{{ '${{' }}");
    let text = environment
        .render_str(&template, Serde(context))
        .or_internal(|| "cannot write the workflow")?;
    Ok(text.trim().to_owned() + "\n")
}
