//! `--with`, the default version, and the cache of installs.

use super::{GATE, TOOL, project, runs, set_list};
use crate::support::{KEY, Sandbox, eventually};

const VERSIONS: &str = "1.9.0 1.10.0 1.10.2 2.0.0 2.1.0-rc.1";

#[test]
fn a_run_gets_the_version_that_is_asked_for_or_the_highest_allowed() {
    let sandbox = project(VERSIONS, "require = '<2.0.0 || 2.1.0-rc.1'", "");
    assert_eq!(runs(&sandbox.run(&[])), "2.1.0-rc.1 pass");
    sandbox.edit(
        "pretag.toml",
        "require = '<2.0.0 || 2.1.0-rc.1'",
        "supports = '1'",
    );
    assert_eq!(runs(&sandbox.run(&[])), "1.10.2 pass");
    let asked = [
        "--with=kit@latest",
        "--with=kit@1.9.0",
        "--with=kit@1.10",
        "--with=kit@v1.9.0",
    ];
    assert_eq!(
        runs(&sandbox.run(&asked)),
        "2.0.0 pass, 1.9.0 pass, 1.10.2 pass"
    );
    assert_eq!(
        sandbox.read("../home/installs"),
        "2.1.0-rc.1\n1.10.2\n2.0.0\n1.9.0\n"
    );
}

#[test]
fn a_version_is_data() {
    let sandbox = project(VERSIONS, "", "");
    for version in [
        "kit@3",
        "kit@../1.9.0",
        "kit@1.9.0;touch x",
        "kit@$(touch x)",
        "kit@",
        "kit",
        "cat@1",
    ] {
        sandbox.run(&["--with", version]).exits(2);
    }
    for (list, shown) in [
        ("", "printed nothing"),
        ("1.0.0\n2.0.0;touch x\n", "2.0.0;touch x"),
        ("<h1>Bad Gateway</h1>", "Bad Gateway"),
        ("[\"1.0.0\",", "not valid JSON"),
        ("nightly\n", "nightly"),
    ] {
        sandbox.write("../home/versions", list);
        sandbox.run(&[]).exits(2).says(shown);
    }
    assert!(!sandbox.path("x").exists() && !sandbox.outside("home/installs").exists());
    // Checking a config asks no registry.
    sandbox.pretag(&["plan"]).exits(0);
}

#[test]
fn a_failed_or_changed_install_is_not_used_again() {
    let sandbox = project(VERSIONS, "", "");
    set_list(&sandbox, "gone", "2.0.0");
    let ran = sandbox.run(&[]).exits(3).says("not on the server");
    assert_eq!(runs(&ran), "2.0.0 blocked");
    set_list(&sandbox, "gone", "");
    sandbox.run(&[]).exits(0);
    sandbox
        .shell("sed -i.old s/2.0.0/3.0.0/ \"$HOME\"/.cache/pretag/tools/*/*/bin/kit")
        .exits(0);
    assert_eq!(runs(&sandbox.run(&[])), "2.0.0 pass");
    sandbox.run(&[]).exits(0);
    assert_eq!(sandbox.read("../home/installs").lines().count(), 3);
    sandbox
        .shell("test $(ls -d \"$HOME\"/.cache/pretag/tools/*/*/ | wc -l) = 1")
        .exits(0);
}

#[test]
fn a_killed_install_is_done_again_and_once_for_two_runs() {
    let slow = "echo >started; until [ -e \"$HOME/go\" ]; do sleep 0.02; done\nif grep";
    let sandbox = project(VERSIONS, "", "");
    sandbox.write(".gitignore", "started\n");
    sandbox.edit("pretag.toml", "if grep", slow);
    sandbox.commit();
    let mut killed = sandbox.start_run(&[], "started");
    killed.kill().unwrap();
    killed.wait().unwrap();

    let waiting = [
        sandbox.start_run(&[], "started"),
        sandbox.start_run(&[], "started"),
    ];
    eventually("the second install", || {
        sandbox.read("../home/installs").lines().count() > 1
    });
    sandbox.write("../home/go", "");
    for run in waiting {
        assert!(run.wait_with_output().unwrap().status.success());
    }
    assert_eq!(sandbox.read("../home/installs"), "2.0.0\n2.0.0\n");
}

