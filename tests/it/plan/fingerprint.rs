//! What makes evidence stale, and what must not.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::Sandbox;

pub fn fingerprint(sandbox: &Sandbox) -> String {
    let plan = sandbox
        .pretag(&["plan", "--format", "json"])
        .exits(0)
        .json();
    plan["lanes"][0]["fingerprint"].as_str().unwrap().to_owned()
}

fn with_config(sandbox: &Sandbox, config: &str) -> String {
    sandbox.write("pretag.toml", config);
    fingerprint(sandbox)
}

#[test]
fn it_covers_what_the_lane_does_and_not_how_it_is_described() {
    let sandbox = Sandbox::new("[gates.a]\nrun = 'make'");
    let plain = fingerprint(&sandbox);
    for same in [
        "[gates.a]\nrun = 'make'\ndescription = 'x'\npolicy = 'advisory'\ncost = 'paid'\ntimeout = '1s'\nmax-age = '1d'",
        "[gates.a]\nrun = 'make'\ncollect = ['x']\nsecrets = ['K']\ncaveats = ['x']\npublish = 'summary'",
        "[gates.a]\nrun = 'make'\nworkdir = 'repo'\nhome = 'inherit'\nenv = {}\nallow-leaks = false",
        "[gates.a]\nrun = 'make'\nwatch = ['./src/']",
        "[[gates.a.steps]]\nrun = 'make'\nexit = [0]\ntimeout = '1s'\nsecrets = []\non-failure = 'fail'",
        "[vars]\nrelease = '2'\n[judge]\nrun = 'x'\n[gates.a]\nrun = 'make'\n[gates.b]\nrun = 'other'",
    ] {
        assert_eq!(with_config(&sandbox, same), plain, "{same}");
    }
    let mut seen = vec![plain];
    let judged =
        "[[gates.a.steps]]\nrun = 'make'\nexpect = [{ rubric = ['Good'] }]\n[judge]\nrun = 'x'";
    for different in [
        "[gates.a]\nrun = 'make all'",
        "[gates.a]\nrun = ['make']",
        "[gates.a]\nrun = 'make'\nenv = { A = '' }",
        "[gates.a]\nrun = 'make'\nvars = { a = false }",
        "[gates.a]\nrun = 'make'\npass-env = ['A']",
        "[gates.a]\nrun = 'make'\nhome = 'scratch'",
        "[gates.a]\nrun = 'make'\nworkdir = 'scratch'",
        "[gates.a]\nrun = 'make'\nworkdir = 'checkout'",
        "[gates.a]\nrun = 'make'\nallow-leaks = true",
        "[gates.a]\nrun = 'make'\ntools = ['t']\n[tools.t]",
        "[gates.a]\nrun = 'make'\ntools = ['t']\n[tools.t]\nrequire = '2'",
        "[[gates.a.steps]]\nrun = 'make'\nexit = 1",
        "[[gates.a.steps]]\nrun = 'make'\ncapture = { a = {} }",
        "[[gates.a.steps]]\nrun = 'make'\nterminal = {}",
        "[[gates.a.steps]]\nrun = 'make'\nexpect = [{ files = 'x' }]",
        "[[gates.a.steps]]\nrun = 'make'\nexpect = [{ files = 'x', count = 0 }]",
        "[[gates.a.steps]]\nrun = 'make'\nexpect = [{ files = 'x', tests = {} }]",
        judged,
        &format!("{judged}\nmodel = 'other'"),
    ] {
        let now = with_config(&sandbox, different);
        assert!(!seen.contains(&now), "{different}");
        seen.push(now);
    }
}

#[test]
fn every_kind_of_edit_to_a_watched_file_counts_before_and_after_its_commit() {
    let sandbox = Sandbox::new("[gates.a]\nrun = 'true'\nwatch = ['src/**']");
    let app = sandbox.path("src/app.txt");
    let edits: [&dyn Fn(); 6] = [
        &|| sandbox.write("src/app.txt", "two\n"),
        &|| fs::set_permissions(&app, fs::Permissions::from_mode(0o755)).unwrap(),
        &|| sandbox.write("src/deep/\"odd\"\nnäme", "new"),
        &|| symlink("app.txt", sandbox.path("src/link")).unwrap(),
        &|| fs::rename(&app, sandbox.path("src/deep/app.txt")).unwrap(),
        &|| fs::remove_file(sandbox.path("src/link")).unwrap(),
    ];
    let mut seen = vec![fingerprint(&sandbox)];
    for edit in edits {
        edit();
        let uncommitted = fingerprint(&sandbox);
        assert!(!seen.contains(&uncommitted));
        sandbox.run(&[]).exits(0);
        assert_eq!(sandbox.receipt("a")["dirty"], true);
        sandbox.commit();
        assert_eq!(fingerprint(&sandbox), uncommitted);
        seen.push(uncommitted);
    }
    sandbox.write("README.md", "unwatched");
    sandbox.run(&[]).exits(0);
    assert_eq!(sandbox.receipt("a")["dirty"], false);
    assert_eq!(sandbox.receipt("a")["fingerprint"], seen[6]);
}

