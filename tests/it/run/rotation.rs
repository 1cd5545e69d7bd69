//! Logins that are read from a file, and that a tool replaces as it uses them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::support::{KEY, Ran, Sandbox, eventually, signal};

const LOGIN: &str =
    "[secrets.AUTH]\nfile = '.agent/auth.json'\nfrom = '~/auth.json'\nrotates = true\n";
const THREE: &str = "[gates.a]\nlanes = { n = [1, 2, 3] }\nsecrets = ['AUTH']\nrun = './agent'\n";

/// An agent whose provider takes each refresh token once.
fn agent(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(config);
    sandbox.write_script(
        "agent",
        r#"set -e; login=$HOME/.agent/auth.json
cat "$login"; grep -qF "$(cat ../valid)" "$login"; echo used > ../valid; sleep 0.1
new=$(od -An -N16 -tx1 /dev/urandom | tr -d ' '); echo "$new" | tee ../valid >> ../issued
echo "{\"refresh_token\": \"$new\"}" | tee "$login""#,
    );
    sandbox.commit();
    sandbox.write("../valid", KEY);
    sandbox.write("../home/auth.json", first());
    sandbox
}

fn first() -> String {
    format!("{{\"refresh_token\": \"{KEY}\"}}\n")
}

#[track_caller]
fn holds_the_valid_token(sandbox: &Sandbox, path: &str) {
    assert!(sandbox.read(path).contains(sandbox.read("../valid").trim()));
    assert!(!sandbox.read(path).contains(KEY));
}

