//! The workflow that follows from a config, beside the file that is there.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use indexmap::IndexSet;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use regex::Regex;
use serde_json::{Value, json};

use super::artifact::{PREFIX, slug};
use super::jobs::{Job, Jobs, OVERHEAD_MINUTES};
use super::labels::{runner, system_of, usual_runner};
use super::reference::ActionReference;
use super::{pins, rules, yaml};
use crate::config::{Access, CONFIG_PATHS, EvidenceRule, WORKFLOW_PATH};
use crate::lanes::{JOB_VARIABLE, Runbook};
use crate::support::error::{Cause, Error, Result};
use crate::sys::git::Repo;

const TEMPLATE: &str = include_str!("workflow.yml.j2");
const HEADER: &str = "# Written by `pretag workflow`";
const HOSTED_MINUTES: u64 = 6 * 60;

pub struct Workflow {
    pub text: String,
    /// The name of every secret that it reads.
    pub secrets: BTreeSet<String>,
    pub warnings: Vec<String>,
}

impl Workflow {
    /// `found` is the file as it is. `is_given` says that the command line names the action.
    pub fn new(
        repo: &Repo,
        runbook: &Runbook,
        action: &ActionReference,
        is_given: bool,
        found: &str,
    ) -> Result<Self> {
        let options = &runbook.config.workflow;
        let jobs = Jobs::new(runbook)?;
        let secrets = rules::check(runbook, &jobs)?;
        let context = context(repo, runbook, &jobs, action, &secrets)?;
        let name = action.as_str().split('@').next();
        let is_configured = options.action.as_deref() == Some(action.as_str());
        Ok(Self {
            text: pins::keep(
                &fill(TEMPLATE, &context)?,
                found,
                name.filter(|_| !is_configured),
                name.filter(|_| is_given),
            ),
            warnings: warnings(runbook, &jobs),
            secrets,
        })
    }

    /// Refuses to replace a file that belongs to another config, or that a person wrote.
    pub fn check_owner(repo: &Repo, runbook: &Runbook, found: &str) -> Result<()> {
        static CONFIG: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"command: plan\n +config: (.+)").expect("a valid pattern")
        });
        let path = runbook.config.workflow.path();
        let refuse = |cause: String| {
            let remedy = "name another file under `[workflow]`, as in `file = \".github/workflows/NAME.yml\"`";
            Err(Error::usage(cause).at(path).remedy(remedy))
        };
        if !found.contains(HEADER) {
            return if found.trim().is_empty() || path == WORKFLOW_PATH {
                Ok(())
            } else {
                refuse("pretag did not write this workflow".to_owned())
            };
        }
        let named = CONFIG
            .captures(found)
            .map(|it| serde_json::from_str(&it[1]).unwrap_or(it[1].to_owned()));
        let owner = named.as_deref().or(usual_config(repo));
        match owner.filter(|name| *name != runbook.source.name && repo.root().join(name).exists()) {
            Some(owner) => refuse(format!("this is the workflow of {owner}")),
            None => Ok(()),
        }
    }
}

/// The config that a command reads when none is named.
fn usual_config(repo: &Repo) -> Option<&'static str> {
    CONFIG_PATHS
        .into_iter()
        .find(|path| repo.root().join(path).exists())
}

fn context(
    repo: &Repo,
    runbook: &Runbook,
    jobs: &Jobs,
    action: &ActionReference,
    secrets: &BTreeSet<String>,
) -> Result<Value> {
    let config = &runbook.config;
    let options = &runbook.config.workflow;
    let setup = rules::setup(runbook)?;
    let name = runbook.source.name.as_str();
    let is_usual = usual_config(repo).map_or(CONFIG_PATHS.contains(&name), |usual| usual == name);
    let crons = options
        .schedule
        .iter()
        .map(|it| it.cron.split_whitespace().collect::<Vec<_>>().join(" "));
    // The actions that the workflow names are those of its own commit, whichever is tested.
    let local = setup.iter().map(String::as_str).chain([action.as_str()]);
    let local = local
        .filter_map(|it| it.strip_prefix("./"))
        .map(|it| if it.is_empty() { "action.yml" } else { it });
    let local = local.filter(|path| !path.starts_with(".github/"));
    Ok(json!({
        "name": options.file_name().rsplit_once('.').map(|(stem, _)| stem),
        "action": action.as_str(),
        "config": (!is_usual).then_some(name),
        "setup": setup,
        "own_folders": Vec::from_iter([".github", ".pretag"].into_iter().chain(local)),
        "submodules": repo.has_submodules()?,
        "lfs": repo.has_lfs_files()?,
        "runs_on": usual_runner(config),
        "overhead_minutes": OVERHEAD_MINUTES,
        "artifact_prefix": PREFIX,
        "job_variable": JOB_VARIABLE,
        "wiring": jobs.wiring(),
        "crons": Vec::from_iter(crons),
        "all_secrets": secrets,
        "takes_turns": jobs.take_turns(),
        "builds": jobs.builds,
        "jobs": jobs.all,
        "record": {
            "setup": setup.as_ref().filter(|_| config.record.regenerate.is_some()),
            "environment": options.record_environment,
            "token_secret": options.token_secret,
            "app": options.app,
            "attests": jobs.signing.as_ref().is_some_and(|signing| signing.attests),
            "key_secret": options.sign_key_secret,
        },
    }))
}

