//! Tracked tools, renamed gates, and top-level variables in gates.

use super::LIVE;
use crate::support::Sandbox;

/// The tool's version is in `cli` in HOME, and the gate fails with one that ends in 9.
fn tracking(tool_keys: &str, step_keys: &str) -> Sandbox {
    let sandbox = Sandbox::new(&format!(
        r#"
        tools.cli = {{ version = "cat ~/cli", track = "minor"{tool_keys} }}
        [gates.live]
        watch = ["src"]
        tools = ["cli"]
        steps = [{{ run = "true"{step_keys} }}, {{ run = 'echo call >> ~/bill; ! grep -q "9$" ~/cli' }}]
        "#
    ));
    sandbox.try_with("2.1.0");
    sandbox
}

impl Sandbox {
    fn try_with(&self, version: &str) {
        self.write("../home/cli", version);
        self.run_and_commit(&[]);
    }
}

#[test]
fn an_upgrade_is_pending_and_only_latest_calls_it_stale() {
    let sandbox = tracking("", "");
    sandbox.write("../home/cli", "2.1.5");
    assert!(sandbox.run(&["--pending"]).exits(0).ids().is_empty());
    sandbox.write("../home/cli", "2.2.0");
    sandbox.pretag(&["check"]).exits(0);
    let verdict = sandbox
        .pretag(&["check", "--latest", "--format=json"])
        .exits(1)
        .says("cli 2.2.0 has no result");
    assert_eq!(verdict.lane("live")["state"], "stale");
    sandbox.pretag(&["seal", "v1", "--latest"]).exits(1);
    for _ in 0..2 {
        sandbox.run(&["--pending"]).exits(0);
    }
    sandbox.pretag(&["record"]).exits(0);
    sandbox.pretag(&["check", "--latest"]).exits(0);
    assert_eq!(sandbox.calls(), 2);
}

#[test]
fn an_old_version_is_not_paid_for_again_and_a_failing_latest_is_not_current() {
    for step_keys in ["", ", installs = ['cli']"] {
        let sandbox = tracking(", latest = 'cat ~/latest'", step_keys);
        sandbox
            .run(&["--pending"])
            .exits(3)
            .says("its `latest` failed");
        sandbox.pretag(&["check", "--latest"]).exits(1);
        sandbox.write("../home/latest", "2.2.0");
        sandbox
            .run(&["--pending"])
            .ends(&[("live", "blocked tool-version")])
            .says("cli 2.1.0")
            .says("cli 2.2.0");
        assert_eq!(sandbox.calls(), 1);
        sandbox.write("../home/cli", "2.2.0");
        sandbox.run(&["--pending"]).ends(&[("live", "pass")]);
    }
}

#[test]
fn a_fail_on_a_newer_version_stands_and_is_disclosed_once_stale() {
    let sandbox = tracking("", "");
    sandbox.try_with("2.2.9");
    sandbox.try_with("2.2.5");
    sandbox.try_with("2.1.0");
    sandbox.pretag(&["check"]).exits(1).says("cli 2.2.9");
    sandbox.change_app("other content");
    sandbox.try_with("2.1.1");
    sandbox
        .pretag(&["check", "--notes"])
        .exits(0)
        .says("failed with cli 2.2.9")
        .says("cli 2.1.1");
    sandbox
        .shell("pretag seal v1; pretag seal v1 --check; pretag seal v1 --notes")
        .says("failed with cli 2.2.9");
    // It borrows the version of a stale record, which its seal must then name.
    sandbox.shell("pretag attest live --waive --note known; pretag record; pretag seal v2; pretag seal v2 --check");
}

#[test]
fn an_old_release_learns_of_a_new_version() {
    let sandbox = tracking("", "");
    sandbox.shell("pretag seal v1; git tag v1");
    sandbox.change_app("the next release");
    assert!(
        sandbox
            .run(&["--at=v1", "--pending"])
            .exits(0)
            .ids()
            .is_empty()
    );
    sandbox.write("../home/cli", "3.0.9");
    sandbox.run(&["--at=v1", "--pending"]).exits(1);
    assert_eq!(
        sandbox.receipt("live")["commit"],
        sandbox.git(&["rev-parse", "v1"])
    );
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    sandbox
        .pretag(&["check", "v1^{}", "--records-from=main"])
        .exits(1);
    sandbox.has_released(&["v1"]);
}

#[test]
fn track_and_latest_change_no_fingerprint() {
    let sandbox = tracking("", "");
    sandbox.write(
        "pretag.toml",
        sandbox
            .read("pretag.toml")
            .replace("track = \"minor\"", "track = \"patch\", latest = \"false\""),
    );
    sandbox.pretag(&["check"]).exits(0);
    sandbox.write(
        "pretag.toml",
        sandbox
            .read("pretag.toml")
            .replace("track = \"patch\", ", ""),
    );
    sandbox
        .pretag(&["check"])
        .exits(2)
        .says("means nothing without `track`");
}

