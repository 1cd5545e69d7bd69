//! Gates whose result depends on chance.

use rustix::process::Signal;
use serde_json::json;

use crate::support::{KEY, Ran, Sandbox, signal};

/// Each trial takes the next word of `luck`, spends 0.25 and notes its nonce and folder.
fn by_chance(keys: &str, luck: &str) -> Sandbox {
    let sandbox = Sandbox::new(&format!(
        r#"[gates.a]
{keys}
signals = [{{ kind = "overloaded", matches = "^busy" }}]
[[gates.a.steps]]
name = "call"
run = """
echo "$LANE_NONCE $LANE_SCRATCH" >> ../seen; word=$(sed -n "$(wc -l < ../seen)p" ../luck)
test ! -e "$LANE_SCRATCH/used"; echo "$word" > "$LANE_SCRATCH/used"
if [ $word = hang ]; then echo 1 > ../hanging; sleep 600; fi
echo "$word"; echo "cost 0.25"; [ $word = pass ]"""
spend = {{ matches = 'cost (\S+)' }}"#
    ));
    sandbox.write("../luck", luck.replace(' ', "\n"));
    sandbox
}

#[test]
fn trials_stop_once_they_have_decided() {
    for (luck, end, [passed, failed, blocked]) in [
        ("pass pass pass", "pass", [2, 0, 0]),
        ("fail pass pass", "pass", [2, 1, 0]),
        ("fail fail pass", "fail exit", [0, 2, 0]),
        ("busy pass pass", "pass", [2, 0, 1]),
        ("pass busy fail", "blocked overloaded", [1, 1, 1]),
        ("busy busy pass", "blocked overloaded", [0, 0, 2]),
        ("busy fail fail", "fail exit", [0, 2, 1]),
    ] {
        let sandbox = by_chance("trials = { run = 3, pass = 2 }", luck);
        let lane = sandbox.run(&[]).ends(&[("a", end)]).lane("a");
        let counts = json!({ "passed": passed, "failed": failed, "blocked": blocked });
        assert_eq!(lane["trials"], counts, "{luck}");
        let seen = sandbox.read("../seen");
        let different = std::collections::HashSet::<_>::from_iter(seen.split_whitespace());
        assert_eq!(different.len(), 2 * (passed + failed + blocked));
        assert_eq!(lane["spend"], 0.25 * (passed + failed + blocked) as f64);
        sandbox.pretag(&["record"]).exits(0);
        sandbox.pretag(&["verify", "pretag-receipts"]).exits(0);
    }
}

#[test]
fn one_receipt_holds_every_trial_and_a_failed_one_is_disclosed() {
    let keys = "trials = { run = 5, pass = 4 }\ncollect = ['{{ scratch }}/used']";
    let sandbox = by_chance(keys, "pass fail pass pass pass");
    sandbox
        .pretag(&["run"])
        .exits(0)
        .says("a (4/5 trials, spent 1.25)");
    assert_eq!(sandbox.receipt_folders().len(), 1);
    assert!(
        sandbox
            .published("a", "trial-2/01-call.stdout.log")
            .starts_with("fail\n")
    );
    assert_eq!(sandbox.published("a", "trial-3/scratch/used"), "pass\n");
    let step = &sandbox.receipt("a")["steps"][1];
    assert_eq!(
        (&step["trial"], &step["outcome"]),
        (&json!(2), &json!("fail"))
    );

    sandbox.pretag(&["record"]).exits(0);
    assert!(
        sandbox
            .read("docs/compatibility.md")
            .contains("✅ pass (4/5 trials)")
    );
    sandbox
        .pretag(&["check"])
        .exits(0)
        .says("1 of its 5 trials failed");
    sandbox.edit("pretag.toml", "pass = 4", "pass = 3");
    sandbox.pretag(&["check"]).exits(1).says("trials.pass");
}

#[test]
fn a_pass_that_its_trials_did_not_earn_is_refused() {
    let sandbox = by_chance("trials = { run = 2, pass = 2 }", "pass fail");
    sandbox.run(&[]).exits(1);
    let path = sandbox.receipt_folder("a").join("receipt.json");
    let mut receipt = sandbox.receipt("a");
    (receipt["outcome"], receipt["reason"]) = (json!("pass"), json!(null));
    std::fs::write(path, receipt.to_string()).unwrap();
    sandbox
        .pretag(&["record"])
        .exits(2)
        .says("its `trials` contradict");
}

