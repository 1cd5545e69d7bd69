//! Testing shipped releases again: `--supported`, `prepare` and `--config-from`.

use serde_json::{Value, json};

use crate::support::{KEY, Ran, Sandbox};

/// The gate needs a file that git ignores.
const NEEDS_PACKAGES: &str = r#"
[gates.unit]
run = "bash vendor/check"
"#;

impl Sandbox {
    fn ship(&self, tag: &str) {
        self.change_app(tag);
        self.run_and_commit(&["--allow-paid"]);
        self.pretag(&["seal", tag]).exits(0);
        self.git(&["tag", tag]);
        self.commit();
    }

    fn add_to_config(&self, text: &str) {
        self.write("pretag.toml", self.read("pretag.toml") + text);
        self.commit();
    }

    fn row_of(&self, tag: &str) -> String {
        let page = self.read("docs/compatibility.md");
        let mut rows = page.lines();
        let row = rows.find(|row| row.starts_with(&format!("| {tag} ")));
        row.unwrap_or_else(|| panic!("{page}")).to_owned()
    }
}

/// Each result as its release, lane and outcome.
fn results(ran: &Ran) -> Value {
    let json = ran.json();
    let lanes = json["lanes"].as_array().unwrap().iter();
    lanes
        .map(|lane| json!([lane["release"], lane["lane"], lane["outcome"]]))
        .collect()
}

fn with_ignored_packages() -> Sandbox {
    let sandbox = Sandbox::new(NEEDS_PACKAGES);
    sandbox.write(".gitignore", "vendor\n");
    sandbox.write("vendor/check", "true\n");
    sandbox.ship("v1.0.0");
    sandbox
}

#[test]
fn each_supported_release_is_tested_within_one_budget() {
    let sandbox = Sandbox::new(
        r#"
        releases.supported = 2
        tools.cli = { version = "cat ~/cli", track = "minor" }
        [gates.live]
        tools = ["cli"]
        cost = "paid"
        steps = [{ run = 'echo 2; ! grep -q "^v1.1.* 3.0.0" <<<"$(cat src/app.txt) $(cat ~/cli)"', spend = { matches = '\d' } }]
        "#,
    );
    sandbox
        .pretag(&["run", "--supported"])
        .exits(2)
        .says("no release is sealed");
    sandbox.write("../home/cli", "2.0.0");
    for tag in ["v1.0.0", "v1.1.0", "v1.1.1", "v1.2.0", "v2.0.0-rc.1"] {
        sandbox.ship(tag);
    }
    let pending = ["--supported", "--pending", "--allow-paid"];
    assert_eq!(results(&sandbox.run(&pending).exits(0)), json!([]));

    sandbox.write("../home/cli", "3.0.0");
    let plan = sandbox
        .pretag(&["plan", "--supported", "--format=json"])
        .exits(0);
    assert_eq!(plan.json()["releases"][1]["release"], "v1.1.1");
    let short = sandbox
        .run(&[&pending[..], &["--budget=2"]].concat())
        .exits(3);
    assert_eq!(
        results(&short),
        json!([["v1.2.0", "live", "pass"], ["v1.1.1", "live", "skipped"]])
    );
    assert_eq!(
        results(&sandbox.run(&pending).exits(1)),
        json!([["v1.1.1", "live", "fail"]])
    );
    sandbox.pretag(&["record"]).exits(0);
    assert!(sandbox.row_of("v1.1.1").contains("fail: 3.0.0"));
    assert!(!sandbox.row_of("v1.2.0").contains("fail"));
}

#[test]
fn todays_names_select_the_lanes_of_an_older_release() {
    let sandbox = Sandbox::new(
        "releases.supported = 2\ngates.other.run = 'false'\ngates.other.policy = 'advisory'\n[gates.old]\nrun = 'true'\n",
    );
    sandbox.ship("v1.0.0");
    sandbox.edit(
        "pretag.toml",
        "[gates.old]",
        "[gates.new]\nformerly = ['old']",
    );
    sandbox.add_to_config("[gates.added]\nrun = 'true'\n");
    sandbox.ship("v1.1.0");
    sandbox.add_to_config("[profiles]\nnightly = ['new', 'added']\n");

    for selection in [&["--profile=nightly"][..], &["new", "added"]] {
        let ran = sandbox
            .run(&[selection, &["--supported"]].concat())
            .exits(0);
        let wanted = json!([
            ["v1.1.0", "new", "pass"],
            ["v1.1.0", "added", "pass"],
            ["v1.0.0", "old", "pass"]
        ]);
        assert_eq!(results(&ran), wanted);
    }
    sandbox
        .pretag(&["run", "--supported", "added"])
        .exits(0)
        .says("v1.0.0 has none of these lanes");
    sandbox.pretag(&["run", "--supported", "adde"]).exits(2);
}