fn fill(template: &str, context: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("slug", slug);
    environment.add_filter("yaml", |value: minijinja::Value| {
        yaml::inline(&json!(value))
    });
    // By its address in the context, since the engine's own tables lose the order of their keys.
    let whole = context.clone();
    environment.add_function("nested", move |pointer: &str, depth: usize, note: &str| {
        yaml::nested(whole.pointer(pointer).unwrap_or(&Value::Null), depth, note)
    });
    // GitHub's expressions open with the template's own delimiter.
    let template = template.replace("${{", "{{ '${{' }}");
    let text = environment.render_str(&template, Serde(context));
    let text = text.or_internal(|| "cannot write the workflow")?;
    Ok(text.trim().to_owned() + "\n")
}

fn warnings(runbook: &Runbook, jobs: &Jobs) -> Vec<String> {
    let is_hosted = |labels: &[String]| {
        !labels
            .iter()
            .any(|it| it.eq_ignore_ascii_case("self-hosted"))
    };
    let long = jobs
        .all
        .iter()
        .filter(|job| job.minutes > HOSTED_MINUTES && is_hosted(&job.placement.runs_on));
    let long = long.map(|job| {
        format!(
            "the job of {} may take {} minutes, and a hosted runner stops after six hours; lower the gate's `timeout` or `trials`, or give it a self-hosted `runs-on`",
            job.placement.gate, job.minutes
        )
    });
    let config = &runbook.config;
    let unwatched = config.tools.iter().filter(|(_, tool)| {
        tool.track.is_some() && tool.latest.is_none() && !config.workflow.schedule.is_empty()
    });
    let unwatched = unwatched.map(|(name, _)| {
        format!(
            "a schedule cannot notice a new version of {name}; give `[tools.{name}]` a `latest`"
        )
    });
    let rotating: BTreeSet<_> = jobs.all.iter().flat_map(|job| &job.rotating).collect();
    let unsaved = rotating
        .into_iter()
        .filter(|name| config.secrets[*name].write_back.is_none());
    let unsaved = unsaved.map(|name| {
        format!("a job cannot hand on the rotated {name}; give `[secrets.{name}]` a `write-back`")
    });
    let has_identity =
        |job: &&Job| job.placement.keys.permissions.get("id-token") == Some(&Access::Write);
    let impostors = jobs
        .all
        .iter()
        .filter(|job| config.trust.workflow.is_some() && has_identity(job));
    let impostors = impostors.map(|job| {
        format!(
            "the job of {} has `id-token`, so it can attest any record as this workflow",
            job.placement.gate
        )
    });
    let unsigned = runbook
        .lanes
        .iter()
        .find(|lane| jobs.signing.is_none() && lane.evidence() != EvidenceRule::Any);
    let unsigned = unsigned.map(|lane| {
        format!("the workflow signs nothing, so its passes of {} will not count; set `sign-key-secret`, or `workflow` in [trust]", lane.gate)
    });
    let misplaced = runbook.lanes.iter().filter(|lane| !lane.steps.is_empty()).filter_map(|lane| {
let wanted = lane.settings.platform.as_ref()?;
let found = system_of(&runner(lane, config))?;
(wanted != found).then(|| format!("{} is for {wanted} and gets a {found} runner, where it is blocked; correct its `runs-on`", lane.gate))
});
    // A gate may have several jobs.
    let all = long
        .chain(misplaced)
        .chain(unwatched)
        .chain(unsaved)
        .chain(impostors)
        .chain(unsigned);
    Vec::from_iter(IndexSet::<String>::from_iter(all))
}
