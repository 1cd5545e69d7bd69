//! The verdict on a supported range, and the runs that `--pending` makes for it.

use super::{TOOL, project, record, run_and_record, runs, set_list};

const VERSIONS: &str = "0.9.0 1.0.0 1.0.3 1.1.0 1.1.1 1.3.0 1.3.2 1.4.0-beta.1 2.0.0";
const SUPPORTS: &str = "supports = '>=1.0.0, <2'";

#[test]
fn a_range_needs_both_of_its_ends() {
    let sandbox = project(VERSIONS, SUPPORTS, "");
    assert_eq!(run_and_record(&sandbox, &[]), "1.3.2 pass");
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("kit 1.0.0 has no result");
    assert_eq!(runs(&sandbox.run(&["--pending"])), "1.0.0 pass");
    assert_eq!(runs(&sandbox.run(&["--pending"])), "");
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("Next: pretag record");
    record(&sandbox);
    sandbox.pretag(&["check", "--latest"]).exits(0);

    // Plain `check` goes by the list that the last run saw.
    set_list(&sandbox, "versions", &format!("{VERSIONS} 1.5.0"));
    sandbox.pretag(&["check"]).exits(0);
    sandbox
        .pretag(&["check", "--latest"])
        .exits(1)
        .says("kit 1.5.0 has no result");
    run_and_record(&sandbox, &["--with=kit@1.1.0"]);
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("kit 1.5.0 has no result");
    assert_eq!(run_and_record(&sandbox, &["--pending"]), "1.5.0 pass");
    sandbox.pretag(&["seal", "v1.0.0"]).exits(0);
    sandbox.git(&["tag", "v1.0.0"]);
    sandbox.commit();
    sandbox.pretag(&["seal", "v1.0.0", "--check"]).exits(0);
}

#[test]
fn every_level_may_be_asked_for() {
    let sandbox = project(VERSIONS, &format!("{SUPPORTS}\ncoverage = 'every'"), "");
    let ran = run_and_record(&sandbox, &["--pending", "--jobs=3"]);
    assert_eq!(ran, "1.3.2 pass, 1.1.1 pass, 1.0.0 pass");
    sandbox.pretag(&["check"]).exits(0);
}

#[test]
fn a_fail_inside_is_in_the_way_until_it_is_answered() {
    let sandbox = project(VERSIONS, SUPPORTS, "");
    set_list(&sandbox, "broken", "0.9.0 1.1.0 1.4.0-beta.1 2.0.0");
    run_and_record(&sandbox, &["--pending"]);
    run_and_record(
        &sandbox,
        &[
            "--with=kit@0.9.0",
            "--with=kit@1.4.0-beta.1",
            "--with=kit@2",
        ],
    );
    sandbox
        .pretag(&["check"])
        .exits(0)
        .says("failed with")
        .says("2.0.0");

    sandbox.run(&["--with=kit@1.1.0"]).exits(1);
    sandbox.pretag(&["check"]).exits(1).says("kit 1.1.0");
    record(&sandbox);
    sandbox.pretag(&["seal", "v1.0.0"]).exits(1);

    // An edit does not clear it.
    sandbox.write("README.md", "More words.\n");
    sandbox.commit();
    run_and_record(&sandbox, &["--with=kit@1.0.0", "--with=kit@1.3.2"]);
    sandbox.pretag(&["check"]).exits(1);
    assert_eq!(run_and_record(&sandbox, &["--pending"]), "1.1.0 fail");
    set_list(&sandbox, "broken", "");
    assert_eq!(run_and_record(&sandbox, &["--pending"]), "1.1.0 pass");
    sandbox
        .pretag(&["check"])
        .exits(0)
        .says("after it had failed");
}

#[test]
fn a_range_from_a_manifest_can_be_narrowed_without_a_new_pass_on_top() {
    let sandbox = project(
        VERSIONS,
        "supports = '{{ vars.peer }}'",
        "ignore = ['manifest']\n[vars]\npeer = { file = 'manifest', matches = 'kit (.+)' }",
    );
    sandbox.write("manifest", "kit ^1.0.0\n");
    sandbox.commit();
    set_list(&sandbox, "broken", "1.0.0 1.0.3");
    assert_eq!(
        run_and_record(&sandbox, &["--pending"]),
        "1.3.2 pass, 1.0.0 fail"
    );
    sandbox.write("manifest", "kit ^1.1.0\n");
    sandbox.commit();
    assert_eq!(run_and_record(&sandbox, &["--pending"]), "1.1.0 pass");
    sandbox.pretag(&["check"]).exits(0);

    sandbox.write("manifest", "kit ^7\n");
    sandbox.commit();
    sandbox.pretag(&["check"]).exits(1);
    sandbox
        .run(&["--pending"])
        .exits(2)
        .says("no version of kit meets `^7`")
        .says("1.3.2");
}