#[test]
fn a_renamed_gate_keeps_its_passes_and_its_fails() {
    let sandbox = Sandbox::new(&format!("{LIVE}lanes.n = [1, 2]"));
    sandbox.run_and_commit(&[]);
    sandbox.pretag(&["attest", "live/2", "--fail"]).exits(0);
    let renamed = sandbox
        .read("pretag.toml")
        .replace("gates.live]", "gates.e2e]\nformerly = ['live']");
    sandbox.write("pretag.toml", &renamed);
    for _ in 0..2 {
        let verdict = sandbox.pretag(&["check", "--format=json"]).exits(1);
        assert_eq!(
            ["e2e/1", "e2e/2"].map(|id| verdict.lane(id)["state"].clone()),
            ["pass", "fail"]
        );
        sandbox.pretag(&["record"]).exits(0);
    }
    sandbox.write("pretag.toml", renamed + LIVE);
    sandbox
        .pretag(&["plan"])
        .exits(2)
        .says("cannot be an earlier name");
}

#[test]
fn a_gate_depends_on_the_top_level_variables_that_it_reads() {
    let sandbox = Sandbox::new(
        r#"
        vars = { release = { file = "VERSION", matches = '.+' }, home-dir = "src", other = "x" }
        [gates.template]
        watch = ["{{ vars.home_dir }}"]
        steps = [{ run = ["echo", "{{ vars.release }}"], expect = [{ equals = "1.0" }, { jq = ". == 1" }] }]
        [gates.script]
        watch = ["src"]
        run = 'test "$LANE_VARS_RELEASE" = 1.0'
        [gates.neither]
        watch = ["src"]
        description = "For {{ vars.release }}"
        run = "true"
        "#,
    );
    sandbox.write("VERSION", "1.0");
    sandbox.commit();
    sandbox.run_and_commit(&[]);
    sandbox.write(
        "pretag.toml",
        sandbox.read("pretag.toml").replace("\"x\"", "\"y\""),
    );
    sandbox.pretag(&["check"]).exits(0);
    sandbox.write("VERSION", "1.1");
    let verdict = sandbox
        .pretag(&["check", "--format=json"])
        .says("`vars.release`");
    assert_eq!(
        ["template", "script", "neither"].map(|id| verdict.lane(id)["state"].clone()),
        ["stale", "stale", "pass"]
    );
    sandbox.pretag(&["check", "HEAD"]).exits(0);
    sandbox.write(
        "pretag.toml",
        sandbox
            .read("pretag.toml")
            .replace("vars.release", "vars.relese"),
    );
    sandbox.pretag(&["plan"]).exits(2);
}

#[test]
fn a_fail_is_not_paid_for_again_while_latest_is_ahead() {
    let sandbox = tracking(", latest = 'echo 2.2.0'", "");
    sandbox.try_with("2.1.9");
    sandbox
        .run(&["--pending"])
        .ends(&[("live", "blocked tool-version")])
        .says("2.2.0");
    assert_eq!(sandbox.calls(), 2);
}

#[test]
fn a_pass_clears_a_fail_only_if_it_is_as_high_in_every_tool() {
    let sandbox = tracking("", "");
    sandbox.edit("pretag.toml", "[\"cli\"]", "['host', 'cli']");
    sandbox.edit(
        "pretag.toml",
        "[gates",
        "tools.host = { version = 'cat ~/host', track = 'minor' }\n[gates",
    );
    sandbox.commit();
    for (host, cli, exit) in [
        ("1.0.1", "2.1.9", 1),
        ("1.0.2", "2.1.1", 1),
        ("1.0.2", "2.1.10", 0),
    ] {
        sandbox.write("../home/host", host);
        sandbox.try_with(cli);
        sandbox.pretag(&["check"]).exits(exit);
    }
}

#[test]
fn a_result_under_a_later_name_counts_for_the_older_commit() {
    let sandbox = tracking("", "");
    sandbox.git(&["tag", "v1"]);
    sandbox.edit(
        "pretag.toml",
        "[gates.live]",
        "[gates.new]\nformerly = ['live']",
    );
    sandbox.commit();
    sandbox.write("../home/cli", "2.1.9");
    let check = || sandbox.pretag(&["check", "v1", "--records-from", "HEAD"]);
    sandbox.run(&[]).exits(1);
    check().exits(1);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    check().exits(1).says("pretag run --pending --at ");
    sandbox.pretag(&["seal", "v1"]).exits(1);
    sandbox.try_with("2.1.10");
    sandbox.pretag(&["seal", "v1"]).exits(0);
    sandbox
        .pretag(&["seal", "v1", "--notes"])
        .says("had failed once");
    sandbox.pretag(&["seal", "v1", "--check"]).exits(0);
}

#[test]
fn easier_trials_than_for_the_last_release_are_disclosed() {
    let sandbox = Sandbox::new(&format!("{LIVE}trials = {{ run = 2, pass = 2 }}"));
    sandbox.run_and_commit(&[]);
    sandbox.pretag(&["seal", "v1"]).exits(0);
    sandbox.edit("pretag.toml", "run = 2", "run = 3");
    sandbox
        .pretag(&["check"])
        .says("`trials` was 2 of 2 and is 2 of 3");
}
