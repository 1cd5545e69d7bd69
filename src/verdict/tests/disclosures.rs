//! Tests what is disclosed about a lane's results.

use serde_json::{Value, json};

use super::samples::{assess, lane, other_content, recorded, result, result_with};
use crate::config::Policy::{self, MustPass, MustRecord};
use crate::evidence::receipt::Outcome::{Cancelled, Fail, Pass, Waived};
use crate::evidence::record::Record;
use crate::redact::Redactor;
use crate::verdict::disclosures::for_lane;

/// Each disclosure as `Kind: markdown`.
fn disclosed(policy: Policy, records: impl IntoIterator<Item = Record>) -> Vec<String> {
    let lane = lane(policy);
    let evidence = recorded(records);
    for_lane(&assess(&lane, &evidence), &Redactor::default())
        .iter()
        .map(|disclosure| format!("{:?}: {}", disclosure.kind, disclosure.markdown))
        .collect()
}

fn version(version: &str) -> Value {
    json!({ "tools": { "cli": version } })
}

fn trials(passed: usize, failed: usize) -> Value {
    let mut each = vec![json!({ "outcome": "fail" }); failed];
    each.extend(vec![json!({ "outcome": "pass" }); passed]);
    let rule = json!({ "run": 3, "pass": 2 });
    json!({ "trials": { "rule": rule, "passed": passed, "failed": failed, "blocked": 0, "each": each } })
}

#[test]
fn a_plain_pass_discloses_nothing() {
    assert!(disclosed(MustPass, [result(Pass, 1)]).is_empty());
}

#[test]
fn a_fail_is_disclosed_only_if_it_ships() {
    assert!(disclosed(MustPass, [result(Fail, 1)]).is_empty());
    assert_eq!(
        disclosed(MustRecord, [result(Fail, 1)]),
        ["Fail: `live` failed on 2025-01-01 and ships as must-record: it broke"]
    );
}

#[test]
fn a_waiver_is_disclosed_with_the_fail_that_it_covers() {
    let note = json!({ "reason": { "kind": "attested", "message": "known outage" } });
    assert_eq!(
        disclosed(MustPass, [result(Fail, 1), result_with(Waived, 2, note)]),
        [
            "Waiver: `live` was waived by ada on 2025-01-02: known outage \
          (it had failed once on the same content, last on 2025-01-01: it broke)"
        ]
    );
}

#[test]
fn a_pass_after_a_fail_is_disclosed_only_on_the_same_content() {
    assert_eq!(
        disclosed(
            MustPass,
            [result(Fail, 1), result(Fail, 2), result(Pass, 3)]
        ),
        [
            "PassAfterFail: `live` passed on 2025-01-03 after it had failed 2 times \
          on the same content, last on 2025-01-02: it broke"
        ]
    );
    let since_mended = result_with(Fail, 1, other_content());
    assert!(disclosed(MustPass, [since_mended, result(Pass, 2)]).is_empty());
}

#[test]
fn a_fail_on_another_version_is_disclosed() {
    let fail = result_with(Fail, 1, version("2.0.1"));
    let pass = result_with(Pass, 2, version("2.1.0"));
    assert_eq!(
        disclosed(MustPass, [fail, pass]),
        [
            "FailOnOtherVersion: `live` failed with cli 2.0.1 on 2025-01-01, \
          and counts as pass with cli 2.1.0: it broke"
        ]
    );
}

#[test]
fn failed_trials_are_disclosed_even_if_their_attempt_was_cancelled() {
    assert_eq!(
        disclosed(MustPass, [result_with(Pass, 1, trials(2, 1))]),
        ["FailedTrial: `live` passed on 2025-01-01, but 1 of its 3 trials failed (2/3)"]
    );
    let cancelled = result_with(Cancelled, 1, trials(0, 1));
    assert_eq!(
        disclosed(MustPass, [cancelled, result_with(Pass, 2, trials(2, 0))]),
        [
            "FailedTrial: `live` passed on 2025-01-02, but of earlier trials, \
          1 failed in attempts that ended without a result"
        ]
    );
}

#[test]
fn a_value_given_with_set_is_disclosed() {
    let pass = result_with(Pass, 1, json!({ "set": { "model": "small" } }));
    assert_eq!(
        disclosed(MustPass, [pass]),
        ["Override: `live` ran with `--set` `model=small`"]
    );
}

#[test]
fn a_reason_is_given_whole_or_replaced_by_a_shorter_one() {
    for (message, quoted) in [
        ("no greeting: it said {…", "no greeting"),
        ("it said {…", "exit in call"),
    ] {
        let reason = json!({ "reason": { "kind": "exit", "message": message, "step": "call" } });
        assert_eq!(
            disclosed(MustRecord, [result_with(Fail, 1, reason)]),
            [format!(
                "Fail: `live` failed on 2025-01-01 and ships as must-record: {quoted}"
            )]
        );
    }
}
