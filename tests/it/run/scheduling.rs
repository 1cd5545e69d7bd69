//! Lanes side by side.

use crate::support::{KEY, Sandbox};

/// Writes down how many lanes are running, while it is.
const COUNT: &str = r#"run = 'mkdir -p on; touch "on/$$"; ls on | wc -l >> "$LANE_GATE"; sleep 0.2; ls on | wc -l >> "$LANE_GATE"; rm "on/$$"'"#;

fn most(sandbox: &Sandbox, gate: &str) -> usize {
    sandbox
        .read(gate)
        .lines()
        .map(|line| line.trim().parse().unwrap())
        .max()
        .unwrap()
}

#[test]
fn jobs_run_side_by_side() {
    let sandbox = Sandbox::new(
        "[gates.a]\nlanes = { n = [1, 2, 3] }\ntimeout = '60s'\n\
         steps = [{ run = 'touch here.$LANE_N' }, { poll = '10ms', expect = [{ files = 'here.*', count = 3 }] }]",
    );
    assert_eq!(
        sandbox.run(&["--jobs", "3"]).exits(0).ids(),
        ["a/1", "a/2", "a/3"]
    );
}

#[test]
fn limits_hold_for_the_run_for_a_gate_and_for_an_exclusive_lane() {
    let four = "lanes = { n = [1, 2, 3, 4] }";
    let sandbox = Sandbox::new(&format!(
        "[gates.free]\n{four}\n{COUNT}\n[gates.alone]\nexclusive = true\n{COUNT}\n[gates.capped]\n{four}\nmax-parallel = 2\n{COUNT}"
    ));
    sandbox.run(&["--jobs", "3"]).exits(0);
    assert!(most(&sandbox, "free") <= 3);
    assert_eq!(most(&sandbox, "alone"), 1);
    assert!(most(&sandbox, "capped") <= 2);
}

#[test]
fn a_refused_key_is_not_tried_again() {
    let sandbox = Sandbox::new(
        r#"
        [gates.first]
        secrets = ["KEY"]
        run = "echo 'Credit balance is too low'; exit 1"
        [gates.second]
        secrets = ["KEY"]
        run = "touch spent"
        [gates.busy]
        secrets = ["OTHER"]
        run = "echo 'API Error: Rate limit reached'; exit 1"
        [gates.other]
        secrets = ["OTHER"]
        run = "true"
        "#,
    )
    .with_env("KEY", KEY)
    .with_env("OTHER", "another-made-up-key");
    let ends = [
        ("first", "blocked quota"),
        ("second", "blocked quota"),
        ("busy", "blocked rate-limit"),
        ("other", "pass"),
    ];
    sandbox.run(&[]).exits(3).ends(&ends);
    assert!(!sandbox.path("spent").exists());
}