#[test]
fn three_lanes_share_a_single_use_token_twice_and_publish_none() {
    let sandbox = agent(&format!("{LOGIN}{THREE}"));
    let runs = [(); 2].map(|()| sandbox.run(&["--jobs", "3", "-vv"]).exits(0));
    sandbox.pretag(&["record"]).exits(0);
    let issued = sandbox.read("../issued");
    assert_eq!(issued.lines().count(), 6);
    for token in issued.lines().chain([KEY]) {
        runs.iter().for_each(|ran| sandbox.keeps_secret(ran, token));
    }
    holds_the_valid_token(&sandbox, "../home/auth.json");
    let mode = sandbox
        .outside("home/auth.json")
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn two_commands_take_turns() {
    let slow = "[gates.slow]\nsecrets = ['AUTH']\nrun = 'echo 1 > ../in; until [ -e ../go ]; do sleep 0.05; done; ./agent'";
    let sandbox = agent(&format!("{LOGIN}{THREE}{slow}"));
    let holder = sandbox.start_run(&["slow"], "../in");
    let mut waiter = sandbox.command(crate::support::PRETAG);
    let log = fs::File::create(sandbox.outside("log")).unwrap();
    let mut waiter = waiter
        .args(["run", "a"])
        .stderr(log)
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually("the wait", || {
        sandbox
            .read("../log")
            .contains("waits for another pretag command that uses AUTH")
    });
    sandbox.write("../go", "");
    Ran::from(holder.wait_with_output().unwrap()).exits(0);
    assert!(waiter.wait().unwrap().success());
    assert_eq!(sandbox.read("../issued").lines().count(), 4);
}

#[test]
fn it_is_saved_after_a_fail_a_cancel_and_each_trial() {
    let gates = "[gates.fails]\nsecrets = ['AUTH']\nrun = './agent; false'
[gates.hangs]\nsecrets = ['AUTH']\nrun = './agent; echo 1 > ../in; sleep 600'
[gates.trials]\nsecrets = ['AUTH']\nrun = './agent'\ntrials = { run = 3, pass = 3 }";
    let sandbox = agent(&format!("{LOGIN}{gates}"));
    // A link, as a dotfile manager makes it, stays one.
    fs::rename(
        sandbox.outside("home/auth.json"),
        sandbox.outside("real.json"),
    )
    .unwrap();
    std::os::unix::fs::symlink("../real.json", sandbox.outside("home/auth.json")).unwrap();
    sandbox.run(&["fails"]).exits(1);
    let child = sandbox.start_run(&["hangs"], "../in");
    signal(&child, Signal::TERM);
    Ran::from(child.wait_with_output().unwrap()).exits(130);
    sandbox.run(&["trials"]).exits(0);
    holds_the_valid_token(&sandbox, "../real.json");
}

#[test]
fn what_is_no_login_never_replaces_a_good_one() {
    for step in [
        "{ run = 'rm $AUTH_FILE' }",
        "{ run = ': > $AUTH_FILE' }",
        "{ run = 'echo {} > $AUTH_FILE' }",
        "{ run = 'truncate -s 30 $AUTH_FILE' }",
        r#"{ run = 'mkdir -p ~/.agent; echo "{\"key\": \"a dummy\"}" > ~/.agent/auth.json', secrets = [] }"#,
    ] {
        let sandbox = agent(&format!(
            "{LOGIN}[gates.a]\nsecrets = ['AUTH']\nhome-fixture = 'home'\nsteps = [{step}]"
        ));
        sandbox.write("home/.agent/auth.json", r#"{"key": "a sample"}"#);
        sandbox.commit();
        sandbox.run(&[]).exits(0);
        assert_eq!(sandbox.read("../home/auth.json"), first(), "{step}");
    }
}

#[test]
fn write_back_gets_each_new_login_and_alone_has_its_secret() {
    let write_back = "write-back = { run = 'test -n \"$PAT\"; cat > ../stored || { echo \"$PAT refused\" >&2; exit 1; }', secrets = ['PAT'] }\n";
    let config =
        format!("{LOGIN}{write_back}{THREE}").replace("'./agent'", "'test -z \"$PAT\"; ./agent'");
    let sandbox = agent(&config).with_env("AUTH", &first());
    sandbox.write("../home/auth.json", "another account's login");
    sandbox
        .run(&[])
        .ends(&[("a/1", "blocked missing-secret")])
        .says("PAT");
    let sandbox = sandbox.with_env("PAT", "made-up-8Hq2Lx0Tz");
    sandbox.run(&["--jobs", "3"]).exits(0);
    holds_the_valid_token(&sandbox, "../stored");
    assert_eq!(sandbox.read("../home/auth.json"), "another account's login");

    sandbox.write("../valid", KEY);
    fs::remove_file(sandbox.outside("stored")).unwrap();
    fs::create_dir(sandbox.outside("stored")).unwrap();
    let ran = sandbox.run(&[]).exits(4).ends(&[("a/3", "pass")]);
    ran.says("its `write-back` failed")
        .says("[REDACTED:PAT] refused");
}

#[test]
fn a_variable_that_came_from_the_file_updates_it() {
    let sandbox = agent(&format!("{LOGIN}{THREE}")).with_env("AUTH", first().trim());
    sandbox.run(&[]).exits(0);
    holds_the_valid_token(&sandbox, "../home/auth.json");
    sandbox.write("../valid", KEY);
    sandbox
        .run(&[])
        .exits(0)
        .says("lasts only for this command");
}

#[test]
fn from_gives_a_variable_too_and_is_named_when_it_is_missing() {
    let config = "[secrets.K]\nfrom = '~/key'\n[gates.a]\nsecrets = ['K']\nrun = 'echo \"$K\"; test ${#K} = 39'";
    let sandbox = Sandbox::new(config);
    sandbox
        .run(&[])
        .ends(&[("a", "blocked missing-secret")])
        .says("K (nor in ~/key)");
    sandbox.write("../home/key", format!("\u{feff}{KEY}\r\n"));
    sandbox
        .pretag(&["plan"])
        .exits(0)
        .never_says("not set here");
    sandbox.keeps_secret(&sandbox.run(&[]).exits(0), KEY);
    let ran = sandbox
        .pretag(&["seal", "v1", "--unready", &format!("{KEY} expired")])
        .exits(0);
    sandbox.keeps_secret(&ran, KEY);
}

#[test]
fn a_login_that_a_running_step_has_rotated_survives_a_kill() {
    let gate = "[gates.slow]\nsecrets = ['AUTH']\nrun = './agent; echo 1 > ../in; sleep 600'";
    let sandbox = agent(&format!("{LOGIN}{THREE}{gate}"));
    let mut running = sandbox.start_run(&["slow"], "../in");
    eventually("the saved login", || {
        sandbox.read("../home/auth.json") != first()
    });
    running.kill().unwrap();
    running.wait().unwrap();
    holds_the_valid_token(&sandbox, "../home/auth.json");
    sandbox.run(&["a/1"]).exits(0);
}