#[test]
fn missing_packages_block_a_release_until_todays_prepare_installs_them() {
    let sandbox = with_ignored_packages().with_env("API_KEY", KEY);
    let at_release = ["--at", "v1.0.0"];
    sandbox
        .run(&at_release)
        .exits(3)
        .ends(&[("unit", "blocked environment")])
        .says("such as vendor/; give the gate a `prepare`");
    sandbox.pretag(&["record"]).exits(0);
    assert!(!sandbox.row_of("v1.0.0").contains("fail"));

    sandbox.add_to_config("secrets = ['API_KEY']\nprepare = 'echo no such package; exit 7'\n");
    sandbox
        .run(&at_release)
        .ends(&[("unit", "blocked environment")])
        .says("`prepare` gave exit code 7")
        .says("no such package");
    // It is no part of the fingerprint, and does not run in the user's checkout.
    sandbox.pretag(&["check"]).exits(0);
    sandbox.run(&[]).exits(0);

    for (check, exit) in [("true", 0), ("false", 1)] {
        let prepare =
            format!("test -z \"${{API_KEY-}}\"; mkdir vendor; echo {check} >vendor/check");
        let config = format!("{NEEDS_PACKAGES}secrets = ['API_KEY']\nprepare = '{prepare}'\n");
        sandbox.write("pretag.toml", config);
        sandbox.run(&at_release).exits(exit);
    }
}

#[test]
fn a_gate_that_never_sees_ignored_files_can_fail_a_release() {
    let sandbox = Sandbox::new(
        r#"
        gates.private = { workdir = "checkout", run = "false" }
        gates.apart = { workdir = "scratch", run = "false" }
        gates.reaching = { workdir = "scratch", run = 'bash "$LANE_REPO/vendor/check"' }
        gates.usual.run = "false"
        "#,
    );
    // Receipts are ignored too, but no gate relies on them.
    sandbox.run(&["--out=elsewhere"]).exits(1);
    sandbox.run(&["usual", "--at=HEAD"]).exits(1);
    sandbox.run(&["usual", "--at=HEAD"]).exits(1);
    sandbox.write(".git/info/exclude", "vendor\n");
    sandbox.write("vendor/check", "true\n");
    sandbox.run(&["--at=HEAD"]).ends(&[
        ("private", "fail exit"),
        ("apart", "fail exit"),
        ("reaching", "blocked environment"),
        ("usual", "blocked environment"),
    ]);
}

#[test]
fn prepare_cannot_turn_a_commit_into_another() {
    let sandbox = Sandbox::new(
        r#"
        [gates.unit]
        workdir = "checkout"
        prepare = "echo mended >src/app.txt"
        run = "grep mended src/app.txt"
        "#,
    );
    assert_eq!(sandbox.run(&[]).lane("unit")["dirty"], true);
}

#[test]
fn a_newer_gate_replaces_the_result_in_the_row_of_a_release() {
    let sandbox = Sandbox::new(
        r#"
        tools.cli = { version = "cat ~/cli", track = "minor" }
        [gates.live]
        tools = ["cli"]
        run = "grep -q 2.0 ~/cli"
        "#,
    );
    sandbox.write("../home/cli", "2.0.0");
    sandbox.ship("v1.0.0");
    sandbox.write("../home/cli", "3.0.0");
    sandbox.run_and_commit(&["--at=v1.0.0"]);
    assert!(sandbox.row_of("v1.0.0").contains("fail: 3.0.0"));

    sandbox.edit("pretag.toml", "grep -q 2.0 ~/cli", "test -f src/app.txt");
    sandbox.add_to_config("[gates.added]\nrun = 'true'\n");
    let newer = sandbox.change_app("later");
    sandbox.run_and_commit(&["--at=v1.0.0", "--config-from=HEAD"]);
    assert_eq!(sandbox.receipt("live")["config_from"], newer);
    let row = sandbox.row_of("v1.0.0");
    assert!(row.contains("3.0.0†‡") && !row.contains("fail"), "{row}");
    assert!(row.ends_with("pass‡ |"), "{row}");
    assert!(
        sandbox
            .run(&["--supported", "--pending"])
            .exits(0)
            .ids()
            .is_empty()
    );
    // The result is about the release, and so meets nothing today.
    sandbox.pretag(&["check"]).exits(1);
    sandbox.has_released(&["v1.0.0"]);
}

#[test]
fn other_gates_never_make_a_commit_ready() {
    let sandbox = Sandbox::new("gates.live.run = 'true'");
    sandbox.git(&["tag", "lax"]);
    sandbox.write("pretag.toml", "gates.live.run = 'false'");
    sandbox.commit();
    sandbox.run_and_commit(&["--at=HEAD", "--config-from=lax"]);
    sandbox.pretag(&["check"]).exits(1);
    sandbox.pretag(&["seal", "v1.0.0", "HEAD~"]).exits(1);
}

#[test]
fn a_release_from_before_pretag_is_brought_in_with_todays_gates() {
    let sandbox = Sandbox::empty();
    sandbox.change_app("old");
    sandbox.git(&["tag", "v0.9.0"]);
    sandbox.write("pretag.toml", "gates.unit.run = 'grep old src/app.txt'");
    sandbox.change_app("new");
    sandbox
        .pretag(&["run", "--at=v0.9.0", "--config=pretag.toml"])
        .exits(2)
        .says("--config-from");
    sandbox.run_and_commit(&["--at=v0.9.0", "--config-from=HEAD"]);
    sandbox
        .pretag(&["seal", "v0.9.0", "--config-from=HEAD"])
        .exits(0);
    sandbox.commit();
    sandbox.has_released(&["v0.9.0"]);
    let again = sandbox.run(&["--supported"]).exits(0);
    assert_eq!(results(&again), json!([["v0.9.0", "unit", "pass"]]));
}
