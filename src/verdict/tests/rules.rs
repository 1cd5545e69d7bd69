//! Tests which changes to a lane's rules count as looser.

use serde_json::{Value, json};

use crate::evidence::record::SealedRules;
use crate::verdict::rules::loosenings;

const PATHS: [&str; 3] = ["README.md", "src/a.rs", "src/api/b.rs"];

/// The default rules, with one of them replaced.
fn rules(key: &str, value: &Value) -> SealedRules {
    let mut rules =
        json!({ "policy": "must-pass", "when": "always", "watch": [], "ignore": [], "track": {} });
    rules[key] = value.clone();
    serde_json::from_value(rules).unwrap()
}

fn changed(key: &str, old: Value, new: Value) -> Vec<String> {
    loosenings(&rules(key, &old), &rules(key, &new), &PATHS)
}

/// Asserts that the change is disclosed in these words, and that its reverse is not disclosed.
#[track_caller]
fn assert_looser(key: &str, strict: Value, loose: Value, words: &str) {
    assert_eq!(changed(key, strict.clone(), loose.clone()), [words]);
    assert!(changed(key, loose, strict.clone()).is_empty());
    assert!(changed(key, strict.clone(), strict).is_empty());
}

#[test]
fn a_word_that_asks_for_less_is_looser() {
    for (key, strict, loose) in [
        ("policy", "must-pass", "must-record"),
        ("policy", "must-record", "advisory"),
        ("when", "always", "requested"),
        ("evidence", "workflow", "signed"),
        ("evidence", "signed", "any"),
        ("waivers", "never", "signed"),
        ("waivers", "signed", "any"),
    ] {
        let words = format!("`{key}` was {strict} and is {loose}");
        assert_looser(key, json!(strict), json!(loose), &words);
    }
}

#[test]
fn a_range_is_looser_if_less_of_it_is_tested() {
    let ends = json!({ "kit": "ends" });
    let words = "`coverage` was every for `kit` and is ends";
    assert_looser("coverage", json!({ "kit": "every" }), ends.clone(), words);
    assert_looser("coverage", ends, json!({}), "`supports` is gone for `kit`");
}

#[test]
fn trials_are_looser_if_fewer_must_pass_or_more_may_fail() {
    let thrice = json!({ "run": 3, "pass": 3 });
    assert_looser(
        "trials",
        thrice,
        Value::Null,
        "`trials` was 3 of 3 and is 1 of 1",
    );
    let one_of_two = json!({ "run": 2, "pass": 1 });
    assert_looser(
        "trials",
        Value::Null,
        one_of_two,
        "`trials` was 1 of 1 and is 1 of 2",
    );
}

#[test]
fn a_longer_or_absent_max_age_is_looser() {
    assert_looser(
        "max_age",
        json!(3600),
        json!(7200),
        "`max-age` was 1h and is 2h",
    );
    assert_looser(
        "max_age",
        json!(3600),
        Value::Null,
        "`max-age` was 1h and is unset",
    );
}

#[test]
fn a_coarser_or_absent_track_is_looser() {
    let minor = json!({ "cli": "minor" });
    assert_looser(
        "track",
        minor.clone(),
        json!({ "cli": "major" }),
        "`track` was minor for `cli` and is major",
    );
    assert_looser(
        "track",
        minor,
        json!({}),
        "`track` was minor for `cli` and is unset",
    );
}

#[test]
fn watching_fewer_files_is_looser() {
    assert_looser(
        "watch",
        json!([]),
        json!(["src/**"]),
        "`watch` no longer has `**`",
    );
    assert_looser(
        "watch",
        json!(["src/**"]),
        json!(["src/api/**"]),
        "`watch` no longer has `src/**`",
    );
}

#[test]
fn ignoring_more_files_is_looser() {
    assert_looser(
        "ignore",
        json!([]),
        json!(["README.md"]),
        "`ignore` has gained `README.md`",
    );
}

#[test]
fn a_glob_may_be_replaced_by_others_that_cover_its_files() {
    assert!(
        changed(
            "watch",
            json!(["src/**"]),
            json!(["src/a.rs", "src/api/**"])
        )
        .is_empty()
    );
}

#[test]
fn a_lost_glob_without_files_is_disclosed_unless_everything_is_watched() {
    assert_eq!(
        changed("watch", json!(["gone/**"]), json!(["src/**"])),
        ["`watch` no longer has `gone/**`"]
    );
    assert!(changed("watch", json!(["gone/**"]), json!([])).is_empty());
}
