//! The tag verdict, and what `plan` takes from it.

mod freshness;
pub mod upgrade;

use crate::records::{edit_json, record_file, records};
use crate::support::Sandbox;

/// A lane of this gate fails while `fails` exists beside the repository.
const TOGGLED: &str = "run = 'test ! -e ../fails'";

fn toggled(keys: &str) -> Sandbox {
    Sandbox::new(&format!("[gates.live]\n{TOGGLED}\n{keys}"))
}

fn run(sandbox: &Sandbox, passes: bool) {
    if !passes {
        sandbox.write("../fails", "");
    }
    sandbox.pretag(&["run", "live"]);
    let _ = std::fs::remove_file(sandbox.outside("fails"));
}

pub fn record(sandbox: &Sandbox) {
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
}

/// Each lane's state, then `ready` or `not ready`.
#[track_caller]
pub fn verdict(sandbox: &Sandbox, args: &[&str]) -> String {
    let ran = sandbox.pretag(&[&["check", "--format", "json"], args].concat());
    let json = ran.json();
    let states = json["lanes"].as_array().unwrap().iter();
    let states: Vec<_> = states.map(|lane| lane["state"].as_str().unwrap()).collect();
    let ready = json["ready"] == true;
    ran.exits(i32::from(!ready));
    format!(
        "{}: {}ready",
        states.join(" "),
        if ready { "" } else { "not " }
    )
}

#[test]
fn each_policy_takes_what_it_should() {
    let table = [
        ("must-pass", ["not ", "not ", "not ", "", ""]),
        ("must-record", ["not ", "not ", "", "", ""]),
        ("advisory", [""; 5]),
    ];
    for (policy, answers) in table {
        let sandbox = toggled(&format!("policy = '{policy}'"));
        let steps: [(&str, &[&str]); 5] = [
            ("missing", &["plan"]),
            (
                "blocked",
                &["attest", "live", "--blocked", "--note", "no quota"],
            ),
            ("fail", &["attest", "live", "--fail", "--note", "wrong"]),
            ("waived", &["attest", "live", "--waive", "--note", "known"]),
            ("pass", &["run"]),
        ];
        for ((state, command), answer) in steps.into_iter().zip(answers) {
            sandbox.pretag(command);
            record(&sandbox);
            assert_eq!(
                verdict(&sandbox, &["HEAD"]),
                format!("{state}: {answer}ready"),
                "{policy}"
            );
        }
    }
}

#[test]
fn a_later_block_erases_nothing_and_a_fail_wins_a_tie() {
    let sandbox = toggled("");
    run(&sandbox, false);
    run(&sandbox, true);
    sandbox.pretag(&["attest", "live", "--blocked", "--note", "no quota"]);
    record(&sandbox);
    assert_eq!(verdict(&sandbox, &[]), "pass: ready");
    assert!(
        sandbox
            .read("docs/compatibility.md")
            .contains("| ✅ pass; then 🚧 blocked")
    );
    for path in records(&sandbox) {
        edit_json(&path, |record| {
            record["finished"] = "2025-01-01T00:00:00.5Z".into()
        });
    }
    assert_eq!(verdict(&sandbox, &[]), "fail: not ready");
}

#[test]
fn an_unrecorded_fail_counts_and_an_unrecorded_pass_does_not() {
    for policy in ["must-pass", "must-record"] {
        let sandbox = toggled(&format!("policy = '{policy}'"));
        run(&sandbox, true);
        let check = sandbox
            .pretag(&["check"])
            .exits(1)
            .says("unrecorded in pretag-receipts");
        assert!(check.stdout.ends_with("Next: pretag record\n"));
        record(&sandbox);
        run(&sandbox, false);
        assert_eq!(verdict(&sandbox, &[]), "fail: not ready");
        assert_eq!(verdict(&sandbox, &["HEAD"]), "fail: not ready");
        run(&sandbox, true);
        assert_eq!(verdict(&sandbox, &[]), "fail: not ready");
        record(&sandbox);
        assert_eq!(verdict(&sandbox, &[]), "pass: ready");
    }
}

#[test]
fn requested_lanes_profiles_and_require_decide_what_counts() {
    let sandbox = toggled("when = 'requested'");
    assert_eq!(verdict(&sandbox, &[]), "not-required: not ready");

    let sandbox = toggled(
        "when = 'requested'\n[gates.unit]\nrun = 'true'\n[gates.hint]\nrun = 'false'\npolicy = 'advisory'\n[profiles]\nquick = ['unit']",
    );
    sandbox.pretag(&["run"]).exits(0);
    record(&sandbox);
    assert_eq!(verdict(&sandbox, &[]), "not-required pass fail: ready");
    assert_eq!(
        verdict(&sandbox, &["--require", "live"]),
        "missing pass fail: not ready"
    );
    assert_eq!(
        verdict(&sandbox, &["--require", "hint"]),
        "not-required pass fail: not ready"
    );
    sandbox
        .pretag(&["check", "--require", "live"])
        .says("Next: pretag run live; pretag record");
    run(&sandbox, false);
    record(&sandbox);
    assert_eq!(verdict(&sandbox, &[]), "fail pass fail: not ready");
    assert_eq!(
        verdict(&sandbox, &["--profile", "quick"]),
        "not-required pass not-required: ready"
    );
    sandbox
        .pretag(&["check", "--require", "liv"])
        .exits(2)
        .says("did you mean `live`");
    sandbox
        .pretag(&["check", "nope"])
        .exits(2)
        .says("names no commit");
}