#[test]
fn a_waiver_is_for_the_lane_or_for_the_version_that_it_names() {
    let sandbox = project(VERSIONS, SUPPORTS, "");
    set_list(&sandbox, "broken", "1.0.0 1.1.0 2.0.0");
    run_and_record(&sandbox, &["--with=kit@1.0.0", "--with=kit@2.0.0"]);
    let waive = ["attest", "live", "--waive", "--note=It is known"];
    sandbox
        .pretag(&[&waive[..], &["--with=kit@1.0.0"]].concat())
        .exits(0);
    record(&sandbox);
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("kit 1.3.2 has no result");
    sandbox.pretag(&waive).exits(0);
    record(&sandbox);
    sandbox.pretag(&["check"]).exits(0).says("waived");
    run_and_record(&sandbox, &["--with=kit@1.1.0"]);
    sandbox.pretag(&["check"]).exits(1);
}

#[test]
fn a_version_that_another_lane_has_seen_is_wanted() {
    let sandbox = project(
        VERSIONS,
        SUPPORTS,
        "[gates.after]\ntools = ['kit']\nneeds = ['live']\nrun = 'true'",
    );
    set_list(&sandbox, "broken", "1.0.0");
    let ran = run_and_record(&sandbox, &["--pending"]);
    assert_eq!(ran, "1.3.2 pass, 1.0.0 fail, 1.3.2 pass, 1.0.0 skipped");
    set_list(&sandbox, "broken", "");
    assert_eq!(
        run_and_record(&sandbox, &["--pending"]),
        "1.0.0 pass, 1.0.0 pass"
    );
    set_list(&sandbox, "versions", &format!("{VERSIONS} 1.6.0"));
    run_and_record(&sandbox, &["live"]);
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("kit 1.6.0 has no result");
}

#[test]
fn a_pass_in_a_later_commit_does_not_answer_a_fail_on_another_version() {
    let sandbox = project(VERSIONS, SUPPORTS, "");
    run_and_record(&sandbox, &["--pending"]);
    set_list(&sandbox, "broken", "1.1.0");
    sandbox
        .run(&["--with=kit@1.1.0", "--out=../elsewhere"])
        .exits(1);
    run_and_record(&sandbox, &[]);
    sandbox
        .pretag(&["check", "HEAD~1"])
        .exits(1)
        .says("kit 1.1.0");
}

#[test]
fn a_checklist_is_asked_for_on_each_end() {
    let checklist =
        "[gates.look]\ntools = ['kit']\nchecklist = ['It draws with {{ versions.kit }}']";
    let sandbox = project(VERSIONS, SUPPORTS, checklist);
    sandbox.run(&["live", "--pending"]).exits(0);
    sandbox.pretag(&["attest", "look", "--pass"]).exits(0);
    record(&sandbox);
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("pretag attest look --with kit@1.0.0");
    sandbox
        .pretag(&["attest", "look", "--with", "kit@1.0.0", "--pass"])
        .exits(0);
    record(&sandbox);
    sandbox.pretag(&["check"]).exits(0);
}

#[test]
fn only_a_version_that_came_out_later_answers_a_fail_on_its_level() {
    let sandbox = project(VERSIONS, SUPPORTS, "");
    set_list(&sandbox, "broken", "1.1.0 1.3.2");
    run_and_record(&sandbox, &["--pending"]);
    run_and_record(&sandbox, &["--with=kit@1.1.0", "--with=kit@1.1.1"]);
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("it fails on kit 1.3.2, kit 1.1.0");

    set_list(&sandbox, "versions", &format!("{VERSIONS} 1.3.3"));
    assert_eq!(
        run_and_record(&sandbox, &["--pending"]),
        "1.3.3 pass, 1.1.0 fail"
    );
    sandbox
        .pretag(&["check"])
        .exits(1)
        .never_says("it fails on");

    // A version that upstream has withdrawn can no longer pass, so the next one takes its place.
    set_list(&sandbox, "versions", "1.0.0 1.1.1 1.3.3");
    assert_eq!(run_and_record(&sandbox, &["--pending"]), "1.1.1 pass");
    sandbox.pretag(&["check"]).exits(0);
}

#[test]
fn nothing_but_the_floor_answers_a_fail_on_the_floor() {
    let sandbox = project(VERSIONS, SUPPORTS, "");
    set_list(&sandbox, "broken", "1.0.0");
    run_and_record(&sandbox, &["--pending"]);
    set_list(&sandbox, "versions", &format!("{VERSIONS} 1.0.4"));
    run_and_record(&sandbox, &["--with=kit@1.0.4"]);
    sandbox.pretag(&["check"]).exits(1);
    assert_eq!(runs(&sandbox.run(&["--pending"])), "1.0.0 fail");
}

