//! The example runbooks: as they are, and with their programs broken in the way that each fears.

mod variations;

use crate::standin::StandIn;
use crate::support::{KEY, Ran, Sandbox, files_under, project_path};

fn example(name: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    let source = project_path("fixtures/examples").join(name);
    for file in files_under(&source) {
        let path = file.strip_prefix(&source).unwrap().to_str().unwrap();
        sandbox.write(path, "");
        std::fs::copy(&file, sandbox.path(path)).unwrap();
    }
    sandbox.commit();
    sandbox
}

/// Commits a change to one of the example's files.
#[track_caller]
fn edit(sandbox: &Sandbox, path: &str, from: &str, to: &str) {
    let text = sandbox.read(path);
    assert!(text.contains(from), "no `{from}` in {path}");
    sandbox.write(path, text.replace(from, to));
    sandbox.commit();
}

/// Runs lanes with one edit in place.
#[track_caller]
fn broken(sandbox: &Sandbox, [path, from, to]: [&str; 3], lanes: &[&str]) -> Ran {
    edit(sandbox, path, from, to);
    let ran = sandbox.run(&[&["--allow-paid"], lanes].concat());
    sandbox.git(&["reset", "-q", "--hard", "HEAD~"]);
    ran
}

#[track_caller]
fn record_and_check(sandbox: &Sandbox) -> Ran {
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    sandbox.pretag(&["check", "HEAD"])
}

fn backends() -> Sandbox {
    let names = ["CLAUDE", "CODEX", "GEMINI", "GROK", "MUSE", "OPENCODE"];
    names.iter().fold(example("backends"), |sandbox, name| {
        sandbox.with_env(&format!("{name}_KEY"), &format!("{KEY}{name}"))
    })
}

#[test]
fn backends_are_released_and_a_changed_adapter_asks_for_its_own_lanes() {
    let sandbox = backends();
    let ran = sandbox
        .run(&["--profile", "release", "--allow-paid", "-j4"])
        .exits(0);
    assert_eq!(ran.ids().len(), 20);
    assert!(sandbox.receipt("live/muse/direct")["spend"].is_null());
    assert_eq!(ran.lane("live/grok/direct")["spend"], 0.02);
    record_and_check(&sandbox)
        .exits(1)
        .says("pretag attest settings");
    sandbox.pretag(&["attest", "settings", "--pass"]).exits(0);
    record_and_check(&sandbox).exits(0);

    edit(&sandbox, "adapters/grok", "0.02", "0.03");
    let pending = sandbox.run(&["--pending", "--allow-paid"]).exits(0).ids();
    assert_eq!(
        pending,
        [
            "unit",
            "live/grok/direct",
            "live/grok/workflow",
            "live/grok/interrupt"
        ]
    );
    record_and_check(&sandbox).exits(0);
    assert!(sandbox.run(&["--pending"]).exits(0).ids().is_empty());
}

#[test]
fn backends_that_only_seem_to_work_fail() {
    let sandbox = backends();
    broken(
        &sandbox,
        ["adapters/codex", "cat marker.txt", "cat"],
        &["live/*/direct"],
    )
    .ends(&[
        ("live/codex/direct", "fail expectation"),
        ("live/claude/direct", "pass"),
    ]);
    broken(
        &sandbox,
        [
            "adapters/grok",
            "cat marker.txt",
            "tee notes.txt < marker.txt",
        ],
        &["live/grok/direct"],
    )
    .ends(&[("live/grok/direct", "fail expectation")])
    .says("changed notes.txt");
    let ran = broken(
        &sandbox,
        [
            "bin/delegate",
            "kill \"$backend\"",
            "echo \"$backend\" > \"$LANE_REPO/../orphan\"",
        ],
        &["live/muse"],
    );
    ran.ends(&[
        ("live/muse/interrupt", "fail leaked-process"),
        ("live/muse/workflow", "pass"),
    ]);
    assert!(!sandbox.is_alive("../orphan"));
    broken(
        &sandbox,
        ["bin/picker", "elif [[ -n $search ]]", "elif false"],
        &["picker"],
    )
    .ends(&[("picker", "fail expectation")])
    .says("waiting for the screen to show `6 backends`");
}

#[test]
fn workers_answer_and_are_cleaned_up() {
    let sandbox = example("workers");
    sandbox.run(&[]).exits(0);
    record_and_check(&sandbox).exits(0);
    assert!(sandbox.read("docs/compatibility.md").contains("0.84.3"));
}

#[test]
fn workers_that_linger_or_take_bystanders_along_fail() {
    let sandbox = example("workers");
    let lane = "worker/tab";
    let mux = |from, to| broken(&sandbox, ["bin/mux", from, to], &[lane]);
    mux("v0.84.3", "v0.85.0").ends(&[(lane, "blocked tool-version")]);
    mux("kill -- ", "echo > /dev/null ").ends(&[(lane, "fail leaked-process")]);
    mux(
        "stop \"$state/$2.pid\"",
        "for all in \"$state\"/*.pid; do stop \"$all\"; done",
    )
    .ends(&[(lane, "fail expectation")])
    .says("stop the worker, and only the worker");
    mux("$(cat \"$state/$1.answer\")", "a guess")
        .ends(&[(lane, "fail expectation")])
        .says("one question, then one result");
}

