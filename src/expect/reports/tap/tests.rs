//! Tests the reader of TAP.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::super::{Status, read};

/// `counts` are passed, failed and skipped.
#[track_caller]
fn reads(text: &str, counts: [usize; 3]) {
    let report = read(text).unwrap();
    assert_eq!(report.counts(), counts, "{text}");
    assert_eq!(read(&text.replace('\n', "\r\n")), Ok(report));
}

#[track_caller]
fn refuses(text: &str, reason: &str) {
    let refusal = read(text).unwrap_err();
    assert!(refusal.contains(reason), "{refusal}");
}

const BEFORE: &str = "\
TAP version 13
# Subtest: shop
    ok 1 - opens {
    # Subtest: till
        not ok 1 - adds
          ---
          error: |-
            one
            ok 2
          code: 'E'
          ...
        ok 2 - prints # SKIP
        1..2
    not ok 2 - till
      ---
      failureType: 'subtestsFailed'
      ...
    1..2
not ok 1 - shop
ok 2 - empty
  ---
  type: 'suite'
  ...
1..2";

const BRACED: &str = "\
TAP version 13
1..2
ok 1 - empty.spec.ts # time=1ms
not ok 2 - shop.spec.ts # time=9.10ms {
    1..3
    ok 1 - opens # time=1ms
    ok 2 - later # SKIP {
        1..1
        ok 1 - prints # SKIP
    }
    not ok 3 - till # time=2ms {
        1..1
        not ok 1 - adds # time=1ms
            ---
            error:
                name: \"Error\"
                message: \"one
ok 2\"
            at: \"shop.spec.ts:3:1\"
            ...
    }
}";

#[test]
fn a_name_may_hold_a_hash() {
    use Status::{Failed, Passed, Skipped};
    for (line, status, name) in [
        ("ok 1 - Cursor#skip", Passed, "Cursor#skip"),
        ("ok 1 C# skip lists", Passed, "C# skip lists"),
        (r"ok 1 - a \# SKIP b # time=3ms", Passed, "a # SKIP b"),
        ("ok 1 issue #12 # skip no key", Skipped, "issue #12"),
        ("ok 1 Shop#pay # Skipped: no card", Skipped, "Shop#pay"),
        ("ok 1 a# SKIP", Skipped, "a"),
        ("ok 1#skip", Skipped, ""),
        ("ok 1 a # TODO", Skipped, "a"),
        ("not ok 1 a # SKIP no key", Skipped, "a"),
        ("not ok 1 # TODO & SKIP later", Skipped, ""),
        ("not ok 1 Board#todo lists", Failed, "Board#todo lists"),
        ("not ok 1 Board #todo lists", Failed, "Board #todo lists"),
        ("not ok 1 the # skipper", Failed, "the # skipper"),
        ("not ok 1 slow # timeout after 2s", Failed, "slow"),
        (
            "not ok 1 a # todo b\n# (in test file a.bats, line 1)",
            Failed,
            "a # todo b",
        ),
        (
            "not ok 1 a # SKIP\n  ---\n  error: 'late'\n  ...",
            Failed,
            "a # SKIP",
        ),
    ] {
        let cases = read(&format!("1..1\n{line}\n")).unwrap().cases;
        assert_eq!((cases[0].status, &*cases[0].name), (status, name), "{line}");
    }
}

#[test]
fn suites_are_not_tests() {
    for text in [BEFORE, BRACED] {
        reads(text, [1, 1, 1]);
        let report = read(text).unwrap();
        let failed = report.with(Status::Failed).next().unwrap();
        assert!(failed.is_called("till > adds"));
        assert_eq!(failed.message, "one\nok 2");
    }
    reads("    1..0\nok 1 - empty\n1..1", [0, 0, 0]);
    reads("1..1\nok 1 - empty {\n}", [0, 0, 0]);
    reads(
        "    ok 1\n    not ok 2\n    1..2\nok 1 # SKIP\n1..1",
        [0, 1, 1],
    );
    reads("    not ok 1\n    1..1\nnot ok 1 # TODO\n1..1", [0, 0, 1]);
    reads("1..0 # SKIP no host", [0, 0, 1]);
}

#[test]
fn a_suite_that_fails_by_itself_is_a_failure() {
    reads("1..1\nnot ok 1 - a {\n    1..1\n    ok 1\n}", [1, 1, 0]);
    reads(&BEFORE.replace("subtestsFailed", "hookFailed"), [1, 2, 1]);
}

#[test]
fn the_numbers_must_add_up() {
    reads("1..3\nok 3\nok 1\nok 2", [3, 0, 0]);
    reads("1..2\nok\nokay\nok 2nd try", [2, 0, 0]);
    reads("1..1\nok 1\n1..1\nok 1\nok 1\nok 2\n1..2", [4, 0, 0]);
    refuses("1..2\nok 1\nok 1", "line 3: this test's number is repeated");
    refuses("1..2\nok 1\nok 3", "line 3: this test's number");
    refuses("1..1\nok 0", "line 2: this test's number");
    refuses(
        "1..1\nok 99999999999999999999999",
        "line 2: this test's number",
    );
    refuses(
        "1..2\nok 1\n1..1\nok 1\nok 2",
        "planned 2 tests and reported 1",
    );
    refuses("ok 1\n1..2\nok 2", "planned 2 tests and reported 1");
    refuses("ok 1\nTAP version 13\nok 2\n1..2", "with a plan");
    refuses("    ok 1\nok 1\n1..1", "with a plan");
    refuses(
        "1..1\nok 1\n  bail out! no database",
        "line 3: bail out! no database",
    );
}

#[test]
fn a_report_that_is_cut_after_any_line_is_refused() {
    for text in [BEFORE, BRACED] {
        for (end, _) in text.match_indices('\n') {
            assert!(read(&text[..end]).is_err(), "{}", &text[..end]);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_more_tests_pass_than_lines_say_ok(lines in prop::collection::vec(select(&[
        "ok", "ok é {", "not ok", "ok # SKIP", "1..1", "1..2", "1..0", "}", "{", "    ok", "    1..1",
        "    }", "  ---", "  ...", "  error: \"", "# é", "TAP version 14",
    ][..]), 0..7)) {
        let oks = lines.iter().filter(|line| line.trim().starts_with("ok") && !line.contains('#'));
        let passed = read(&lines.join("\n")).map_or(0, |report| report.count(Status::Passed));
        prop_assert!(passed <= oks.count());
    }
}

#[test]
fn a_second_report_that_has_only_begun_is_cut_short() {
    let refusal = super::read("1..1\nok 1\nTAP version 13\n# Subtest: x\n").unwrap_err();
    assert!(refusal.contains("cut short"), "{refusal}");
}