#[test]
fn the_last_line_makes_the_commit_ready_and_reruns_only_what_is_wanted() {
    let sandbox =
        toggled("cost = 'paid'\nneeds = ['unit']\n[gates.unit]\nrun = 'echo ran >> ../unit.log'");
    sandbox.pretag(&["run"]).exits(3);
    record(&sandbox);
    let check = sandbox
        .pretag(&["check", "--format", "json"])
        .exits(1)
        .json();
    assert_eq!(
        check["next"],
        "pretag run --pending --allow-paid; pretag record"
    );
    sandbox
        .pretag(&["run", "--pending", "--allow-paid"])
        .exits(0);
    record(&sandbox);
    assert_eq!(verdict(&sandbox, &[]), "pass pass: ready");
    sandbox.pretag(&["run", "--pending"]).exits(0);
    assert_eq!(sandbox.read("../unit.log"), "ran\n");
}

#[test]
fn a_need_is_met_by_the_given_receipts_or_else_by_a_fresh_record() {
    let sandbox = toggled("[gates.next]\nneeds = ['live']\nrun = 'true'");
    let exact = || {
        sandbox.pretag(&[
            "run",
            "next",
            "--exact",
            "--needs-from",
            "../given",
            "--out",
            "../out",
        ])
    };
    exact().exits(3);
    run(&sandbox, true);
    record(&sandbox);
    exact().exits(0);
    sandbox.write("../fails", "");
    sandbox
        .pretag(&["run", "live", "--out", "../given/deep"])
        .exits(1);
    exact().exits(3);
    std::fs::remove_file(sandbox.outside("fails")).unwrap();
    sandbox
        .pretag(&["run", "live", "--out", "../given/deep"])
        .exits(0);
    exact().exits(0);
    sandbox.write("src/app.txt", "two");
    sandbox.commit();
    exact().exits(3);
}

#[test]
fn what_a_release_should_own_up_to_is_disclosed_every_time() {
    let sandbox = toggled(
        "vars = { model = 'small' }\n[gates.beta]\npolicy = 'must-record'\nrun = 'false'\n[gates.skip]\nrun = 'true'",
    );
    run(&sandbox, false);
    run(&sandbox, true);
    sandbox
        .pretag(&["run", "live", "beta", "--set", "model=large"])
        .exits(1);
    sandbox
        .pretag(&[
            "attest",
            "skip",
            "--waive",
            "--by",
            "Ada",
            "--note",
            "ask @team <b>",
        ])
        .exits(0);
    record(&sandbox);
    let notes = sandbox.pretag(&["check", "--notes"]).exits(0).stdout;
    let wanted = [
        "after it had failed once on the same content",
        "`live` has an experiment with `--set` `model=large`",
        "ships as must-record",
        "`ask @team <b>`",
    ];
    assert_eq!(notes.lines().count(), wanted.len());
    for (line, wanted) in notes.lines().zip(wanted) {
        assert!(line.starts_with("- `") && line.contains(wanted), "{line}");
    }
    sandbox.pretag(&["check"]).says(&notes);
}

#[test]
fn a_damaged_newer_or_future_record_is_an_error() {
    let sandbox = toggled("");
    run(&sandbox, false);
    record(&sandbox);
    let path = record_file(&sandbox, "live");
    let sound = std::fs::read_to_string(&path).unwrap();
    let cases = [
        (sound[..40].to_owned(), "damaged"),
        (String::new(), "damaged"),
        (
            sound.replacen("\"version\": 1", "\"version\": 2", 1),
            "upgrade pretag",
        ),
        (sound.replacen("\"fail\"", "\"pass\"", 1), "contradicts"),
        (
            sound.replace("\"finished\": \"2", "\"finished\": \"9"),
            "in the future",
        ),
    ];
    for (content, complaint) in cases {
        std::fs::write(&path, content).unwrap();
        sandbox.commit();
        for args in [&["check"][..], &["check", "HEAD"], &["record"]] {
            sandbox
                .pretag(args)
                .exits(2)
                .says(complaint)
                .says(".pretag/records/live-");
        }
    }
    std::fs::write(&path, format!("\u{feff}{}", sound.replace('\n', "\r\n"))).unwrap();
    sandbox.write(".pretag/records/README.md", "notes");
    assert_eq!(verdict(&sandbox, &[]), "fail: not ready");
}
