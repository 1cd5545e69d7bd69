//! In the user's checkout, a lane is clean only if the commit's content was on disk throughout.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

const GATES: &str = "[gates.all]\nrun = 'echo started >&2'\n\
                     [gates.narrow]\nwatch = ['src']\nrun = 'true'\n\
                     [gates.apart]\nignore = ['tests', 'lib', 'model.bin', 'build']\nrun = 'true'";

fn uncommitted(sandbox: &Sandbox, lane: &str) -> Value {
    let receipt = sandbox.receipt(lane);
    assert_eq!(receipt["dirty"], receipt["uncommitted"] != json!([]));
    receipt["uncommitted"].clone()
}

/// git sees nothing wrong; each lane that does not ignore `path` is dirty, and pretag says so first.
#[track_caller]
fn assert_dirty_unless_ignored(sandbox: &Sandbox, path: &str, remedy: &str) {
    assert_eq!(sandbox.git(&["status", "--short"]), "");
    let ran = sandbox.run(&[]).exits(0).says(remedy);
    let (warning, _) = ran.stderr.split_once("started").unwrap();
    assert!(
        warning.contains("will refuse all, narrow as dirty"),
        "{warning}"
    );
    assert_eq!(uncommitted(sandbox, "all"), json!([path]));
    assert_eq!(uncommitted(sandbox, "narrow"), json!([path]));
    assert_eq!(uncommitted(sandbox, "apart"), json!([]));
}

#[test]
fn a_file_that_git_takes_on_trust_must_be_on_disk() {
    let sandbox = Sandbox::new(GATES);
    sandbox.write("tests/bad.sh", "false");
    sandbox.commit();
    sandbox.git(&["sparse-checkout", "set", "src"]);
    sandbox.run(&[]).exits(0).says("widen the sparse checkout");
    let found = ["all", "narrow"].map(|lane| uncommitted(&sandbox, lane));
    assert_eq!(found, [json!(["tests/bad.sh"]), json!([])]);
    sandbox.git(&["sparse-checkout", "disable"]);
    sandbox.git(&["update-index", "--assume-unchanged", "tests/bad.sh"]);
    fs::remove_file(sandbox.path("tests/bad.sh")).unwrap();
    assert_dirty_unless_ignored(&sandbox, "tests/bad.sh", "commit or undo your changes");
}

#[test]
fn a_submodule_must_be_checked_out_and_hold_its_commit() {
    let sandbox = Sandbox::new(GATES);
    sandbox.add_submodule("lib", "file");
    sandbox.run(&[]).exits(0).never_says("will refuse");
    assert_eq!(uncommitted(&sandbox, "all"), json!([]));
    sandbox.git(&["-C", "lib", "update-index", "--assume-unchanged", "file"]);
    sandbox.write("lib/file", "two");
    assert_dirty_unless_ignored(&sandbox, "lib", "commit or undo your changes");
    sandbox.git(&["submodule", "-q", "deinit", "-f", "lib"]);
    assert_dirty_unless_ignored(&sandbox, "lib", "git submodule update --init");
    // A person's word rests on no file here.
    sandbox.pretag(&["attest", "all", "--waive", "--note", "known"]);
    assert_eq!(uncommitted(&sandbox, "all"), json!([]));
}

#[test]
fn an_untracked_file_in_a_submodule_counts_where_watch_names_it() {
    let sandbox = Sandbox::new("[gates.a]\nwatch = ['**/*.c']\nrun = 'true'");
    sandbox.add_submodule("lib", "old.c");
    sandbox.write("lib/new.c", "");
    sandbox.write("lib/new.o", "");
    sandbox.run(&[]).exits(0);
    assert_eq!(uncommitted(&sandbox, "a"), json!(["lib/new.c"]));
}

#[test]
fn an_lfs_pointer_is_not_its_content() {
    let sandbox = Sandbox::new(GATES);
    let pointer = format!("version 1\noid sha256:{:064}\nsize 9\n", 0);
    sandbox.write(".gitattributes", "*.bin filter=lfs -text");
    sandbox.write("model.bin", &pointer);
    sandbox.write("src/about-pointers.txt", &pointer);
    sandbox.commit();
    assert_dirty_unless_ignored(&sandbox, "model.bin", "git lfs pull");
}