#[test]
fn an_edit_that_git_was_told_to_overlook_still_counts() {
    let sandbox = Sandbox::new("[gates.a]\nrun = 'true'");
    let before = fingerprint(&sandbox);
    sandbox.git(&["update-index", "--assume-unchanged", "src/app.txt"]);
    assert_eq!(fingerprint(&sandbox), before);
    sandbox.write("src/app.txt", "two\n");
    assert_ne!(fingerprint(&sandbox), before);
}

#[test]
fn it_survives_a_version_bump_and_what_pretag_writes() {
    let sandbox = Sandbox::new(
        "[gates.a]\nrun = 'true'\nignore = ['CHANGELOG.md', { file = 'package.json', matches = '\"version\": \".+?\"' }]",
    );
    sandbox.write(
        "package.json",
        "{\n\"version\": \"1.0.0\", \"main\": \"a.js\"}",
    );
    sandbox.commit();
    let before = fingerprint(&sandbox);
    sandbox.write(
        "package.json",
        "{\r\n\"version\": \"1.1.0\", \"main\": \"a.js\"}",
    );
    for path in [
        "CHANGELOG.md",
        ".github/workflows/pretag.yml",
        ".pretag/releases/notes.txt",
        ".pretag/signatures/a.sig",
    ] {
        sandbox.write(path, "new");
    }
    sandbox.pretag(&["record"]).says("docs/compatibility.md");
    sandbox.commit();
    assert_eq!(fingerprint(&sandbox), before);
    sandbox.write(
        "package.json",
        "{\n\"version\": \"1.1.0\", \"main\": \"b.js\"}",
    );
    assert_ne!(fingerprint(&sandbox), before);
}

#[test]
fn a_lane_is_dirty_when_what_it_watches_changes_before_it_or_under_it() {
    let sandbox = Sandbox::new(
        "[gates.output]\nwatch = ['src']\nrun = 'touch src/new; touch src/app.txt'\n\
         [gates.failing]\nignore = ['src/new']\nrun = 'echo two >> src/app.txt; false'\n\
         [gates.later]\nrun = 'git checkout src/app.txt'\n\
         [gates.editing]\nrun = 'echo two >> src/app.txt'",
    );
    sandbox.pretag(&["run"]).says("commit your changes");
    for (lane, dirty) in [
        ("output", false),
        ("failing", false),
        ("later", true),
        ("editing", true),
    ] {
        assert_eq!(sandbox.receipt(lane)["dirty"], dirty, "{lane}");
    }
    assert_eq!(sandbox.receipt("editing")["uncommitted"][0], "src/app.txt");
    sandbox
        .pretag(&["run", "later"])
        .says("not tracked by git: src/new");
}

#[test]
fn lanes_that_share_work_get_the_fingerprints_they_would_get_alone() {
    let config = |parts: &str| {
        format!(
            "[gates.a]\nrun = 'true'\nlanes = {{ part = {parts} }}\nignore = ['**/{{{{ part }}}}']"
        )
    };
    let sandbox = Sandbox::new(&config("['x', 'y', 'z']"));
    for path in ["a/x", "a/y", "a/b/x", "a/b/z", "a.b/y", "ab", "x"] {
        sandbox.write(path, path);
    }
    sandbox.commit();
    let together = sandbox.pretag(&["plan", "--format", "json"]);
    for part in ["x", "y", "z"] {
        let alone = with_config(&sandbox, &config(&format!("['{part}']")));
        assert_eq!(together.lane(&format!("a/{part}"))["fingerprint"], alone);
    }
}

#[test]
fn a_glob_covers_the_same_files_however_many_others_there_are() {
    let gate = |values: &str| {
        let watch = "['**/f{{ n }}.*', '*/{a,b}{{ n }}/**']\nignore = ['**/b{{ n }}/f1*']";
        format!("[gates.a]\nrun = 'true'\nlanes = {{ n = [{values}] }}\nwatch = {watch}")
    };
    let sandbox = Sandbox::new(&gate("1, 2, 3, 4, 5"));
    sandbox.write("f5.txt", "at the top");
    for file in 0..300 {
        let folder = format!("{}{}", ["a", "b", "c"][file % 3], file % 7);
        sandbox.write(&format!("src/{folder}/f{file}.txt"), file.to_string());
    }
    let all = sandbox.pretag(&["plan", "--format", "json"]).exits(0);
    let alone = with_config(&sandbox, &gate("5"));
    assert_eq!(all.lane("a/5")["fingerprint"], alone);
}
