//! A result counts only for the files of the producer's standing pass.

use super::{CONFIG, check, forget_files, kept_copies, lines, record, recorded};
use crate::support::Sandbox;

#[test]
fn other_bytes_make_the_lanes_that_need_them_wanted_again() {
    let sandbox = recorded(CONFIG);
    forget_files(&sandbox);
    check(&sandbox).exits(0);
    sandbox
        .pretag(&["plan", "peer/old"])
        .exits(0)
        .says("not at hand");
    assert_eq!(
        sandbox.run(&["peer/old"]).exits(0).ids(),
        ["pack", "peer/old"]
    );
    // Until the new build is recorded, the verdict rests on the old one.
    check(&sandbox).exits(0);
    assert_eq!(
        sandbox
            .pretag(&["plan", "--pending", "--format", "json"])
            .ids(),
        ["peer/new"]
    );

    record(&sandbox);
    let verdict = check(&sandbox)
        .exits(1)
        .says("pack has produced other files than it tested: app.pkg");
    assert_eq!(verdict.lane("peer/old")["state"], "pass");
    assert_eq!(verdict.lane("peer/new")["state"], "stale");
    let page = sandbox.read("docs/compatibility.md");
    let row = page.lines().find(|line| line.starts_with("| peer/new |"));
    assert!(row.unwrap().contains("stale"), "{page}");
    assert_eq!(sandbox.run(&["--pending"]).exits(0).ids(), ["peer/new"]);
    record(&sandbox);
    check(&sandbox).exits(0);
}

#[test]
fn the_same_bytes_again_keep_the_other_results() {
    let sandbox = recorded(&CONFIG.replace("$LANE_NONCE", "always the same"));
    forget_files(&sandbox);
    assert_eq!(
        sandbox.run(&["peer/old"]).exits(0).ids(),
        ["pack", "peer/old"]
    );
    record(&sandbox);
    check(&sandbox).exits(0);
}

#[test]
fn results_that_wait_together_only_need_recording() {
    let sandbox = Sandbox::new(CONFIG);
    sandbox.run(&[]).exits(0);
    assert_eq!(check(&sandbox).exits(1).json()["next"], "pretag record");
    assert!(sandbox.run(&["--pending"]).exits(0).ids().is_empty());
}

#[test]
fn a_fail_on_other_bytes_does_not_leave_an_older_pass_standing() {
    let sandbox = Sandbox::new(
        r#"
        [gates.pack]
        run = 'cp "$HOME/flavour" "$LANE_SCRATCH/app.pkg"'
        produces = ["{{ scratch }}/app.pkg"]

        [gates.peer]
        needs = ["pack"]
        run = 'grep good "$LANE_NEEDS_PACK/app.pkg"'
        "#,
    );
    sandbox.write("../home/flavour", "good");
    sandbox.run(&[]).exits(0);
    record(&sandbox);
    sandbox.write("../home/flavour", "bad");
    sandbox.run(&[]).exits(1);
    assert_eq!(check(&sandbox).exits(1).lane("peer")["state"], "fail");

    sandbox.write("../home/flavour", "good");
    sandbox.run(&["pack"]).exits(0);
    record(&sandbox);
    assert_eq!(check(&sandbox).exits(1).lane("peer")["state"], "stale");
}

#[test]
fn a_version_that_ignore_hides_counts_for_the_producer() {
    let sandbox = Sandbox::new(&format!(
        r#"
        [vars]
        release = {{ file = "release.txt", matches = '\d+' }}
        {CONFIG}
        [gates.unit]
        run = "true"

        [[overrides]]
        ignore = ["NOTES", "VERSION", "package.json", "release.txt", {{ file = "manifest", matches = 'v\d+' }}]
        "#
    ));
    for file in [
        "NOTES",
        "VERSION",
        "package.json",
        "release.txt",
        "manifest",
    ] {
        sandbox.write(file, "v1");
    }
    sandbox.commit();
    sandbox.run(&[]).exits(0);
    record(&sandbox);
    sandbox.write("NOTES", "v2");
    sandbox.commit();
    check(&sandbox).exits(0);

    for file in ["VERSION", "package.json", "release.txt", "manifest"] {
        sandbox.write(file, "v2");
        let verdict = check(&sandbox).exits(1);
        let states = ["pack", "peer/old", "unit"].map(|id| verdict.lane(id)["state"].clone());
        assert_eq!(states, ["stale", "stale", "pass"], "{file}");
        let pending = sandbox.pretag(&["plan", "--pending", "--format", "json"]);
        assert_eq!(pending.ids(), ["pack", "peer/old", "peer/new"]);
        sandbox.write(file, "v1");
    }
}