#[test]
fn a_program_must_not_be_executable_only_here() {
    let sandbox = Sandbox::new(GATES);
    sandbox.git(&["config", "core.fileMode", "false"]);
    sandbox.write_script("build", "true");
    sandbox.commit();
    assert!(
        sandbox
            .command("chmod")
            .args(["+x", "src/app.txt"])
            .status()
            .unwrap()
            .success()
    );
    assert_dirty_unless_ignored(&sandbox, "build", "git add --chmod=+x");
}

/// Runs `edit` while `reader` runs, then `restore`, in a lane beside it.
fn beside_a_reader(edit: &str, restore: &str) -> Sandbox {
    let wait = |file| format!("until [ -e ../{file} ]; do sleep 0.02; done");
    let sandbox = Sandbox::new(&format!(
        "[gates.reader]\nwatch = ['src', 'lib']\nrun = 'touch ../reading; {}'\n\
         [gates.elsewhere]\nwatch = ['other']\nignore = ['src', 'lib']\nrun = 'touch ../waiting; {0}'\n\
         [gates.editor]\nwatch = ['other']\nignore = ['src', 'lib']\nrun = '{}; {}; {edit}; {restore}; touch ../restored'\n\
         [gates.after]\nneeds = ['editor', 'reader']\nrun = 'true'",
        wait("restored"),
        wait("reading"),
        wait("waiting"),
    ));
    sandbox.write("other", "");
    sandbox.write(".gitignore", "*.log");
    sandbox.add_submodule("lib", "file");
    sandbox.run(&["--jobs", "3"]).exits(0);
    for lane in ["elsewhere", "editor", "after"] {
        assert_eq!(uncommitted(&sandbox, lane), json!([]), "{lane}: {edit}");
    }
    sandbox
}

#[test]
fn what_one_lane_writes_and_restores_makes_a_lane_beside_it_dirty() {
    for (edit, restore, expected) in [
        (
            "echo x > src/app.txt",
            "git checkout src",
            json!(["src/app.txt"]),
        ),
        (
            "chmod +x src/app.txt",
            "chmod -x src/app.txt",
            json!(["src/app.txt"]),
        ),
        ("mv src ../away", "mv ../away src", json!(["src/app.txt"])),
        (
            "echo x > lib/file",
            "git -C lib checkout file",
            json!(["lib"]),
        ),
        ("touch src/new; sleep 3", "rm src/new", json!(["src/new"])),
        (
            "touch src/a.log unwatched",
            "git status; git add unwatched; git rm -f unwatched",
            json!([]),
        ),
    ] {
        let sandbox = beside_a_reader(edit, restore);
        assert_eq!(uncommitted(&sandbox, "reader"), expected, "{edit}");
    }
}

#[test]
fn a_lane_alone_may_restore_its_own_edit_but_not_leave_a_file_for_the_next() {
    let sandbox = Sandbox::new(
        "[gates.own]\nrun = 'echo x > src/app.txt; git checkout src; touch src/extra'\n\
         [gates.next]\nwatch = ['src/**']\nrun = 'echo started >&2; rm src/extra'\n\
         [gates.last]\nwatch = ['src/**']\nrun = 'true'",
    );
    let ran = sandbox.run(&[]).exits(0);
    assert!(
        ran.stderr
            .split_once("started")
            .unwrap()
            .0
            .contains("will refuse next")
    );
    let found = ["own", "next", "last"].map(|lane| uncommitted(&sandbox, lane));
    assert_eq!(found, [json!([]), json!(["src/extra"]), json!([])]);
}

