//! Files that an earlier workflow run has uploaded.

use std::fs;

use super::{CONFIG, forget_files, lines, record};
use crate::action::step;
use crate::dispatch::zip_of;
use crate::standin::{Artifact, Run, StandIn};
use crate::support::Sandbox;

/// A clone with the records of run 1, whose files only GitHub has.
fn after_a_run() -> (Sandbox, StandIn) {
    let sandbox = Sandbox::new(CONFIG).with_env("GITHUB_RUN_ID", "1");
    sandbox.run(&[]).exits(0);
    let artifact = Artifact::new(
        "pretag-receipts-all",
        zip_of(&sandbox.path("pretag-receipts")),
    );
    record(&sandbox);
    forget_files(&sandbox);
    let hub = StandIn::start(&sandbox);
    hub.state().actions.runs.push(Run {
        artifacts: vec![artifact],
        ..Run::default()
    });
    (hub.connect(sandbox), hub)
}

#[test]
fn a_seal_fetches_the_files_from_the_run_that_produced_them() {
    let (sandbox, _hub) = after_a_run();
    sandbox
        .pretag(&["seal", "v1.0.0", "--artifacts", "../out"])
        .exits(0);
    assert_eq!(
        sandbox.read("../out/app.pkg").trim(),
        lines(&sandbox, "built")[0]
    );
}

#[test]
fn the_plan_job_builds_again_only_once_the_artifact_has_expired() {
    let (sandbox, hub) = after_a_run();
    let plan = step(&sandbox, "plan", &[("lanes", "peer/old")]).exits(0);
    assert_eq!(plan.outputs["lanes"], "peer/old");
    assert!(plan.outputs["artifact-name"].starts_with("pretag-files-"));

    fs::remove_dir_all(sandbox.path(".git/pretag")).unwrap();
    hub.state().actions.runs[0].artifacts[0].expired = true;
    let plan = step(&sandbox, "plan", &[("lanes", "peer/old")]).exits(0);
    assert_eq!(plan.outputs["lanes"], "pack peer/old");
    assert!(!plan.outputs.contains_key("artifact-name"));
}
