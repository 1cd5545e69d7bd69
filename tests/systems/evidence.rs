//! Evidence from one system counts on another.

use crate::guest::{Guest, is_windows, is_wine};
use crate::support::{KEY, Ran};

const GATES: &str = r#"
[tools.actor]

[gates.live]
secrets = ["API_KEY"]
tools = ["actor"]
watch = ["src/**", "docs/*.md", 'odd\[1\].txt', "tool.sh"]
workdir = "checkout"
collect = ["out/**/*.txt"]

[[gates.live.steps]]
run = ["actor", "env"]
expect = [{ contains = "LANE_ID=live" }]

[[gates.live.steps]]
run = ["actor", "write", "out/deep/result.txt", '{"ok": true}']
expect = [
  { files = "out/*/*.txt", count = 1, jq = ".ok" },
  { files = "{{ repo }}/out/deep/*.txt", count = 1 },
  { unchanged = ".", except = ["out/deep"] },
]

[gates.here]
watch = ["src/**"]
run = ["actor", "cat", "src/app.txt"]

[gates.manual]
checklist = ["It looks right"]
"#;

fn project() -> Guest {
    let guest = Guest::new(GATES);
    guest.write("odd[1].txt", "one\ntwo\n");
    guest.write("docs/für.md", "one\ntwo\n");
    guest.write_script("tool.sh", "true");
    guest.commit();
    if is_windows() {
        guest.git(&["config", "core.fileMode", "false"]);
    }
    guest
}

fn fingerprints(plan: Ran) -> [String; 2] {
    let plan = plan.exits(0);
    ["live", "here"].map(|lane| plan.lane(lane)["fingerprint"].as_str().unwrap().to_owned())
}

#[test]
fn a_receipt_from_a_crlf_checkout_is_recorded_by_this_system_and_counts_for_the_commit() {
    let guest = project();
    let plan = ["plan", "--format", "json"];
    let wanted = fingerprints(guest.pretag(&plan));

    // As Git for Windows makes a clone.
    guest.git(&["clone", "-q", "-c", "core.autocrlf=true", ".", "../clone"]);
    if is_windows() {
        guest.git(&["-C", "../clone", "config", "core.fileMode", "false"]);
    }
    assert_eq!(guest.read("../clone/src/app.txt"), "one\r\n");
    let in_clone = |args: &[&str]| guest.guest(&[&["-C", "../clone"], args].concat());
    assert_eq!(fingerprints(in_clone(&plan)), wanted);
    let out = ["--out", "../repo/pretag-receipts"];
    let ran = in_clone(&[&["run", "--format", "json"], &out[..]].concat());
    let ran = ran.ends(&[("live", "pass"), ("here", "pass")]);
    in_clone(&[&["attest", "manual", "--pass"], &out[..]].concat()).exits(0);

    let receipt = guest.receipt("live");
    let system = if is_windows() {
        "windows"
    } else {
        std::env::consts::OS
    };
    assert_eq!(receipt["host"]["os"], system);
    assert_eq!(receipt["tools"]["actor"], "1.2.3");
    assert!(
        receipt["files"]["files/out/deep/result.txt"].is_string(),
        "{receipt:#}"
    );
    assert!(
        guest
            .published("live", "01-run.stdout.log")
            .contains("API_KEY=[")
    );

    guest.pretag(&["check", "HEAD"]).exits(1);
    guest.pretag(&["record"]).exits(0);
    guest.keeps_secret(&ran, KEY);
    guest.commit();
    guest.pretag(&["check", "HEAD"]).exits(0);

    // And back, where the records and the matrix get CRLF too.
    guest.git(&["-C", "../clone", "pull", "-q"]);
    in_clone(&["check"]).exits(0);
    in_clone(&["record", "--check"]).exits(0);
    guest.write("../clone/odd[1].txt", "one\r\nthree\r\n");
    in_clone(&["check"]).exits(1);
}

