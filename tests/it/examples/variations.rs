//! The parts of the example runbooks that run on request, or that write the project's own pages.

use super::{backends, broken, edit, example, record_and_check};
use crate::support::{KEY, Sandbox, read_json};

fn recorded(sandbox: &Sandbox, lane: &str) -> serde_json::Value {
    let ran = sandbox.pretag(&["record", "--format", "json"]).exits(0);
    read_json(&sandbox.path(ran.lane(lane)["record"].as_str().unwrap()))
}

#[test]
fn backends_run_only_reviewed_code_without_ci_and_stop_at_a_spent_key() {
    let sandbox = backends().with_env("CI", "true");
    let lane = "live/grok/direct";
    let adapter = |to, lanes| broken(&sandbox, ["adapters/grok", "cat marker.txt", to], &[lanes]);
    adapter("test -z \"${CI-}\" && cat marker.txt", lane).exits(0);
    adapter("echo 'Credit balance is too low'; exit 1", "live/grok")
        .ends(&[
            (lane, "blocked quota"),
            ("live/grok/workflow", "blocked quota"),
        ])
        .says("not started: live/grok/direct was blocked");
    sandbox.git(&["switch", "-qc", "topic"]);
    adapter("cat ./marker.txt", lane).ends(&[(lane, "blocked environment")]);
}

#[test]
fn backends_want_a_harness_or_every_sitting_only_when_required() {
    let sandbox = backends();
    let state = |required: &[&str], lane| {
        let args = [&["check", "--format", "json"], required].concat();
        sandbox.pretag(&args).lane(lane)["state"].clone()
    };
    assert_eq!(state(&[], "harness"), "not-required");
    assert_eq!(state(&["--require", "harness"], "harness"), "missing");
    sandbox.run(&["harness"]).exits(0);
    sandbox
        .pretag(&["attest", "routing/claude+codex", "--pass"])
        .exits(0);
    sandbox.pretag(&["record"]).exits(0);
    assert_eq!(state(&[], "harness"), "pass");
    assert_eq!(
        state(&["--require", "routing"], "routing/gemini+grok"),
        "missing"
    );
    let checklist = sandbox.read("RELEASING.md");
    for line in [
        "- [x] `routing/claude+codex`",
        "- [ ] `settings`",
        "  - A task is routed to each of gemini",
    ] {
        assert!(checklist.contains(line), "{checklist}");
    }
}

#[test]
fn workers_show_the_supported_range_and_record_a_blocker_in_full() {
    let sandbox = example("workers");
    sandbox.run(&["worker"]).exits(0);
    record_and_check(&sandbox);
    let page = sandbox.read("SUPPORT.md");
    assert!(
        page.contains("`>=0.84.2 <0.85.0`")
            && page.contains("tab: pass with 0.84.3 on 20")
            && page.contains("2026-03-02"),
        "{page}"
    );

    std::fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    edit(
        &sandbox,
        "bin/mux",
        "answer) cat",
        "answer) echo nested session; exit 7; cat",
    );
    sandbox.run(&["worker/tab"]).exits(3);
    let record = recorded(&sandbox, "worker/tab");
    assert_eq!(
        record["reason"]["rule"],
        "the host refuses nested sessions (issue 61)"
    );
    let steps = &record["steps"];
    assert_eq!(steps[3]["command"], "bin/mux answer {{ worker }}");
    assert_eq!(
        (steps[3]["exit_code"].as_i64(), steps[7]["outcome"].as_str()),
        (Some(7), Some("pass"))
    );
}

#[test]
fn a_skill_is_graded_in_trials_upgraded_in_turn_and_ticked_off_in_its_plan() {
    let sandbox = example("skill").with_env("AGENT_KEY", KEY);
    let ran = sandbox
        .run(&["quality", "upgrade", "chain/terminal", "--allow-paid"])
        .exits(0);
    assert_eq!(ran.lane("quality")["spend"], 0.4);
    record_and_check(&sandbox);
    let workflow = sandbox.pretag(&["workflow", "--check", "--action=./"]);
    workflow.says("cron: \"17 6 1 * *\"");
    let plan = sandbox.read("docs/plan.md");
    assert!(
        plan.contains("- [x] The chain runs in the terminal\n- [ ] The chain runs in the editor"),
        "{plan}"
    );
    let grader = |to| {
        broken(
            &sandbox,
            ["bin/grader", "4}, \"inconclusive\": false", to],
            &["quality"],
        )
    };
    grader("3}, \"inconclusive\": false").ends(&[("quality", "fail expectation")]);
    grader("0}, \"inconclusive\": true").ends(&[("quality", "blocked environment")]);
    broken(&sandbox, ["bin/agent", "${AGENT_KEY:?}", ""], &["upgrade"]).ends(&[
        ("upgrade/resumed", "pass"),
        ("upgrade/signed-out", "fail exit"),
    ]);
}

#[test]
fn hosts_keep_totals_and_digests_and_are_checked_after_the_tag() {
    let sandbox = example("hosts");
    let lane = "host/0.4.0/host-first";
    sandbox.run(&[lane]).exits(0);
    let record = recorded(&sandbox, lane);
    assert_eq!(record["steps"][1]["tests"][0]["passed"], 4);
    let digest = &record["receipt"]["files"]["files/junit.xml"];
    assert!(digest.is_string() && *digest == sandbox.receipt(lane)["files"]["files/junit.xml"]);

    sandbox.git(&["tag", "v0.1.0"]);
    edit(&sandbox, "package.json", "0.1.0", "0.2.0");
    let ran = sandbox
        .run(&["--at", "v0.1.0", "--profile", "after-tag"])
        .exits(0);
    ran.ends(&[
        ("published/package", "pass"),
        ("published/badge", "fail expectation"),
    ])
    .says("0.1.0");
}
