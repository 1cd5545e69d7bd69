//! Points out what will probably go wrong in a workflow that can still be generated.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use indexmap::IndexSet;
use regex::Regex;

use super::job::HOSTED_RUNNER_MINUTES;
use super::jobs::WorkflowJobs;
use super::runner_labels::{labels_for_lane, platform_of};
use crate::config::{Access, Config, EvidenceRule};
use crate::lanes::Runbook;
use crate::support::text::decode;

/// A set, because the jobs and lanes of one gate would repeat the same warning.
type WarningSet = IndexSet<String>;

pub fn warnings(root: &Path, runbook: &Runbook, jobs: &WorkflowJobs) -> Vec<String> {
    let config = &runbook.config;
    let mut warnings = WarningSet::new();
    warn_of_long_jobs(jobs, &mut warnings);
    warn_of_wrong_platforms(runbook, &mut warnings);
    warn_of_unwatched_tools(config, &mut warnings);
    warn_of_lost_rotations(config, jobs, &mut warnings);
    warn_of_gates_that_can_attest(config, jobs, &mut warnings);
    warn_of_unsigned_passes(runbook, jobs, &mut warnings);
    warn_of_token_files(jobs, &mut warnings);
    warn_of_unattended_merges(config, &mut warnings);
    warn_of_callers(root, config, &mut warnings);
    warnings.into_iter().collect()
}

/// GitHub does not start a workflow whose call grants less than the called jobs ask for.
fn warn_of_callers(root: &Path, config: &Config, warnings: &mut WarningSet) {
    let call = format!("./{}", config.workflow.path());
    let grant = Regex::new(r"actions\W+(read|write)|write-all").expect("a valid pattern");
    let entries = fs::read_dir(root.join(".github/workflows")).into_iter();
    for entry in entries.flatten().flatten() {
        let bytes = fs::read(entry.path()).unwrap_or_default();
        let text = decode(&bytes);
        if text.contains(&call) && !grant.is_match(&text) {
            warnings.insert(format!(
                "{} calls this workflow, and GitHub will refuse to start it; \
                 add `actions: read` to the permissions of the calling job",
                entry.file_name().display()
            ));
        }
    }
}

fn warn_of_long_jobs(jobs: &WorkflowJobs, warnings: &mut WarningSet) {
    for job in &jobs.gate_jobs {
        let labels = &job.placement.runs_on;
        let is_self_hosted = labels
            .iter()
            .any(|label| label.eq_ignore_ascii_case("self-hosted"));
        if job.timeout_minutes > HOSTED_RUNNER_MINUTES && !is_self_hosted {
            warnings.insert(format!(
                "the job of {} may take {} minutes, and a hosted runner stops after six hours; \
                 lower the gate's `timeout` or `trials`, or give it a self-hosted `runs-on`",
                job.placement.gate, job.timeout_minutes
            ));
        }
    }
}

fn warn_of_wrong_platforms(runbook: &Runbook, warnings: &mut WarningSet) {
    for lane in runbook.lanes.iter().filter(|lane| !lane.steps.is_empty()) {
        if let Some(wanted) = &lane.settings.platform
            && let Some(actual) = platform_of(&labels_for_lane(lane, &runbook.config))
            && wanted != actual
        {
            warnings.insert(format!(
                "{} is for {wanted} and gets a {actual} runner, where it is blocked; \
                 correct its `runs-on`",
                lane.gate
            ));
        }
    }
}

fn warn_of_unwatched_tools(config: &Config, warnings: &mut WarningSet) {
    if config.workflow.schedule.is_empty() {
        return;
    }
    for (name, tool) in &config.tools {
        if tool.tracked_at().is_some() && !tool.knows_latest() {
            warnings.insert(format!(
                "a schedule cannot notice a new version of {name}; give `[tools.{name}]` a `package` or a `latest`"
            ));
        }
    }
}

/// Google's login action leaves the means to get the job's OIDC tokens in the workspace.
fn warn_of_token_files(jobs: &WorkflowJobs, warnings: &mut WarningSet) {
    for job in &jobs.gate_jobs {
        for step in &job.placement.keys.setup {
            let action = step["uses"].as_str().unwrap_or_default();
            let option = &step["with"]["create_credentials_file"];
            if action.starts_with("google-github-actions/auth@")
                && option != "false"
                && option != false
            {
                warnings.insert(format!(
                    "the setup of {} writes gha-creds-*.json, which any step of the lane can read; \
                     give it `create_credentials_file = \"false\"`, and export an access token",
                    job.placement.gate
                ));
            }
        }
    }
}

fn warn_of_unattended_merges(config: &Config, warnings: &mut WarningSet) {
    if config.record.auto_merge && config.workflow.write_secret().is_none() {
        warnings.insert(
            "with the workflow's own token, `auto-merge` waits for a person to approve the pull \
             request's checks, and the merge starts no workflow; set `app` or `token-secret` under [workflow]"
                .to_owned(),
        );
    }
}

fn warn_of_lost_rotations(config: &Config, jobs: &WorkflowJobs, warnings: &mut WarningSet) {
    let rotating: BTreeSet<_> = jobs
        .gate_jobs
        .iter()
        .flat_map(|job| &job.rotating)
        .collect();
    for name in rotating {
        if config.secrets[name].write_back.is_none() {
            warnings.insert(format!(
                "a job cannot hand on the rotated {name}; give `[secrets.{name}]` a `write-back`"
            ));
        }
    }
}

fn warn_of_gates_that_can_attest(config: &Config, jobs: &WorkflowJobs, warnings: &mut WarningSet) {
    if config.trust.workflow.is_none() {
        return;
    }
    for job in &jobs.gate_jobs {
        if job.placement.keys.permissions.get("id-token") == Some(&Access::Write) {
            warnings.insert(format!(
                "the job of {} has `id-token`, so it can attest any record as this workflow",
                job.placement.gate
            ));
        }
    }
}

fn warn_of_unsigned_passes(runbook: &Runbook, jobs: &WorkflowJobs, warnings: &mut WarningSet) {
    if jobs.signing.is_none()
        && let Some(lane) = runbook
            .lanes
            .iter()
            .find(|lane| lane.evidence() != EvidenceRule::Any)
    {
        warnings.insert(format!(
            "the workflow signs nothing, so its passes of {} will not count; \
             set `sign-key-secret`, or `workflow` in [trust]",
            lane.gate
        ));
    }
}