#[test]
fn every_command_that_needs_no_github_works() {
    let guest = project();
    let works = |line: &str| guest.guest(&line.split(' ').collect::<Vec<_>>()).exits(0);
    works("init --action acme/pretag@v1");
    assert!(
        guest
            .read(".github/workflows/pretag.yml")
            .contains("acme/pretag@v1")
    );
    guest.commit();
    works("workflow --check");
    guest.pretag(&["workflow", "--check"]).exits(0);
    works("run");
    works("attest manual --pass");
    works("record");
    guest.commit();
    guest.pretag(&["record", "--check"]).exits(0);
    works("check HEAD");
    works("verify pretag-receipts");
    works("show --html ../pages/all.html --zip ../all.zip");
    assert!(
        guest
            .read("../pages/all.html")
            .contains("../repo/pretag-receipts/live-")
    );
    guest.pretag(&["verify", "../all.zip"]).exits(0);
    guest.git(&["tag", "v1.0.0"]);
    works("seal v1.0.0");
    guest.commit();
    guest.pretag(&["seal", "v1.0.0", "--check"]).exits(0);
    works("run here --at v1.0.0");
    guest.write("../log.txt", format!("key {KEY}\r\n"));
    let log = std::fs::File::open(guest.outside("log.txt")).unwrap();
    Ran::of(guest.command(&["redact", "--secret", "API_KEY"]).stdin(log))
        .exits(0)
        .says("key [")
        .never_says(KEY);
    works("schema").says("gates");
    works("completions powershell").says("Register-ArgumentCompleter");
}

#[test]
fn a_generator_runs_in_a_copy_and_its_file_is_written() {
    let guest = Guest::new(
        r#"
[record.regenerate]
run = ["actor", "write", "site/data/made.txt", "made"]
writes = ["site/**"]

[gates.a]
run = ["actor", "say"]
"#,
    );
    guest.run(&[]).exits(0);
    guest.guest(&["record"]).exits(0);
    assert_eq!(guest.read("site/data/made.txt"), "made");
}

#[test]
fn an_edit_that_is_undone_and_dated_back_is_noticed() {
    let guest = Guest::new(
        r#"
[gates.beside]
watch = ["src/app.txt"]
run = ["actor", "write", "src/new.log", "new"]

[gates.edit]
watch = ["pretag.toml", "other.txt"]
run = ["actor", "edit-and-restore", "src/app.txt"]

[gates.watching]
watch = ["src/app.txt"]
env.TEST_ADDRESS = "TEST_ADDRESS_VALUE"
run = ["actor", "linger"]
"#,
    );
    guest.write("other.txt", "other\n");
    guest.write(".gitignore", "*.log\n");
    guest.commit();
    assert_eq!(
        guest.run(&["beside"]).exits(0).lane("beside")["dirty"],
        false
    );
    let watching = guest.start_run(&["watching"]);
    let mut lingerer = guest.lingerer();
    lingerer.home();
    guest.run(&["edit"]).ends(&[("edit", "pass")]);
    drop(lingerer);
    let ran = Ran::from(watching.wait_with_output().unwrap()).says("src/app.txt");
    assert_eq!(ran.lane("watching")["dirty"], true);
}

#[test]
fn long_paths_and_read_only_files_are_no_obstacle() {
    let long = format!("{0}/{0}/{0}/result.txt", "a-long-name-".repeat(8));
    let guest = Guest::new(&format!(
        r#"
[gates.a]
workdir = "scratch"
collect = ["**/*.txt"]
steps = [{{ run = ["actor", "write", "{long}", "text"] }}, {{ run = ["actor", "protect", "{long}"], expect = [{{ files = "**/*.txt", equals = "text" }}] }}]
"#
    ));
    guest
        .run(&[])
        .ends(&[("a", "pass")])
        .never_says("cannot remove");
    // Wine cannot tell the real name of such a file, so it is withheld there.
    if !is_wine() {
        assert_eq!(guest.published("a", "result.txt"), "text");
    }
    guest.guest(&["record"]).exits(0);
}

/// Only Linux can make all of these files.
#[cfg(target_os = "linux")]
#[test]
fn names_that_windows_cannot_hold_are_not_published_as_they_are() {
    let guest = Guest::new(
        "[gates.a]\nworkdir = 'scratch'\ncollect = ['**']\nrun = 'mkdir L l; touch nul COM1.txt end. L/1 l/2 A a'",
    );
    guest.pretag(&["run"]).exits(0);
    let receipt = guest.receipt("a");
    let names = receipt["files"].as_object().unwrap().keys();
    assert_eq!(
        names
            .filter(|name| name.starts_with("files"))
            .collect::<Vec<_>>(),
        [
            "files-2/a",
            "files-2/l/2",
            "files/A",
            "files/L/1",
            "files/_COM1.txt",
            "files/_nul",
            "files/end._"
        ]
    );
    guest.guest(&["record"]).exits(0);
    guest.guest(&["check"]).exits(0);
}
