//! JUnit and TAP, as test runners really write them.

use serde_json::{Value, json};

use crate::support::{Sandbox, files_under, read_json, step_cases};

const FAIL: &str = "fail expectation";

fn case(file: &str, options: &str) -> String {
    format!("expect = [{{ files = '{file}', tests = {{ {options} }} }}]")
}

#[test]
fn junit_is_counted_by_its_cases() {
    let mixed = "\u{feff}<?xml version=\"1.0\"?>\r\n<testsuites tests=\"99\"><testsuite><testsuite>\
        <testcase name=\"a\"><system-out><![CDATA[<failure/>]]></system-out></testcase>\
        <testcase name=\"b\"><flakyFailure/></testcase>\
        <testcase name=\"c\"><skipped/></testcase><testcase name=\"d\" status=\"notrun\"/>\
        <testcase classname=\"host\" name=\"e &amp; f\"><error>boom</error></testcase>\
        </testsuite></testsuite></testsuites>";
    let known = "known-failures = { 'host.e & f' = 'fixed upstream' }";
    let files = [
        ("mixed", mixed),
        ("bare", "<testsuite><testcase name='a'/></testsuite>"),
        (
            "skips",
            "<testsuite><testcase name='a'><skipped/></testcase></testsuite>",
        ),
        ("none", "<testsuites tests='5'/>"),
        ("cut", "<testsuite><testcase name='a'/>"),
        (
            "crashed",
            "<testsuite errors='1'><testcase name='a'/></testsuite>",
        ),
        ("page", "<html></html>"),
    ];
    step_cases(
        &files,
        &[
            (&case("mixed", ""), FAIL),
            (
                &case(
                    "mixed",
                    &format!("min-passed = 2, max-skipped = 2, {known}"),
                ),
                "pass",
            ),
            (&case("mixed", &format!("min-passed = 3, {known}")), FAIL),
            (&case("mixed", &format!("max-skipped = 1, {known}")), FAIL),
            (&case("bare", ""), "pass"),
            (&case("{bare,skips}", "max-skipped = 0"), FAIL),
            (&case("skips", ""), FAIL),
            (&case("none", "min-passed = 0"), FAIL),
            (&case("cut", ""), FAIL),
            (&case("crashed", ""), FAIL),
            (&case("page", ""), FAIL),
        ],
    )
    .says("found 2 passed, 1 failed, 2 skipped; 1 passed only on a retry: e & f failed");
}

#[test]
fn tap_is_held_to_its_plan() {
    let nested = "TAP version 14\n# Subtest: suite\n    ok 1 - a\n      ---\n      output: |\n        not ok 9\n      ...\n\
        \x20   not ok 2 - b\n    1..2\nnot ok 1 - suite\n  ---\n  failures: 1\n  ...\nok 2 - c\n1..2\n";
    let files = [
        (
            "plain",
            "> npm test\r\n\r\n1..4\r\nok 1 - a \\# skip\r\nok\r\nok 3 # SKIP no host\r\nnot ok 4 later # TODO\r\nokay\r\n",
        ),
        ("nested", nested),
        ("short", "1..3\nok 1\nok 2\n"),
        ("unplanned", "ok 1\n"),
        ("bailed", "1..1\nok 1\nBail out! no database\n"),
        ("unset", "1..0 # SKIP no host\n"),
    ];
    step_cases(
        &files,
        &[
            (&case("plain", "min-passed = 2, max-skipped = 2"), "pass"),
            (&case("plain", "min-passed = 3"), FAIL),
            (&case("nested", ""), FAIL),
            (
                &case("nested", "min-passed = 2, known-failures = { b = 'known' }"),
                "pass",
            ),
            (
                &case("nested", "min-passed = 3, known-failures = { b = 'known' }"),
                FAIL,
            ),
            (&case("short", ""), FAIL),
            (&case("unplanned", ""), FAIL),
            (&case("bailed", ""), FAIL),
            (&case("unset", ""), FAIL),
            (
                "run = 'echo 1..1; echo ok'\nexpect = [{ tests = {} }]",
                "pass",
            ),
        ],
    )
    .says("TAP planned 3 tests and reported 2")
    .says("Bail out! no database");
}

const KEY: &str = "CANARYq7Zp4kW9xVb3Tm8wLd2Hs6Jf5Rn1Yc0Gu";