#[test]
fn a_commit_during_a_run_does_not_move_what_is_tested() {
    let sandbox = Sandbox::new(
        "[gates.commits]\nrun = 'touch new; git add new; git commit -qm new'\n\
         [gates.narrow]\nwatch = ['src']\nrun = 'true'\n\
         [gates.all]\nrun = 'true'",
    );
    let planned = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.run(&[]).exits(0);
    for (lane, files) in [
        ("commits", json!(["new"])),
        ("narrow", json!(["new"])),
        ("all", json!(["new"])),
    ] {
        assert_eq!(sandbox.receipt(lane)["commit"], planned);
        assert_eq!(uncommitted(&sandbox, lane), files, "{lane}");
    }
}

#[test]
fn an_edit_during_planning_is_seen() {
    let sandbox = Sandbox::new("[gates.a]\nrun = 'true'");
    let git = Ran::of(sandbox.command("bash").args(["-c", "type -P git"])).stdout;
    // Edits a file just after git has first been asked what differs.
    let script = format!(
        "{} \"$@\" || exit\nif [[ $* == *diff-files* ]] && mkdir ../once 2>/dev/null; then echo x > src/app.txt; fi",
        git.trim()
    );
    sandbox.write_script("../bin/git", &script);
    let path = format!(
        "{}:{}",
        sandbox.outside("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let sandbox = sandbox.with_env("PATH", &path);
    sandbox.run(&[]).exits(0);
    assert_eq!(uncommitted(&sandbox, "a"), json!(["src/app.txt"]));
}

#[test]
fn a_tree_that_git_calls_clean_is_clean_and_its_commit_gets_the_same_verdict() {
    let sandbox = Sandbox::empty();
    fs::remove_dir_all(sandbox.path(".git")).unwrap();
    sandbox.git(&["init", "-q", "--object-format=sha256"]);
    sandbox.write(
        "ci/gates.toml",
        "[gates.a]\nrun = 'touch *.bat *.json caf*'\n[gates.b]\nworkdir = 'checkout'\nrun = 'grep main data.json'\n\
         [record]\nregenerate = { run = 'ls .pretag/records > list', writes = ['list'] }\n\
         [[targets]]\nkind = 'json'\nfile = 'data.json'\nset = { '.[$id]' = '{{ status }}' }",
    );
    symlink("ci/gates.toml", sandbox.path("pretag.toml")).unwrap();
    sandbox.write("build.bat", "a\r\nb\r\n");
    for name in [b"caf\xe8", b"caf\xe9"] {
        // macOS has no such names.
        let _ = fs::write(sandbox.path("").join(OsStr::from_bytes(name)), name);
    }
    sandbox.commit();
    sandbox.git(&["config", "filter.coded.clean", "base64"]);
    sandbox.git(&["config", "filter.coded.smudge", "base64 -d"]);
    sandbox.write("data.json", "{\"main\": 1}");
    sandbox.write(".gitattributes", "* text=auto\n*.json filter=coded");
    sandbox.commit();
    sandbox.run(&[]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.pretag(&["check"]).exits(0);
    sandbox.commit();
    sandbox.pretag(&["check", "HEAD"]).exits(0);
}

#[test]
fn a_lane_of_another_command_counts_as_beside_it() {
    let sandbox = Sandbox::new(
        "[gates.reader]\nrun = 'echo x > ../reading; until [ -e ../restored ]; do sleep 0.02; done'\n\
         [gates.editor]\nrun = 'echo x > src/app.txt; git checkout src'",
    );
    let reader = sandbox.start_run(&["reader"], "../reading");
    let editor = sandbox.run(&["editor"]);
    sandbox.write("../restored", "");
    editor.exits(0);
    let reader = Ran::from(reader.wait_with_output().unwrap());
    reader.exits(0).says("while another lane ran");
    assert_eq!(uncommitted(&sandbox, "reader"), json!(["src/app.txt"]));
    sandbox.run(&["editor"]).exits(0);
    assert_eq!(uncommitted(&sandbox, "editor"), json!([]));
}

#[test]
fn an_uncommitted_value_of_vars_that_the_lane_reads_is_dirty() {
    let sandbox = Sandbox::new(
        "[vars]\nr = { file = 'V', matches = '(.+)' }\n[gates.a]\nwatch = ['src']\nignore = ['V']\nrun = 'test $LANE_VARS_R = 2'
[gates.own]\nwatch = ['src']\nignore = ['V']\nvars = { vars_r = 'mine' }\nrun = 'test $LANE_VARS_R = mine'",
    );
    sandbox.write("V", "1");
    sandbox.commit();
    sandbox.write("V", "2");
    let ran = sandbox.run(&[]).exits(0);
    assert!(ran.lane("a")["dirty"] == true && ran.lane("own")["dirty"] == false);
}

#[test]
fn an_edit_outside_watch_is_dirty_unless_it_is_ignored() {
    let sandbox = Sandbox::new(GATES);
    sandbox.write("tests/e2e.sh", "false");
    sandbox.commit();
    sandbox.write("tests/e2e.sh", "true");
    sandbox
        .run(&[])
        .exits(0)
        .says("not as in the commit: tests/e2e.sh");
    assert_eq!(uncommitted(&sandbox, "narrow"), json!(["tests/e2e.sh"]));
    assert_eq!(uncommitted(&sandbox, "apart"), json!([]));

    sandbox.git(&["checkout", "-q", "tests"]);
    sandbox.pretag(&["record"]).exits(2).says("tests/e2e.sh");
    sandbox.commit();
    sandbox.pretag(&["check", "HEAD"]).exits(1);
    let pending = sandbox.run(&["--pending"]).exits(0);
    assert_eq!(pending.lane("narrow")["dirty"], false);
}

#[test]
fn an_untracked_file_is_dirty_where_it_is_watched_with_or_without_watch() {
    let sandbox = Sandbox::new(GATES);
    sandbox.write(".gitignore", "*.log");
    sandbox.commit();
    sandbox.write("tests/helper.py", "");
    sandbox.write("src/debug.log", "");
    sandbox
        .run(&[])
        .exits(0)
        .says("not tracked by git: tests/helper.py");
    let found = ["all", "narrow", "apart"].map(|lane| uncommitted(&sandbox, lane));
    assert_eq!(found, [json!(["tests/helper.py"]), json!([]), json!([])]);
}

#[test]
fn what_pretag_writes_makes_no_lane_dirty() {
    let sandbox = Sandbox::new(&format!(
        "{GATES}\n[gates.wide]\nwatch = ['**']\nrun = 'true'\n\
         [[targets]]\nkind = 'matrix'\nfile = 'docs/new.md'\n\
         [[targets]]\nkind = 'block'\nfile = 'README.md'\nname = 'n'\ntemplate = '{{{{ lanes | length }}}}'\n\
         [[targets]]\nkind = 'json'\nfile = 'data.json'\nset = {{ '.[$id]' = '{{{{ status }}}}' }}"
    ));
    sandbox.write("README.md", "Ours\n<!-- pretag:n -->\n<!-- /pretag:n -->\n");
    sandbox.write("data.json", "{}");
    sandbox.commit();
    for out in ["pretag-receipts", "src", ".", "new/folder"] {
        sandbox
            .run(&["--out", out])
            .exits(0)
            .never_says("will refuse");
        sandbox.pretag(&["record", out]).exits(0);
    }
    sandbox.edit("README.md", "Ours", "Mine");
    sandbox.write("src/beside-receipts", "");
    sandbox.run(&["narrow"]).exits(0);
    let expected = json!(["README.md", "src/beside-receipts"]);
    assert_eq!(uncommitted(&sandbox, "narrow"), expected);
}

#[test]
fn a_dirty_paid_lane_starts_only_if_that_is_allowed() {
    let sandbox = Sandbox::new(
        "[gates.litters]\nrun = 'touch report.xml'\n\
         [gates.paid]\ncost = 'paid'\nrun = 'touch ../paid'\n\
         [gates.asked]\ncost = 'paid'\nchecklist = ['It works']\nrun = 'touch ../asked'",
    );
    let ran = sandbox.run(&["--allow-paid"]);
    let ran = ran.ends(&[("litters", "pass"), ("paid", "skipped not-authorised")]);
    let message = ran.exits(3).lane("paid")["reason"]["message"].to_string();
    assert!(message.contains("report.xml") && message.contains("--allow-dirty"));
    let attest = ["attest", "asked", "--pass", "--allow-paid"];
    sandbox.pretag(&attest).exits(3).says("--allow-dirty");
    assert!(!sandbox.outside("paid").exists() && !sandbox.outside("asked").exists());

    sandbox
        .run(&["paid", "--allow-paid", "--allow-dirty"])
        .exits(0);
    sandbox
        .pretag(&[&attest[..], &["--allow-dirty"]].concat())
        .exits(0);
    for lane in ["paid", "asked"] {
        assert!(sandbox.outside(lane).exists());
        assert_eq!(uncommitted(&sandbox, lane), json!(["report.xml"]));
    }

    // The dirty receipts do not stand in the way of the clean ones that follow.
    fs::remove_file(sandbox.path("report.xml")).unwrap();
    sandbox.run(&["paid", "--allow-paid"]).exits(0);
    sandbox.pretag(&attest).exits(0);
    sandbox.pretag(&["record"]).exits(0);
}

#[test]
fn a_lane_that_started_clean_and_failed_is_recorded_whatever_it_left() {
    let litter = "echo x >> src/app.txt; touch src/new report.xml";
    for keys in ["", "trials = { run = 3, pass = 1 }", "workdir = 'checkout'"] {
        let sandbox = Sandbox::new(&format!("[gates.a]\n{keys}\nrun = '{litter}; false'"));
        sandbox.run(&[]).exits(1);
        assert_eq!(uncommitted(&sandbox, "a"), json!([]), "{keys}");
        sandbox.pretag(&["record"]).exits(0);
    }
}

#[test]
fn a_report_of_an_earlier_trial_does_not_make_a_pass_dirty() {
    let sandbox =
        Sandbox::new("[gates.a]\ntrials = { run = 2, pass = 2 }\nrun = 'date > report.xml'");
    sandbox.run(&[]).exits(0);
    assert_eq!(uncommitted(&sandbox, "a"), json!([]));
}

#[test]
fn beside_another_lane_unwatched_writes_count_against_a_pass_but_not_a_fail() {
    let sandbox = Sandbox::new(
        "[gates.passes]\nwatch = ['src']\nrun = 'touch ../reading; until [ -e ../written ]; do sleep 0.02; done'\n\
         [gates.fails]\nignore = ['e2e.sh']\n\
         run = 'until [ -e ../reading ]; do sleep 0.02; done; echo true > e2e.sh; touch report.xml ../written; false'",
    );
    sandbox.write("e2e.sh", "false");
    sandbox.commit();
    sandbox.run(&["--jobs", "2"]).exits(1);
    assert_eq!(uncommitted(&sandbox, "passes"), json!(["e2e.sh"]));
    assert_eq!(uncommitted(&sandbox, "fails"), json!([]));
}

#[test]
fn only_a_persons_pass_needs_a_clean_checkout() {
    let sandbox = Sandbox::new(
        "[gates.all]\nchecklist = ['It works']\n[gates.narrow]\nwatch = ['src']\nchecklist = ['It works']",
    );
    let attest = |args: &[&str]| {
        sandbox
            .pretag(&[&["attest", "--note", "seen"], args].concat())
            .exits(0);
        uncommitted(&sandbox, args[0])
    };
    sandbox.write("other", "one");
    sandbox.commit();
    sandbox.write("notes.txt", "");
    assert_eq!(
        attest(&["all", "--pass", "--attach", "notes.txt"]),
        json!([])
    );
    assert_eq!(attest(&["all", "--pass"]), json!(["notes.txt"]));
    assert_eq!(attest(&["all", "--fail"]), json!([]));

    sandbox.write("other", "two");
    assert_eq!(attest(&["narrow", "--pass"]), json!(["other"]));
    assert_eq!(attest(&["narrow", "--fail"]), json!([]));
    assert_eq!(attest(&["narrow", "--waive"]), json!([]));
    // This waiver would be for content that no commit has.
    assert_eq!(attest(&["all", "--waive"]), json!(["other"]));
}
