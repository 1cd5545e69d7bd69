//! `pretag bisect`.

use serde_json::json;

use super::{project, record, run_and_record, set_list};
use crate::support::{Ran, Sandbox};

fn minors(range: std::ops::Range<u32>) -> String {
    let versions: Vec<_> = range.map(|minor| format!("1.{minor}.0")).collect();
    versions.join(" ")
}

fn bisect(sandbox: &Sandbox, args: &[&str]) -> Ran {
    sandbox.pretag(&[&["bisect", "live", "--format=json"], args].concat())
}

/// The last good version, the first bad one, and how many were tried.
fn finding(ran: Ran) -> serde_json::Value {
    let found = ran.json();
    json!([
        found["last_good"],
        found["first_bad"],
        found["tried"].as_array().unwrap().len()
    ])
}

#[test]
fn the_ends_come_from_the_records_and_no_result_is_repeated() {
    let setup =
        "needs = ['setup']\n[gates.setup]\nwhen = 'requested'\nrun = 'echo >>\"$HOME/setups\"'";
    let sandbox = project(&minors(0..17), "", setup);
    set_list(&sandbox, "broken", &minors(11..17));
    assert_eq!(
        finding(bisect(&sandbox, &["--good=1.8.0", "--bad=1.12.0"]).exits(0)),
        json!(["1.10.0", "1.11.0", 3])
    );
    assert_eq!(sandbox.read("../home/setups"), "\n");
    assert_eq!(
        finding(bisect(&sandbox, &[]).exits(0)),
        json!(["1.10.0", "1.11.0", 0])
    );
    record(&sandbox);
    sandbox.pretag(&["check"]).exits(1);

    // Results on earlier content say where to look, and are tried again.
    sandbox.write("code", "changed");
    sandbox.commit();
    let text = sandbox.pretag(&["bisect", "live"]).exits(0);
    text.says("kit 1.11.0 is the first version on which live fails")
        .says("live with kit 1.10.0");
}

#[test]
fn a_blocked_version_is_passed_over() {
    let sandbox = project(&minors(0..9), "", "");
    set_list(&sandbox, "broken", &minors(7..9));
    set_list(&sandbox, "gone", "1.4.0 1.6.0");
    let ran = bisect(&sandbox, &[]).exits(3);
    assert_eq!(ran.json()["untested"], json!(["1.6.0"]));
    assert_eq!(ran.json()["first_bad"], "1.7.0");
    set_list(&sandbox, "gone", "1.4.0");
    assert_eq!(
        finding(bisect(&sandbox, &[]).exits(0)),
        json!(["1.6.0", "1.7.0", 1])
    );
}

#[test]
fn ends_that_do_not_differ_are_said_to() {
    let sandbox = project(&minors(0..4), "", "");
    set_list(&sandbox, "broken", "1.0.0 1.1.0");
    for ends in [
        ["--good=1.2.0", "--bad=latest"],
        ["--good=1.0.0", "--bad=1.1.0"],
    ] {
        let ran = bisect(&sandbox, &ends).exits(3).says("do not differ");
        assert_eq!(ran.json()["first_bad"], json!(null));
    }
    bisect(&sandbox, &["--good=1.2.0", "--bad=1.2.0"])
        .exits(2)
        .says("do not differ");
    bisect(&sandbox, &["--good=1.3.0", "--bad=1.2.0"])
        .exits(2)
        .says("lies above");
    bisect(&sandbox, &["--tool=kat"]).exits(2).says("kit");
}

#[test]
fn a_floor_that_fails_is_searched_from_above() {
    let sandbox = project(&minors(0..9), "supports = '1'", "");
    set_list(&sandbox, "broken", &minors(0..3));
    run_and_record(&sandbox, &["--pending"]);
    assert_eq!(
        finding(bisect(&sandbox, &[]).exits(0)),
        json!(["1.3.0", "1.2.0", 3])
    );
    let text = sandbox.pretag(&["bisect", "live"]).exits(0);
    text.says("narrow the range to `>=1.3.0`");
}

#[test]
fn one_budget_holds_for_all_tries() {
    let sandbox = project(&minors(0..33), "", "cost = 'paid'");
    let step = "steps = [{ run = 'echo 1', spend = { matches = '(1)' } }, { run = 'false' }]\n#";
    sandbox.edit("pretag.toml", "run = 'if kit", step);
    sandbox.commit();
    assert_eq!(
        finding(bisect(&sandbox, &[]).exits(3)),
        json!([null, null, 1])
    );
    let ran = bisect(&sandbox, &["--allow-paid", "--budget=2"])
        .exits(3)
        .says("nothing is left of the run's budget");
    assert_eq!(ran.json()["spend"].as_f64(), Some(2.0));
    assert_eq!(ran.json()["tried"][2]["outcome"], "skipped");
}

#[test]
fn a_needed_lane_that_fails_is_the_break_unless_the_lane_has_its_own() {
    let build = r#"needs = ['build']
[gates.build]
tools = ['kit']
run = 'if kit | cut -c5- | grep -qxFf "$HOME/unbuildable"; then exit 1; fi'"#;
    let sandbox = project(&minors(0..9), "", build);
    set_list(&sandbox, "unbuildable", &minors(6..9));
    set_list(&sandbox, "gone", "1.4.0");
    let ran = bisect(&sandbox, &[])
        .exits(0)
        .says("build, which live needs");
    assert_eq!(ran.json()["first_bad"], "1.6.0");

    let sandbox = project(&minors(0..9), "", build);
    set_list(&sandbox, "unbuildable", "1.4.0");
    set_list(&sandbox, "broken", &minors(7..9));
    let found = bisect(&sandbox, &[]).exits(0).json();
    assert_eq!(found["tried"][1]["failed_need"], "build");
    assert_eq!(found["first_bad"], "1.7.0");
}

#[test]
fn an_end_that_is_a_prerelease_brings_in_the_others() {
    let versions = "1.0.0 1.1.0-rc1 1.1.0 2.0.0-rc2 2.0.0-rc9 2.0.0-rc10";
    let sandbox = project(versions, "", "");
    set_list(&sandbox, "broken", "1.1.0-rc1 2.0.0-rc9 2.0.0-rc10");
    assert_eq!(
        finding(bisect(&sandbox, &["--bad=2.0.0-rc10"]).exits(0)),
        json!(["2.0.0-rc2", "2.0.0-rc9", 3])
    );
}
