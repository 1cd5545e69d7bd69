//! A version is the one that ran, and so is the bash.

use crate::support::Sandbox;

const TOOL: &str =
    "[tools.cli]\nversion = 'cat $LANE_SCRATCH/version 2>/dev/null || echo ${OWN:-1.0.0}'\n";

#[test]
fn a_version_that_a_step_changes_is_never_recorded_as_the_earlier_one() {
    let install = "run = 'echo 2.0.0 > $LANE_SCRATCH/version'";
    let cases = [
        (
            format!("{{ {install} }}, {{ run = 'true' }}"),
            "blocked tool-version",
            None,
        ),
        (
            format!("{{ {install} }}, {{ run = 'false' }}, {{ run = 'true' }}"),
            "fail exit",
            None,
        ),
        (
            format!("{{ {install}, installs = ['cli'] }}, {{ run = 'true' }}"),
            "pass",
            Some("2.0.0"),
        ),
        (
            format!(
                "{{ {install}, installs = ['cli'] }}, {{ run = 'rm $LANE_SCRATCH/version', always = true }}"
            ),
            "pass",
            Some("2.0.0"),
        ),
        (
            "{ run = 'false', installs = ['cli'] }".to_owned(),
            "fail exit",
            None,
        ),
        (
            "{ run = 'true', env = { PATH = '/usr/bin:/bin', OWN = '3.0.0' } }, { run = 'true' }"
                .to_owned(),
            "blocked tool-version",
            None,
        ),
    ];
    for (steps, end, version) in cases {
        let sandbox = Sandbox::new(&format!(
            "{TOOL}[gates.a]\ntools = ['cli']\nsteps = [{steps}]"
        ));
        sandbox.run(&[]).ends(&[("a", end)]);
        assert_eq!(
            sandbox.receipt("a")["tools"]["cli"].as_str(),
            version,
            "{steps}"
        );
    }
}

#[test]
fn installs_is_checked_and_is_part_of_the_fingerprint() {
    let config = |keys: &str| {
        format!("{TOOL}[gates.a]\ntools = ['cli']\nsteps = [{{ run = 'true'{keys} }}]")
    };
    let plan = |keys| Sandbox::new(&config(keys)).pretag(&["plan", "--format=json"]);
    plan(", installs = ['other']")
        .exits(2)
        .says("`other` is not a tool of a");
    assert_ne!(
        plan(", installs = ['cli']").lane("a")["fingerprint"],
        plan("").lane("a")["fingerprint"]
    );
}

#[test]
fn version_and_require_are_templates() {
    let sandbox = Sandbox::new(
        r#"
        [tools]
        cli = { version = "echo 2.{{ minor }}.5", require = "~2.{{ wanted }}" }
        formatted.version = "echo 1.2.3 '{{.Client.Version}}' '{{ theirs }}'"
        [gates.a]
        lanes = { minor = ["1", "2", "1; touch injected"] }
        vars = { wanted = "1" }
        tools = ["cli", "formatted"]
        run = "true"
        "#,
    );
    sandbox.run(&[]).ends(&[
        ("a/1", "pass"),
        ("a/2", "blocked tool-version"),
        ("a/1; touch injected", "blocked environment"),
    ]);
    assert!(!sandbox.path("injected").exists());
    assert_eq!(
        sandbox.receipt("a/1")["tools"],
        serde_json::json!({ "cli": "2.1.5", "formatted": "1.2.3" })
    );
    sandbox.run(&["a/2", "--set=wanted=2"]).exits(0);
    sandbox
        .run(&["--set=wanted=two words"])
        .exits(2)
        .says("not a version range");
}

#[test]
fn a_bash_that_does_not_stop_at_a_failing_test_is_passed_over() {
    let sandbox = Sandbox::new("[gates.a]\nrun = '[[ a == b ]]; echo reached'");
    sandbox.write_script("../old/bash", "");
    // Like bash 3.2, as far as this script goes.
    sandbox.write(
        "../old/bash",
        "#!/bin/sh\nshift 5; PATH=${PATH#*:} exec bash -c \"$@\"\n",
    );
    let path = format!(
        "{}:{}",
        sandbox.outside("old").display(),
        std::env::var("PATH").unwrap()
    );
    let sandbox = sandbox.with_env("PATH", &path);
    sandbox.run(&[]).ends(&[("a", "fail exit")]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_step_that_only_an_old_bash_could_run_does_not_pass() {
    let sandbox = Sandbox::new("");
    let old = sandbox.outside("old");
    sandbox.write_script("../old/bash", "");
    sandbox.write(
        "../old/bash",
        "#!/bin/sh\nshift 5; exec /bin/bash -c \"$@\"\n",
    );
    let path = format!("env.PATH = '{}'", old.display());
    let test = "run = '[[ a == b ]]; echo reached'";
    let guarded = "run = '[[ a == b ]] || exit 1; echo reached'";
    sandbox.write("pretag.toml", format!(
        "[gates.a]\n{path}\n{test}\n[[gates.b.steps]]\n{path}\n{test}\n[gates.c]\n{path}\n{guarded}"
    ));
    sandbox.commit();
    // Where pretag looks when the PATH has none that will do.
    let expected = if std::path::Path::new("/usr/local/bin/bash").exists() {
        "fail exit"
    } else {
        "blocked environment"
    };
    sandbox
        .run(&[])
        .ends(&[("a", expected), ("b", expected), ("c", "fail exit")]);
}

#[test]
fn a_tmpdir_longer_than_a_socket_path_works() {
    let sandbox = Sandbox::new("[gates.a]\nrun = 'test ${#TMPDIR} -gt 200'");
    let long = sandbox.outside(&"t".repeat(200));
    std::fs::create_dir(&long).unwrap();
    let sandbox = sandbox.with_env("TMPDIR", long.to_str().unwrap());
    sandbox.run(&[]).ends(&[("a", "pass")]);
}

#[test]
fn an_error_points_at_the_step_that_has_it() {
    let steps = "[gates.a]\ncost = 'paid'\n[[gates.a.steps]]\nrun = 'echo 1'\ncapture.cost = {}\n[[gates.a.steps]]\nrun = 'echo 2'\n";
    for mistake in [
        "capture.cost = {}",
        "env.LANE_cost = 'cost'",
        "await = 'cost'",
        "secrets = ['cost']",
    ] {
        Sandbox::new(&format!("{steps}{mistake}"))
            .pretag(&["plan"])
            .exits(2)
            .says("pretag.toml:8:");
    }
}

#[test]
fn a_tracked_version_that_is_partly_masked_blocks() {
    let sandbox = Sandbox::new(
        "[redact]\npatterns = { N = '[0-9]{8,}' }\n[tools.t]\nversion = 'echo 0.0.1758000009'\ntrack = 'patch'
[gates.a]\ntools = ['t']\nrun = 'true'",
    );
    sandbox
        .run(&[])
        .ends(&[("a", "blocked tool-version")])
        .says("is masked");
}