#[test]
fn a_new_build_reaches_the_end_of_a_chain_of_producers() {
    let sandbox = recorded(
        r#"
        [gates.last]
        needs = ["wrap"]
        run = 'test -s "$LANE_NEEDS_WRAP/outer"'

        [gates.wrap]
        needs = ["pack"]
        run = 'cp "$LANE_NEEDS_PACK/inner" "$LANE_SCRATCH/outer"'
        produces = ["{{ scratch }}/outer"]

        [gates.pack]
        run = 'echo "$LANE_NONCE" > "$LANE_SCRATCH/inner"'
        produces = ["{{ scratch }}/inner"]
        "#,
    );
    sandbox.run(&["pack"]).exits(0);
    record(&sandbox);
    assert_eq!(check(&sandbox).exits(1).lane("last")["state"], "stale");
    assert_eq!(sandbox.run(&["--pending"]).exits(0).ids(), ["wrap", "last"]);
    record(&sandbox);
    forget_files(&sandbox);
    assert_eq!(
        sandbox.run(&["last"]).exits(0).ids(),
        ["pack", "wrap", "last"]
    );
}

#[test]
fn a_file_that_changed_on_disk_is_refused_by_name_and_built_again() {
    let sandbox = recorded(CONFIG);
    for copy in kept_copies(&sandbox, "app.pkg") {
        std::fs::write(copy, "swapped\n").unwrap();
    }
    let ran = sandbox
        .run(&["peer/old"])
        .exits(0)
        .says("app.pkg of pack has changed");
    assert_eq!(ran.ids(), ["pack", "peer/old"]);
    assert_eq!(lines(&sandbox, "tested")[2], lines(&sandbox, "built")[1]);
}

#[test]
fn a_checklist_counts_for_the_files_of_its_time_and_a_waiver_for_any() {
    let sandbox = Sandbox::new(&format!(
        r#"{CONFIG}
        [gates.look]
        needs = ["pack"]
        checklist = ["The package in {{{{ needs.pack }}}} installs"]
        "#
    ));
    sandbox.run(&["pack"]).exits(0);
    sandbox.pretag(&["attest", "look", "--pass"]).exits(0);
    sandbox
        .pretag(&["attest", "peer", "--waive", "--note", "no time"])
        .exits(0);
    record(&sandbox);
    check(&sandbox).exits(0);

    sandbox.run(&["pack"]).exits(0);
    record(&sandbox);
    let verdict = check(&sandbox).exits(1);
    assert_eq!(verdict.lane("look")["state"], "stale");
    assert_eq!(verdict.lane("peer/old")["state"], "waived");
}

#[test]
fn every_version_of_a_range_is_tested_on_the_one_build() {
    let sandbox = Sandbox::new(
        r#"
        [tools.host]
        versions = "echo 1.0.0; echo 1.1.0; echo 1.2.0"
        install = 'mkdir -p "$TOOL_DIR/bin"; echo "$TOOL_VERSION" > "$TOOL_DIR/version"'
        version = 'cat "$LANE_TOOLS_HOST/version"'
        supports = ">=1 <2"

        [gates.pack]
        run = 'echo "$LANE_NONCE" | tee -a "$HOME/built" > "$LANE_SCRATCH/app.pkg"'
        produces = ["{{ scratch }}/*.pkg"]

        [gates.peer]
        needs = ["pack"]
        tools = ["host"]
        run = 'echo "$LANE_VERSIONS_HOST $(cat "$LANE_NEEDS_PACK/app.pkg")" >> "$HOME/tested"'
        "#,
    );
    for build in 0..2 {
        sandbox.run(&["pack"]).exits(0);
        sandbox.run(&["--pending"]).exits(0);
        record(&sandbox);
        check(&sandbox).exits(0);
        let built = &lines(&sandbox, "built")[build];
        let mut tested = lines(&sandbox, "tested").split_off(2 * build);
        tested.sort();
        assert_eq!(tested, [format!("1.0.0 {built}"), format!("1.2.0 {built}")]);
    }
}