/// A lane with one pass, a known failure, and 150 failures whose messages are cut inside the key.
fn recorded_failures(publish: &str) -> (Sandbox, Value, Value) {
    let config = format!(
        "[gates.suite]\nsecrets = ['KEY']\npublish = '{publish}'\n[[gates.suite.steps]]\n\
         run = './suite'\nexpect = [{{ tests = {{ known-failures = {{ old = 'accepted' }} }} }}]"
    );
    let sandbox = Sandbox::new(&config).with_env("KEY", KEY);
    sandbox.write_script(
        "suite",
        r#"printf '1..152\nok a\nnot ok old\n'
        for n in {1..150}; do printf 'not ok rejects-%s %s\n# why%0390d%s\n' $n "$KEY" 0 "$KEY"; done"#,
    );
    sandbox.commit();
    let ran = sandbox.run(&[]).exits(1);
    sandbox.keeps_secret(&ran, KEY);
    sandbox.pretag(&["record"]).exits(0);
    let receipt = sandbox.receipt("suite");
    let checks = receipt["steps"][0]["expectations"].as_array().unwrap();
    let tests = checks.last().unwrap()["tests"].clone();
    let record = read_json(&files_under(&sandbox.path(".pretag/records"))[0]);
    let totals = json!([{ "passed": 1, "failed": 151, "skipped": 0 }]);
    assert_eq!(record["steps"][0]["tests"], totals);
    (sandbox, tests, record)
}

#[test]
fn the_receipt_keeps_failed_tests_and_the_record_their_totals() {
    let (sandbox, tests, _) = recorded_failures("full");
    let failures = tests["failures"].as_array().unwrap();
    assert_eq!(failures.len(), 100);
    assert_eq!(failures[0]["name"], "rejects-1 [REDACTED:KEY]");
    let message = failures[0]["message"].as_str().unwrap();
    assert!(
        message.starts_with("why000") && message.len() < 500,
        "{message}"
    );
    assert!(failures.iter().all(|test| test["known"] == false));
    assert!(
        sandbox
            .published("suite", "report.html")
            .contains(r#"<li class="fail">rejects-100 "#)
    );
    sandbox
        .pretag(&["show"])
        .says("rejects-10 [REDACTED:KEY]: why");
}

#[test]
fn a_summary_has_totals_and_no_test_names() {
    let (sandbox, tests, record) = recorded_failures("summary");
    assert_eq!(
        (&tests["failed"], &tests["failures"]),
        (&json!(151), &json!([]))
    );
    let published = ["receipt.json", "report.html"].map(|file| sandbox.published("suite", file));
    assert!(!(published.concat() + &record.to_string()).contains("rejects-"));
}

/// Records a pass in which 25 tests needed a retry. Returns the release notes and the record's step.
fn recorded_retries(publish: &str) -> (String, Value) {
    let config = format!(
        "[gates.suite]\nsecrets = ['KEY']\npublish = '{publish}'\n\
         steps = [{{ run = './suite', expect = [{{ tests = {{}} }}] }}]"
    );
    let sandbox = Sandbox::new(&config).with_env("KEY", KEY);
    sandbox.write_script(
        "suite",
        r#"echo '> suite'; echo '<testsuite><testcase name="steady"/>'
        for n in {1..25}; do echo "<testcase name='pays-$n $KEY'><flakyFailure/></testcase>"; done
        echo '</testsuite>'"#,
    );
    sandbox.commit();
    let ran = sandbox.run(&[]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.keeps_secret(&ran, KEY);
    let record = read_json(&files_under(&sandbox.path(".pretag/records"))[0]);
    let totals = json!([{ "passed": 26, "failed": 0, "skipped": 0, "retried": 25 }]);
    assert_eq!(record["steps"][0]["tests"], totals);
    sandbox.commit();
    let notes = sandbox.pretag(&["check", "HEAD", "--notes"]).exits(0);
    (notes.stdout, record["steps"][0].clone())
}

#[test]
fn a_test_that_passed_on_a_retry_is_recorded_and_disclosed() {
    let (notes, step) = recorded_retries("full");
    assert_eq!(step["retried_tests"].as_array().unwrap().len(), 20);
    let disclosure = "25 tests passed only on a retry, among them `pays-1 [REDACTED:KEY]`";
    assert!(notes.contains(disclosure), "{notes}");
}

#[test]
fn a_summary_counts_retried_tests_without_naming_them() {
    let (notes, step) = recorded_retries("summary");
    assert!(notes.contains("25 tests passed only on a retry"), "{notes}");
    assert!(!format!("{notes}{step}").contains("pays-"));
}
