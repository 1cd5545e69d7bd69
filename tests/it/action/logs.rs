//! Receipts that GitHub would not store, and that a job keeps in its log.

use super::planning::connected;
use super::{Step, step};
use crate::standin::{Run, StandIn};
use crate::support::{Sandbox, files_under};

/// Runs the lane as a job whose upload is refused, and returns the lines for its log.
fn run_without_upload(sandbox: &Sandbox, lane: &str, handoff: &str) -> String {
    step(sandbox, "run", &[("lanes", lane), ("handoff", handoff)]);
    step(sandbox, "copy-to-log", &[("log-file", "../log")]).exits(0);
    // The next job has a new clone.
    sandbox.shell("rm -rf pretag-receipts .git/pretag");
    sandbox.read("../log")
}

fn end_job(hub: &StandIn, output: &str) {
    let lines = output.split(['\r', '\n']);
    let log = lines.map(|line| format!("2026-01-01T00:00:00Z {line}\n"));
    hub.state().actions.runs = vec![Run {
        stages: vec![("failure", vec![("live", "failure")])],
        logs: vec![log.collect()],
        ..Run::default()
    }];
}

fn copy_from_logs(sandbox: &Sandbox, handoff: &str) -> Step {
    step(sandbox, "copy-from-logs", &[("handoff", handoff)])
}

#[test]
fn a_fail_in_the_log_of_an_earlier_attempt_is_recorded_beside_the_reruns_pass() {
    let (sandbox, hub) =
        connected("gates.live.run = 'test -e ~/mended'\ngates.other.run = 'false'");
    let sandbox = sandbox.with_env("GITHUB_RUN_ID", "1");
    let handoff = &step(&sandbox, "plan", &[("lanes", "live")]).outputs["handoff"];
    let fail = run_without_upload(&sandbox, "live", handoff);
    let of_another_call = run_without_upload(&sandbox, "other", handoff);
    end_job(&hub, &format!("{fail}{of_another_call}"));

    let sandbox = sandbox.with_env("GITHUB_RUN_ATTEMPT", "2");
    sandbox.write("../home/mended", "");
    step(&sandbox, "run", &[("lanes", "live"), ("handoff", handoff)]).exits(0);
    copy_from_logs(&sandbox, handoff).exits(0);
    let inputs = [("handoff", handoff.as_str()), ("base", "main")];
    step(&sandbox, "record", &inputs).exits(0);
    hub.merge(1);
    sandbox.git(&["pull", "-q"]);
    assert_eq!(files_under(&sandbox.path(".pretag/records")).len(), 2);

    // Whoever reads only part of a copy cannot know that it was no fail.
    end_job(&hub, &fail[..200]);
    let damaged = copy_from_logs(&sandbox, handoff).exits(4);
    damaged.ran.says("may be a fail");
}

#[test]
fn the_workflow_takes_no_pass_from_a_log_and_a_lanes_output_is_never_a_copy() {
    let (sandbox, hub) = connected(
        r#"gates.live.run = 'test ! -e ~/copy || { tr "\n" "\r" <~/copy | sed "s/^/x\r/"; false; }'"#,
    );
    let sandbox = sandbox.with_env("GITHUB_RUN_ID", "1");
    let handoff = &step(&sandbox, "plan", &[]).outputs["handoff"];
    let pass = run_without_upload(&sandbox, "live", handoff);
    end_job(&hub, &pass);
    copy_from_logs(&sandbox, handoff).exits(0);
    assert!(!sandbox.path("pretag-receipts").exists());
    sandbox.pretag(&["show", "--run", "1"]).says("live");

    sandbox.write("../home/copy", &pass);
    let echoed = step(&sandbox, "run", &[]).exits(1).ran.output();
    assert!(echoed.contains("pretag-receipt-copy"), "{echoed}");
    end_job(&hub, &echoed);
    sandbox.shell("rm -r pretag-receipts; pretag show --run 1 || true; ! ls pretag-receipts/*.zip");
}
