//! Tests the reader of JUnit XML.

use super::super::{Report, read};

/// `counts` are passed, failed and skipped.
#[track_caller]
fn reads(header: &str, cases: &str, counts: [usize; 3]) {
    let text = format!("<testsuites>\n<testsuite {header}>{cases}</testsuite></testsuites>");
    assert_eq!(read(&text).unwrap().counts(), counts, "{text}");
}

#[track_caller]
fn refuses(text: &str, reason: &str) {
    let refusal = read(text).unwrap_err();
    assert!(refusal.contains(reason), "{refusal}");
}

#[test]
fn a_case_passes_only_by_a_status_that_is_known() {
    let passed = [1, 0, 0];
    let failed = [0, 1, 0];
    let skipped = [0, 0, 1];
    for (attributes, children, counts) in [
        ("status='run' result='completed'", "<properties/>", passed),
        (
            "status='PASSED'",
            "<system-out>&lt;failure/></system-out>",
            passed,
        ),
        ("", "<flakyError><stackTrace/></flakyError>", passed),
        ("status='run' result='skipped'", "", skipped),
        ("status='notrun' result='suppressed'", "", skipped),
        ("status='postponed'", "<skipped/>", skipped),
        ("", "<skipped type='todo'/><failure/>", skipped),
        ("", "<skipped/><failure/>", failed),
        ("", "<rerunFailure/>", failed),
        ("status='fail'", "<skipped/>", failed),
        ("status='timedout'", "", failed),
        ("result='inconclusive'", "", failed),
        ("", "<aborted/>", failed),
        ("failures='1'", "", failed),
        ("failures='0' errors='0'", "", passed),
    ] {
        reads(
            "",
            &format!("<testcase name='a' {attributes}>{children}</testcase>"),
            counts,
        );
    }
    reads("", "<testcase time='0.000'/>", [0, 0, 0]);
}

#[test]
fn reruns_are_one_test_and_namesakes_are_not() {
    let twice = "<testcase classname='m' name='a'/>".repeat(2);
    reads("", &twice, [1, 0, 0]);
    reads("tests='1'", &twice, [1, 0, 0]);
    reads("tests='2'", &twice, [2, 0, 0]);
    reads("name='pytest' tests='2'", &twice, [1, 0, 0]);
    reads("", &twice.replacen("'m'", "'n'", 1), [2, 0, 0]);
    let failure = "<testcase classname='m' name='a'><failure/></testcase>";
    reads("failures='1'", &format!("{twice}{failure}"), [0, 1, 0]);
    reads(
        "failures='2'",
        &format!("{failure}{failure}{twice}"),
        [0, 1, 0],
    );
}

#[test]
fn a_pass_after_a_failed_try_is_marked_as_retried() {
    let pass = "<testcase name='a'/>";
    let fail = "<testcase name='a'><failure/></testcase>";
    let go = "<properties><property name='go.version'/></properties>";
    let flaky = "<testcase name='a'><flakyError/></testcase>";
    for (header, cases, counts, retried) in [
        ("", &[flaky][..], [1, 0, 0], 1),
        ("name='pytest'", &[pass, pass], [1, 0, 0], 1),
        ("name='pytest'", &[pass, fail], [0, 1, 0], 0),
        (
            "tests='3' failures='2'",
            &[go, fail, fail, pass],
            [1, 0, 0],
            1,
        ),
        ("tests='2' failures='2'", &[go, fail, fail], [0, 1, 0], 0),
        // A retry stops at the first pass, so these come from `go test -count`.
        (
            "tests='3' failures='1'",
            &[go, fail, pass, pass],
            [0, 1, 0],
            0,
        ),
        ("tests='2'", &[go, pass, pass], [1, 0, 0], 0),
        // Other runners give two tests the same name.
        ("tests='2' failures='1'", &[fail, pass], [1, 1, 0], 0),
    ] {
        let text = format!("<testsuite {header}>{}</testsuite>", cases.concat());
        let report = read(&text).unwrap();
        assert_eq!(report.counts(), counts, "{text}");
        assert_eq!(report.passed_on_retry().count(), retried, "{text}");
    }
}