#[test]
fn an_install_is_done_again_only_if_its_script_changes() {
    let sandbox = project(VERSIONS, "", "");
    sandbox.edit(
        "pretag.toml",
        "mkdir",
        ". ./setup.sh; echo once >> log; mkdir",
    );
    sandbox.edit(
        "pretag.toml",
        "[gates.live]",
        "[gates.live]\nignore = ['log']",
    );
    for script in ["A=1", "A=1", "A=2"] {
        sandbox.write("setup.sh", script);
        sandbox.commit();
        sandbox.run(&[]).exits(0);
    }
    assert_eq!(sandbox.read("log"), "once\nonce\n");
}

#[test]
fn an_install_gets_no_secret() {
    let sandbox = project(
        VERSIONS,
        "",
        "secrets = ['API_KEY']\npass-env = ['OTHER_TOKEN', 'MIRROR']",
    )
    .with_env("API_KEY", KEY)
    .with_env("OTHER_TOKEN", "made-up-Zq81xLp0vT")
    .with_env("MIRROR", "nearby");
    sandbox.edit(
        "pretag.toml",
        "mkdir",
        "env >\"$HOME/seen\"; pwd -P >\"$HOME/folder\"; mkdir",
    );
    sandbox.run(&[]).exits(0);
    let seen = sandbox.read("../home/seen");
    assert!(seen.contains("MIRROR=nearby") && !seen.contains(KEY) && !seen.contains("OTHER_TOKEN"));
    assert_eq!(
        sandbox.read("../home/folder").trim(),
        sandbox.git(&["rev-parse", "--show-toplevel"]).trim()
    );
}

#[test]
fn a_step_that_installs_takes_the_place_of_install() {
    let config = |argument: &str| {
        format!(
            r#"{TOOL}version = 'cat "$LANE_SCRATCH/v"'
            [gates.live]
            tools = ["kit"]
            steps = [{{ run = ["sh", "-c", 'echo "$0" >"$LANE_SCRATCH/v"', "{argument}"], installs = ["kit"] }},
                     {{ run = 'test "$LANE_VERSIONS_KIT" = 1.9.0' }}]"#
        )
    };
    let sandbox = project(VERSIONS, "", "");
    sandbox.write("pretag.toml", config("{{ versions.kit }}"));
    assert_eq!(runs(&sandbox.run(&["--with=kit@1.9.0"])), "1.9.0 pass");
    sandbox.write("pretag.toml", config("2.0.0"));
    let ran = sandbox.run(&["--with=kit@1.9.0"]).says("is to test 1.9.0");
    assert_eq!(runs(&ran), "2.0.0 blocked");
    assert!(!sandbox.outside("home/installs").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_lane_in_a_sandbox_reads_its_tool_and_cannot_change_it() {
    let sandbox = Sandbox::new(
        r#"
        [tools.kit]
        install = 'echo "$TOOL_VERSION" >"$TOOL_DIR/data"'
        version = 'cat "$LANE_TOOLS_KIT/data"'
        [gates.live]
        tools = ["kit"]
        sandbox = true
        run = 'if touch "$LANE_TOOLS_KIT/more"; then exit 1; fi'
        "#,
    );
    assert_eq!(runs(&sandbox.run(&["--with=kit@4.2"])), "4.2 pass");
    sandbox.run(&[]).exits(2).says("--with kit@VERSION");
}

#[test]
fn none_of_the_keys_is_in_the_fingerprint() {
    let fingerprint = |tool: &str| {
        let config = format!("[vars]\nrange = '^1'\n[tools.kit]\n{tool}\n{GATE}");
        let plan = Sandbox::new(&config).pretag(&["plan", "--format=json"]);
        plan.exits(0).lane("live")["fingerprint"].clone()
    };
    let all = "package = 'npm:@acme/kit'\nversions = 'a'\ninstall = 'b'\nsupports = '{{ vars.range }}'\ncoverage = 'every'";
    assert_eq!(fingerprint(all), fingerprint(""));
}

#[test]
fn a_mistake_in_a_tool_is_named() {
    for (tool, message) in [
        ("package = 'nmp:kit'", "npm"),
        ("package = 'npm:kit@2'", "without a version"),
        ("package = 'pypi:--user'", "without a version"),
        ("supports = '^1'", "`versions`"),
        ("versions = 'a'\nsupports = 'newest'", "not a version range"),
        ("versions = 'a'\nsupports = '{{ vars.none }}'", "`[vars]`"),
        ("versions = 'a'\ncoverage = 'every'", "without `supports`"),
        ("install = ['get', '{{ scratch }}']", "all lanes share"),
    ] {
        let sandbox = Sandbox::new(&format!("[tools.kit]\n{tool}\n{GATE}"));
        sandbox
            .pretag(&["plan"])
            .exits(2)
            .says(message)
            .says("pretag.toml:");
    }
}