#[test]
fn a_skills_recorded_fail_ships_as_experimental_in_one_pull_request() {
    let sandbox = example("skill").with_env("AGENT_KEY", KEY);
    let hub = StandIn::start(&sandbox);
    let sandbox = hub.connect(sandbox);
    let ends = [
        ("dry", "pass"),
        ("chain/terminal", "pass"),
        ("chain/editor", "fail expectation"),
    ];
    sandbox
        .run(&["--allow-paid"])
        .exits(1)
        .ends(&ends)
        .says("A section is a placeholder");
    sandbox.pretag(&["record", "--pr"]).exits(0);
    assert_eq!(hub.pulls().len(), 1);
    hub.squash(1);
    sandbox.git(&["pull", "-q", "origin", "main"]);

    assert!(
        sandbox
            .read("docs/clients.md")
            .contains("| `editor`     | PRODUCTION    | EXPERIMENTAL | Needs")
    );
    assert!(
        sandbox
            .read("data/clients.json")
            .contains(r#""editor", "cells": ["PRODUCTION", "EXPERIMENTAL"]"#)
    );
    let skill = sandbox.read("skills/planner/SKILL.md");
    assert!(
        skill.contains("> terminal: PRODUCTION 20") && skill.contains("> editor: EXPERIMENTAL 20")
    );
    sandbox
        .pretag(&["check", "HEAD"])
        .exits(0)
        .says("chain/editor");
}

#[test]
fn a_skill_that_executes_its_dry_run_or_forgets_its_session_fails() {
    let sandbox = example("skill").with_env("AGENT_KEY", KEY);
    let agent = |from, to| broken(&sandbox, ["bin/agent", from, to], &["chain/terminal"]);
    agent("  printf 'NOT", "  touch plan.md; printf 'NOT").ends(&[
        ("dry", "fail expectation"),
        ("chain/terminal", "skipped needs"),
    ]);
    agent("\"$(cat \"$HOME/session\")\" \"$risks\"", "\"\" \"$risks\"")
        .ends(&[("chain/terminal", "fail expectation")])
        .says("in out/plan.md");
}

#[test]
fn hosts_say_which_release_they_last_ran_for() {
    let sandbox = example("hosts");
    sandbox.run(&[]).exits(0);
    assert!(
        sandbox.receipt("host/0.3.1/host-first")["steps"][1]
            .to_string()
            .contains("has no cancel event")
    );
    record_and_check(&sandbox).exits(0);
    edit(&sandbox, "package.json", "0.1.0", "0.2.0");
    sandbox.pretag(&["check", "HEAD"]).exits(0);
    edit(&sandbox, "src/extension.conf", "load-orders", "orders");
    sandbox
        .pretag(&["check", "HEAD"])
        .exits(1)
        .says("stale")
        .says("src/extension.conf");
    assert!(sandbox.read("docs/compatibility.md").contains("0.1.0"));
}

#[test]
fn hosts_whose_suite_skips_or_whose_pin_has_moved_do_not_pass() {
    let sandbox = example("hosts");
    let old = "host/0.3.1/extension-first";
    let new = "host/0.4.0/host-first";
    broken(
        &sandbox,
        ["bin/suite", "-d ${HOST_CHECKOUT-}", "-d ${HOST_DIR-}"],
        &[new],
    )
    .ends(&[(new, "fail expectation")])
    .says("0 passed, 0 failed, 4 skipped");
    broken(
        &sandbox,
        ["src/extension.conf", " extension-first", ""],
        &[old, new],
    )
    .ends(&[(old, "fail expectation"), (new, "pass")])
    .says("registers its commands");
    broken(&sandbox, ["bin/checkout", "4be77f02", "5c0ffee1"], &[new])
        .ends(&[(new, "blocked environment")]);
}

#[test]
fn the_demo_tells_its_story_in_a_screen() {
    // None of the user's own settings may reach the demo.
    let sandbox = Sandbox::empty()
        .with_env("DEMO_API_KEY", KEY)
        .with_env("HTTPS_PROXY", "http://127.0.0.1:1")
        .with_env("GIT_DIR", "/nowhere");
    let ran = sandbox
        .pretag(&["demo", "../a tour"])
        .exits(0)
        .says("pass live with lingo 2.0.0 (spent 0.02)")
        .says("debug: my key is sk-demo-")
        .says("lingo 2.7.0 is the first version on which live fails")
        .says("❌ fail: 2.11.0†, 2.7.0†");
    assert!(ran.output().lines().count() <= 45, "{}", ran.output());
    for line in ran.stdout.lines().rev().take(3) {
        let (_, path) = line.split_once(": ").unwrap();
        assert!(std::path::Path::new(path.trim()).is_file(), "{line}");
    }
    let support = crate::support::read_json(&sandbox.outside("a tour/site/support.json"));
    assert_eq!(support["releases"][0]["tools"]["lingo"]["2.7.0"], "pass");
    assert_eq!(support["releases"][1]["tools"]["lingo"]["2.7.0"], "fail");
    assert!(files_under(&sandbox.outside("home/.cache")).is_empty());
    sandbox
        .pretag(&["demo", "../a tour"])
        .exits(2)
        .says("not empty");
}