#[test]
fn two_ranges_are_varied_one_at_a_time() {
    let other = TOOL.replace("kit", "db") + "supports = '>=1.1'";
    let sandbox = project(VERSIONS, &format!("{SUPPORTS}\n{other}"), "");
    sandbox.edit("pretag.toml", "[\"kit\"]", "['kit', 'db']");
    sandbox.commit();
    let plan = sandbox
        .pretag(&["plan", "--pending", "--format=json"])
        .json();
    let versions: Vec<_> = plan["lanes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|run| run["versions"].to_string())
        .collect();
    assert_eq!(
        versions,
        [
            r#"{"kit":"1.3.2","db":"2.0.0"}"#,
            r#"{"kit":"1.0.0","db":"2.0.0"}"#,
            r#"{"kit":"1.3.2","db":"1.1.0"}"#
        ]
    );
    run_and_record(&sandbox, &["--pending"]);
    sandbox.pretag(&["check", "--latest"]).exits(0);
}

#[test]
fn a_fail_on_other_content_asks_only_for_one_result_on_this_content() {
    let sandbox = project(VERSIONS, SUPPORTS, "");
    sandbox.git(&["tag", "old"]);
    sandbox.write("code", "changed");
    sandbox.commit();
    run_and_record(&sandbox, &["--pending"]);
    set_list(&sandbox, "broken", "1.1.0 1.3.2");
    run_and_record(&sandbox, &["--at=old"]);
    sandbox
        .pretag(&["check"])
        .exits(0)
        .says("has also passed on kit 1.0.0");

    run_and_record(&sandbox, &["--at=old", "--with=kit@1.1.0"]);
    assert_eq!(run_and_record(&sandbox, &["--pending"]), "1.1.0 fail");
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("pretag bisect live")
        .never_says("has no result");
}

#[test]
fn a_recorded_fail_does_not_stand_for_the_other_end() {
    let sandbox = project(VERSIONS, SUPPORTS, "policy = 'must-record'");
    set_list(&sandbox, "broken", "1.3.2");
    run_and_record(&sandbox, &[]);
    sandbox.pretag(&["check"]).exits(1);
    assert_eq!(runs(&sandbox.run(&["--pending"])), "1.0.0 pass");
    assert_eq!(runs(&sandbox.run(&["--pending"])), "");
    record(&sandbox);
    sandbox.pretag(&["check"]).exits(0);
}

#[test]
fn a_requested_lane_is_in_the_way_only_for_a_fail_inside() {
    let keys = "when = 'requested'\n[gates.unit]\nwatch = ['README.md']\nrun = 'true'";
    let sandbox = project(VERSIONS, SUPPORTS, keys);
    sandbox.write("README.md", "Words.\n");
    sandbox.commit();
    set_list(&sandbox, "broken", "1.1.0 2.0.0");
    run_and_record(&sandbox, &["unit", "live", "--with=kit@2.0.0"]);
    sandbox.pretag(&["check"]).exits(0);

    run_and_record(&sandbox, &["live", "--with=kit@1.1.0", "--with=kit@1.3.2"]);
    sandbox.write("code", "changed");
    sandbox.commit();
    sandbox.pretag(&["check"]).exits(1);
}

#[test]
fn a_range_means_what_its_manifest_means_in_the_seal_too() {
    for (file, range, ends, syntax) in [
        ("Cargo.toml", "1.1", "1.3.2 pass, 1.1.0 pass", "cargo"),
        (
            "pyproject.toml",
            "(>1.0,<=1.1)",
            "1.1.0 pass, 1.0.3 pass",
            "python",
        ),
    ] {
        let vars = format!("[vars]\npeer = {{ file = '{file}', matches = 'kit (.+)' }}");
        let sandbox = project(VERSIONS, "supports = '{{ vars.peer }}'", &vars);
        sandbox.write(file, format!("# kit {range}\n"));
        sandbox.commit();
        assert_eq!(run_and_record(&sandbox, &["--pending"]), ends);
        sandbox.pretag(&["seal", "v1.0.0"]).exits(0);
        let seal = sandbox.read(".pretag/releases/v1.0.0.json");
        let seal: serde_json::Value = serde_json::from_str(&seal).unwrap();
        assert_eq!(seal["lanes"][0]["supports_syntax"]["kit"], syntax);
    }
}

#[test]
fn a_list_may_start_with_a_byte_order_mark() {
    let sandbox = project("", "", "");
    for list in [
        &b"\xef\xbb\xbf1.2\r\n1.1\r\n"[..],
        b"\xef\xbb\xbf[\"1.2\"]",
        b"\xff\xfe1\0.\x002\0\r\0\n\0",
    ] {
        sandbox.write("../home/versions", list);
        assert_eq!(runs(&sandbox.run(&[])), "1.2 pass");
    }
}

#[test]
fn a_fail_on_a_withdrawn_level_stands_until_the_range_leaves_it_out() {
    let sandbox = project("1.0.0 1.1.0 1.2.0", SUPPORTS, "");
    set_list(&sandbox, "broken", "1.2.0");
    run_and_record(&sandbox, &["--pending"]);
    set_list(&sandbox, "versions", "1.0.0 1.1.0");
    assert_eq!(run_and_record(&sandbox, &["--pending"]), "1.1.0 pass");
    sandbox.pretag(&["check"]).exits(1).says("no longer lists");
    sandbox.edit("pretag.toml", "<2", "<2, !=1.2.0");
    sandbox.commit();
    sandbox
        .pretag(&["check"])
        .exits(0)
        .says("outside its supported range");
}
