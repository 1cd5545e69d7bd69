//! No fail is lost, and no result is paid for twice.

use chrono::{TimeDelta, Utc};

use crate::support::{PRETAG, Ran, Sandbox, files_under, read_json};

/// `live` has a recorded and committed pass, and fails from now on.
fn broken_since_its_pass(more: &str) -> Sandbox {
    let sandbox = Sandbox::new(&format!(
        "[gates.live]\nwatch = ['src']\nrun = 'test ! -e ../broke'\n{more}"
    ));
    sandbox.run(&["live"]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    sandbox.write("../broke", "");
    sandbox
}

#[track_caller]
fn shows_the_fail(sandbox: &Sandbox) {
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    let verdict = sandbox.pretag(&["check", "HEAD", "--format=json"]).exits(1);
    assert_eq!(verdict.lane("live")["state"], "fail");
}

#[test]
fn a_gate_that_cleans_the_checkout_loses_no_result() {
    let clean = "[gates.clean]\nwatch = ['src']\nrun = 'git clean -qxfd'";
    let sandbox = broken_since_its_pass(clean);
    sandbox.run(&[]).exits(1).says("put them back");
    shows_the_fail(&sandbox);

    // The fail of an earlier command, whose record is all that is left of it.
    let sandbox = broken_since_its_pass(clean);
    sandbox.run(&["live", "--out=../elsewhere"]).exits(1);
    sandbox.pretag(&["record", "../elsewhere"]).exits(0);
    sandbox.run(&["clean"]).exits(0);
    sandbox.pretag(&["verify", "pretag-receipts"]).exits(0);
    shows_the_fail(&sandbox);
    assert!(
        !files_under(&sandbox.path(".git"))
            .iter()
            .any(|file| file.to_string_lossy().contains(".git/pretag-")
                && !file.ends_with("pretag-record.lock"))
    );
}

#[test]
fn a_receipt_whose_files_do_not_fit_is_written_without_them() {
    let sandbox = broken_since_its_pass("collect = ['trace']");
    sandbox.write("trace", "a line\n".repeat(40_000));
    let limited = format!("trap '' XFSZ; ulimit -f 100; exec '{PRETAG}' run");
    Ran::of(sandbox.command("bash").args(["-c", &limited]))
        .exits(1)
        .says("its files are left out");
    assert_eq!(
        sandbox.receipt("live")["withheld"][0]["path"],
        "files/trace"
    );
    shows_the_fail(&sandbox);
}

#[test]
fn an_ignore_pattern_drops_no_record() {
    let sandbox = broken_since_its_pass("");
    sandbox.write(".gitignore", "live*\n");
    sandbox.run(&[]).exits(1);
    shows_the_fail(&sandbox);
}

#[test]
fn a_sparse_checkout_hides_no_record_and_no_page() {
    let sandbox = broken_since_its_pass("[gates.other]\nwatch = ['src']\nrun = 'true'");
    sandbox.write(
        "docs/compatibility.md",
        format!(
            "Our own words.\n\n{}",
            sandbox.read("docs/compatibility.md")
        ),
    );
    sandbox.commit();
    sandbox.run(&["live", "--out=../elsewhere"]).exits(1);
    sandbox.pretag(&["record", "../elsewhere"]).exits(0);
    sandbox.commit();
    sandbox.git(&["sparse-checkout", "set", "src"]);
    assert!(!sandbox.path(".pretag").exists());
    sandbox.run(&["other"]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    let verdict = sandbox.pretag(&["check", "--format=json"]).exits(1);
    assert_eq!(verdict.lane("live")["state"], "fail");
    let page = sandbox.read("docs/compatibility.md");
    assert!(
        page.starts_with("Our own words.") && page.contains("| live | ❌"),
        "{page}"
    );
}

#[test]
fn recorders_take_turns() {
    let sandbox = Sandbox::new(
        r#"
        gates.a = { lanes = { n = [1, 2, 3] }, run = "true" }
        [record.regenerate]
        run = 'mkdir "$HOME/busy"; sleep 0.3; rmdir "$HOME/busy"'
        writes = ["out/**"]
        "#,
    );
    sandbox.run(&[]).exits(0);
    let start = |folder| {
        sandbox
            .command(PRETAG)
            .arg("record")
            .arg(folder)
            .spawn()
            .unwrap()
    };
    for mut recorder in sandbox
        .receipt_folders()
        .iter()
        .map(start)
        .collect::<Vec<_>>()
    {
        assert!(recorder.wait().unwrap().success());
    }
    sandbox.pretag(&["record", "--check"]).exits(0);
}

#[test]
fn an_unreadable_receipt_is_not_ready_unless_it_was_recorded() {
    let sandbox = broken_since_its_pass("");
    std::fs::write(sandbox.receipt_folder("live").join("receipt.json"), "{").unwrap();
    sandbox.pretag(&["check"]).exits(0);
    sandbox
        .pretag(&["record"])
        .exits(0)
        .says("recorded already");

    let failed = sandbox.run(&[]).exits(1).lane("live");
    let json = format!("{}/receipt.json", failed["receipt"].as_str().unwrap());
    std::fs::write(&json, "").unwrap();
    sandbox.forget_journal();
    sandbox.pretag(&["check"]).exits(1).says("may hold a fail");
    std::fs::remove_file(&json).unwrap();
    sandbox.pretag(&["check"]).exits(1).says("may hold a fail");
    sandbox.pretag(&["record"]).exits(2);
}

#[test]
fn a_slow_clock_hides_no_fail_behind_a_pass_that_it_knew_of() {
    let sandbox = broken_since_its_pass("");
    let file = &files_under(&sandbox.path(".pretag/records"))[0];
    let mut pass = read_json(file);
    pass["finished"] = (Utc::now() + TimeDelta::minutes(5)).to_rfc3339().into();
    std::fs::write(file, pass.to_string()).unwrap();
    sandbox.commit();
    sandbox.run(&[]).exits(1);
    sandbox.pretag(&["check"]).exits(1);
    shows_the_fail(&sandbox);
    // And the pass that mends it counts too.
    std::fs::remove_file(sandbox.outside("broke")).unwrap();
    sandbox.run(&[]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.pretag(&["check"]).exits(0);
}

#[test]
fn a_leftover_is_passed_over_only_if_it_hides_nothing() {
    let sandbox = broken_since_its_pass("");
    sandbox.write("pretag.toml", "[gates.renamed]\nrun = 'true'");
    sandbox.commit();
    sandbox
        .pretag(&["record"])
        .exits(0)
        .says("recorded already");
    sandbox.write("src/app.txt", "a trial");
    sandbox.run(&[]).exits(0);
    sandbox.commit();
    sandbox.pretag(&["record"]).exits(2).says("uncommitted");
    sandbox.run(&[]).exits(0);
    sandbox
        .pretag(&["record"])
        .exits(0)
        .says("a later result has replaced");
    sandbox.pretag(&["record", "pretag-receipts"]).exits(2);
}

#[test]
fn pending_pays_for_no_result_that_only_awaits_its_record() {
    for out in [&[][..], &["--out=../elsewhere"]] {
        let sandbox = Sandbox::new(
            "[gates.paid]\ncost = 'paid'\nrun = 'echo call >> ../bill'\n[gates.then]\nneeds = ['paid']\nrun = 'true'",
        );
        sandbox
            .run(&[out, &["paid", "--allow-paid"]].concat())
            .exits(0);
        let pending = [out, &["--pending", "--allow-paid"]].concat();
        assert_eq!(sandbox.run(&pending).exits(0).ids(), ["then"]);
        sandbox
            .pretag(&[&["run"], &pending[..]].concat())
            .exits(0)
            .says("pretag record");
        assert_eq!(sandbox.read("../bill"), "call\n");
    }
}

#[test]
fn the_hint_after_a_block_runs_the_same_lanes_again() {
    let sandbox = Sandbox::new(
        "[gates.a]\ncost = 'paid'\nwhen = 'requested'\nvars = { m = 'x' }\nrun = 'echo Credit balance is too low; false'",
    );
    let ran = sandbox
        .pretag(&["run", "a", "--allow-paid", "--set", "m=y z"])
        .exits(3);
    ran.says("`pretag run --pending a --allow-paid --set 'm=y z'`");
}

#[test]
fn a_waiver_replaces_a_pass_on_a_page() {
    let sandbox = Sandbox::new(
        r#"
        gates.a = { lanes = { n = [1, 2] }, run = "true" }
        [[targets]]
        kind = "table"
        file = "page.md"
        row = { Client = "cli" }
        set = { Result = "{{ status }}", Checked = "{{ by }}" }
        words = { pass = "VERIFIED" }
        "#,
    );
    sandbox.write(
        "page.md",
        "| Client | Result | Checked |\n|---|---|---|\n| cli | ? | ? |\n",
    );
    sandbox.commit();
    sandbox.run(&[]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    assert!(sandbox.read("page.md").contains("VERIFIED"));
    sandbox
        .pretag(&["attest", "a/1", "--waive", "--note=broken", "--by=Other"])
        .exits(0);
    sandbox.pretag(&["record"]).exits(0);
    let page = sandbox.read("page.md");
    assert!(
        page.contains("waived") && !page.contains("VERIFIED") && !page.contains("Other"),
        "{page}"
    );
}

#[test]
fn an_ignore_pattern_drops_no_seal_in_silence() {
    for (pattern, is_kept) in [("*.json", true), ("[Rr]eleases/", false)] {
        let sandbox = Sandbox::new("[gates.a]\nrun = 'true'");
        sandbox.write(".gitignore", pattern);
        sandbox.commit();
        let ran = sandbox
            .pretag(&["seal", "v1", "--unready", "urgent"])
            .exits(0);
        sandbox.commit();
        assert_eq!(
            sandbox.git(&["ls-files"]).contains("releases/v1.json"),
            is_kept
        );
        assert_eq!(
            ran.stderr.contains("git add --force .pretag/releases"),
            !is_kept
        );
    }
}