#[test]
fn xml_may_follow_a_banner_but_never_hides_tap() {
    let xml = "<testsuite><testcase name='a'/></testsuite>";
    let counts = read(&format!("\n> shop test\n> run <all\n\n{xml}\ndone"))
        .unwrap()
        .counts();
    assert_eq!(counts, [1, 0, 0]);
    let counts = read(&format!("log\n{xml}\nnot ok 1\n1..1"))
        .unwrap()
        .counts();
    assert_eq!(counts, [0, 1, 0]);
    refuses("> test\n\n<testsuite a='1' a='2'/>", "line 3");
}

#[test]
fn every_failure_in_a_header_must_show() {
    let failed = "<testcase name='a'><failure/></testcase>";
    let hidden = "counts failures that none of its cases shows";
    refuses(
        &format!("<testsuite failures='1' errors='1'>{failed}</testsuite>"),
        hidden,
    );
    refuses(
        &format!(
            "<testsuites><testsuite>{failed}</testsuite>\n<testsuite errors='1'/></testsuites>"
        ),
        "line 2: a suite counts",
    );
    refuses(
        "<testsuites><testcase name='a'/><!-- cancelled 1 --></testsuites>",
        hidden,
    );
    reads(
        "failures='1'",
        "<testcase name='a'><flakyFailure/></testcase>",
        [1, 0, 0],
    );
    reads("errors='1'", "<testcase name='a'/><error/>", [1, 1, 0]);
}

#[test]
fn skips_that_only_a_header_counts_are_skips() {
    let two = "<testcase name='a'/><testcase name='b'/>";
    reads("tests='3' skipped='1'", two, [2, 0, 1]);
    reads("tests='2' skipped='1'", two, [1, 0, 1]);
    reads("", &format!("<skipped/>{two}"), [0, 0, 2]);
    reads("skipped='4000000000'", two, [0, 0, 4_000_000_000]);
}

#[test]
fn nodes_empty_suite_is_no_test() {
    let text = "<testsuites><testcase name='empty'/><!-- tests 0 --><!-- pass 0 --></testsuites>";
    assert_eq!(read(text).unwrap().counts(), [0, 0, 0]);
}

#[test]
fn a_failure_keeps_its_name_and_message() {
    let text = "<testsuite><testcase classname='c' name='a &amp; b'>\
        <failure>1 &lt; 2\r\n<![CDATA[<x>]]>&#0;</failure></testcase>\
        <testcase name='d'><error message='short'>long</error></testcase></testsuite>";
    let cases = read(text).unwrap().cases;
    assert!(cases[0].is_called("c.a & b"));
    assert_eq!(
        [&cases[0].message, &cases[1].message],
        ["1 < 2\n<x>&#0;", "short"]
    );
}

#[test]
fn broken_xml_is_refused_by_its_line() {
    refuses(
        "<testsuite>\n\n<testcase name='a></testsuite>",
        "line 3: the XML is broken",
    );
    refuses(
        "<testsuite>\n<testcase a='1' a='2'/></testsuite>",
        "line 2: the XML is broken",
    );
    refuses("<testsuite><testcase name='a'/>", "cut short");
    refuses("<html/>", "without a <testsuite>");
    refuses(&"<testsuite>".repeat(100_000), "nested");
    assert_eq!(read("<testsuites tests='5'/>"), Ok(Report::default()));
}

#[test]
fn a_suite_that_says_it_failed_is_believed() {
    for header in ["status='failed'", "failures='1.0'", "errors='some'"] {
        let text = format!("<testsuite {header}><testcase name='a'/></testsuite>");
        refuses(&text, "none of its cases shows");
    }
}