#[test]
fn a_cancel_in_the_third_trial_keeps_the_first_two_and_their_spend() {
    let sandbox = by_chance(
        "trials = { run = 5, pass = 4 }",
        "pass fail hang pass pass pass pass",
    );
    let child = sandbox.start_run(&[], "../hanging");
    signal(&child, Signal::INT);
    let ran = Ran::from(child.wait_with_output().unwrap());
    ran.exits(130).ends(&[("a", "cancelled signal")]);
    let receipt = sandbox.receipt("a");
    let each = json!([
        { "outcome": "pass", "reason": null, "spend": 0.25 },
        { "outcome": "fail", "reason": "exit", "spend": 0.25 },
        { "outcome": "cancelled", "reason": "signal", "spend": null },
    ]);
    assert_eq!(receipt["trials"]["each"], each);
    assert_eq!(
        (&receipt["spend"], &receipt["spend_incomplete"]),
        (&json!(0.5), &json!(true))
    );

    // Cancelling is no way to leave a failed trial out.
    sandbox.run(&[]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    sandbox
        .pretag(&["check"])
        .exits(0)
        .says("1 failed in attempts that ended without a result");
}

#[test]
fn a_budget_stops_the_trials_and_keeps_a_fail() {
    let keys = "trials = { run = 5, pass = 4 }\nbudget = 0.5";
    let ran = by_chance(keys, "pass pass pass").run(&[]).exits(3);
    assert_eq!(
        ran.ends(&[("a", "skipped budget")]).lane("a")["trials"]["passed"],
        2
    );

    // The failed trials of the two attempts add up to more than the rule allows.
    let sandbox = by_chance(keys, "fail pass fail pass");
    for _ in 0..2 {
        let ran = sandbox.run(&[]).ends(&[("a", "skipped budget")]);
        ran.says("the lane has spent 0.50 of its budget of 0.50");
    }
    sandbox.pretag(&["record"]).exits(0);
    let verdict = sandbox.pretag(&["check", "--format", "json"]).exits(1);
    assert_eq!(verdict.lane("a")["state"], "fail");
}

#[test]
fn a_lost_trial_without_a_cost_takes_only_its_share_of_the_budget() {
    let run = "[ -e ../once ] || { touch ../once; exit 1; }; echo 1";
    let sandbox = Sandbox::new(&format!(
        "[gates.a]\ntrials = {{ run = 3, pass = 2 }}\nbudget = 3\nsteps = [{{ run = '{run}', spend = {{}} }}]"
    ));
    sandbox.run(&[]).ends(&[("a", "pass")]);
}

#[test]
fn no_trial_starts_after_a_refused_key_or_a_spent_quota() {
    for kind in ["auth", "quota"] {
        let sandbox = by_chance("trials = { run = 3, pass = 1 }", "busy pass");
        sandbox.edit("pretag.toml", "overloaded", kind);
        sandbox.commit();
        let ran = sandbox.run(&[]).ends(&[("a", &format!("blocked {kind}"))]);
        assert_eq!(ran.lane("a")["trials"]["blocked"], 1);
    }
}

#[test]
fn trials_on_different_versions_or_contents_are_no_pass() {
    let tool = "[tools.t]\nversion = 'cat ../version'\n[gates.a]\ntools = ['t']\ntrials = { run = 2, pass = 2 }";
    let steps = "steps = [{ run = 'true' }, { run = 'echo 2.0 > ../version', always = true }]";
    let sandbox = Sandbox::new(&format!("{tool}\n{steps}"));
    sandbox.write("../version", "1.0");
    sandbox
        .run(&[])
        .ends(&[("a", "blocked tool-version")])
        .says("t was 1.0 and 2.0");

    let mends = "run = 'grep -q two src/app.txt || { echo two > src/app.txt; false; }; git checkout -q src'";
    let sandbox = Sandbox::new(&format!(
        "[gates.a]\ntrials = {{ run = 2, pass = 1 }}\n{mends}"
    ));
    assert_eq!(
        sandbox.run(&[]).ends(&[("a", "pass")]).lane("a")["dirty"],
        true
    );
}

#[test]
fn a_secret_that_only_a_later_trial_tells_is_published_by_none() {
    let sandbox = Sandbox::new(
        r#"[gates.a]
trials = { run = 2, pass = 2 }
steps = [
  { run = 'cat ../next' },
  { run = 'if [ -e ../again ]; then cat ../next; else echo unrelated-first; touch ../again; fi', capture.t = { secret = true } },
]"#,
    );
    sandbox.write("../next", KEY);
    let ran = sandbox.run(&[]).exits(0);
    sandbox.keeps_secret(&ran, KEY);
}

#[test]
fn the_tries_of_a_polled_step_are_on_record() {
    let step = "name = 'wait'\nrun = 'echo >> ../tries; echo 0.5; [ $(wc -l < ../tries) = 7 ]'\npoll = '1ms'\nspend = {}";
    let sandbox = Sandbox::new(&format!("[[gates.a.steps]]\n{step}"));
    assert_eq!(sandbox.run(&[]).exits(0).json()["spend"], 3.5);
    let record = sandbox.pretag(&["record", "--format", "json"]).lane("a");
    let record = crate::support::read_json(&sandbox.path(record["record"].as_str().unwrap()));
    assert_eq!(record["steps"][0]["attempts"], 7);
    assert!(
        sandbox
            .read("docs/compatibility.md")
            .contains("Tried: wait 7 times")
    );
}
