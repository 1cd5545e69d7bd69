//! Captures, background steps, polling and teardown.

use serde_json::json;

use crate::support::{Sandbox, step_cases};

#[test]
fn captures_reach_later_steps_and_the_receipt_and_unknown_is_not_zero() {
    let sandbox = Sandbox::new(
        r#"
        [[gates.a.steps]]
        run = "cat; echo 'session id: s-1' >&2"
        stdin = '{"model": "for {{ id }}", "cost": null}'
        capture.session = { from = "stderr", matches = 'session id: (\S+)' }
        capture.model = { jq = ".model" }
        capture.cost = { jq = ".cost", optional = true }
        [[gates.a.steps]]
        run = 'echo "$LANE_SESSION ${LANE_COST-unset} $EXTRA"'
        env = { EXTRA = "{{ model }}" }
        expect = [{ equals = "{{ session }} unset for a" }]
        "#,
    );
    sandbox.run(&[]).exits(0);
    assert_eq!(
        sandbox.receipt("a")["captures"],
        json!({ "session": "s-1", "model": "for a", "cost": null })
    );
    step_cases(
        &[],
        &[(
            "run = 'echo none'\ncapture = { session = { matches = 'id: (.+)' } }",
            "fail expectation",
        )],
    );
}

#[test]
fn teardown_runs_after_a_failure_and_a_timeout_and_has_its_own_say() {
    let gate = |name: &str, work: &str, teardown: &str| {
        format!(
            r#"
            [gates.{name}]
            steps = [
              {{ run = "echo id=7; {work}", capture = {{ worker = {{ matches = 'id=(\d)' }} }}, timeout = "2s" }},
              {{ run = "touch {name}.second", capture = {{ other = {{ optional = true }} }}, expect = [{{ lacks = "x" }}] }},
              {{ run = ["touch", "{name}.{{{{ worker }}}}"], always = true, expect = [{{ files = "{teardown}" }}] }},
            ]
            "#
        )
    };
    let config = gate("failed", "false", "absent")
        + &gate("slow", "sleep 600", "slow.7")
        + &gate("untidy", "true", "absent");
    let sandbox = Sandbox::new(&config);
    sandbox.run(&["-j3"]).ends(&[
        ("failed", "fail exit"),
        ("slow", "fail timeout"),
        ("untidy", "fail expectation"),
    ]);
    for file in ["failed.7", "slow.7", "untidy.7", "untidy.second"] {
        assert!(sandbox.path(file).exists(), "{file}");
    }
    let second = &sandbox.receipt("failed")["steps"][1];
    assert_eq!(
        [&second["outcome"], &second["expectations"][0]["outcome"]],
        ["skipped"; 2]
    );
    assert!(!sandbox.path("failed.second").exists());
}

#[test]
fn teardown_that_lacks_its_id_does_not_run() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        steps = [
          { run = "false", on-failure = "blocked", capture = { worker = {} } },
          { run = ["touch", "stopped-{{ worker }}"], always = true },
        ]
        "#,
    );
    sandbox
        .run(&[])
        .exits(3)
        .ends(&[("a", "blocked environment")]);
    assert_eq!(sandbox.receipt("a")["steps"][1]["outcome"], "skipped");
}

#[test]
fn a_background_step_is_ready_signalled_and_awaited() {
    let gate = |name: &str, script: &str, rest: &str| {
        format!(
            r#"
            [gates.{name}]
            timeout = "30s"
            steps = [
              {{ name = "server", background = true, run = "{script}", ready = [{{ contains = "port" }}], capture = {{ port = {{ matches = '\d+' }} }} }},
              {rest}
            ]
            "#
        )
    };
    let serving = "trap 'echo aborted; exit 9' INT; echo port 80; while :; do sleep 0.05; done";
    let interrupt = "{ signal = { server = 'INT' }, await = 'server', exit = 9, expect = [{ contains = 'aborted' }] }";
    let after_its_end = format!(
        "{{ run = 'test -e ended; ! kill -0 $(cat ended) || false', poll = '20ms' }}, {interrupt}"
    );
    let config = [
        gate("left", serving, "{ run = 'test $LANE_PORT = 80' }"),
        gate("interrupted", serving, interrupt),
        gate(
            "wrong-exit",
            serving,
            "{ signal = { server = 'INT' }, await = 'server' }",
        ),
        gate("never-ready", "exit 0", "{ run = 'true' }"),
        gate(
            "too-late",
            "echo port 1; echo $$ > new; mv new ended",
            &after_its_end,
        ),
        gate(
            "crashed",
            "echo port 1; echo $$ > new2; mv new2 crashed; exit 1",
            "{ run = 'test -e crashed; ! kill -0 $(cat crashed) || false', poll = '20ms' }",
        ),
        gate(
            "endless",
            serving,
            "{ await = 'server', timeout = '300ms' }",
        ),
    ];
    Sandbox::new(&config.concat())
        .run(&["-j4"])
        .ends(&[
            ("left", "pass"),
            ("interrupted", "pass"),
            ("wrong-exit", "fail exit"),
            ("never-ready", "fail exit"),
            ("too-late", "fail exit"),
            ("crashed", "fail exit"),
            ("endless", "fail timeout"),
        ])
        .says("before it was ready")
        .says("had ended before it could be signalled");
}

#[test]
fn only_a_step_that_polls_is_repeated() {
    let sandbox = Sandbox::new(
        r#"
        [gates.polls]
        steps = [{ run = "echo x >> a; cat a", poll = "10ms", expect = [{ contains = "x", times = 3 }] }]
        [gates.never]
        steps = [{ poll = "10ms", timeout = "200ms", expect = [{ files = "absent" }] }]
        [gates.once]
        run = "echo x >> b; false"
        "#,
    );
    let ran = sandbox
        .run(&[])
        .ends(&[("polls", "pass"), ("never", "fail timeout")]);
    ran.says("timeout of 200ms; wanted at least 1 of the files `absent`");
    assert_eq!(sandbox.receipt("polls")["steps"][0]["attempts"], 3);
    assert_eq!(sandbox.read("b"), "x\n");
}

#[test]
fn a_tool_is_probed_before_anything_is_spent() {
    let cases = [
        ("echo opencode v2.0.16", "2.x", "pass", "2.0.16"),
        (
            "echo '2.1.358 (Claude Code)'",
            ">=2.1 <3",
            "pass",
            "2.1.358",
        ),
        ("echo 2", ">=2", "pass", "2"),
        (
            "echo go version go1.22 linux/amd64 >&2",
            "^1.21",
            "pass",
            "1.22",
        ),
        (
            "echo 'x86_64 tool-0.84.3-beta.1'",
            ">=0.84.2 <0.85.0",
            "pass",
            "0.84.3-beta.1",
        ),
        (
            "echo 3.0.0-rc.1",
            ">=2.1 <3",
            "blocked tool-version",
            "3.0.0-rc.1",
        ),
        (
            "echo codex-cli 1.0.2",
            "^1.0.3",
            "blocked tool-version",
            "1.0.2",
        ),
        ("echo nightly", ">=1", "blocked tool-version", "nightly"),
        ("no-such-tool --version", "*", "blocked missing-tool", ""),
    ];
    let config = cases.iter().enumerate().map(|(n, (probe, range, ..))| {
        format!("[tools.t{n}]\nversion = \"{probe}\"\nrequire = '{range}'\n[gates.g{n}]\ntools = ['t{n}']\nrun = 'touch ran{n}'\n")
    });
    let sandbox = Sandbox::new(&config.collect::<String>());
    let mut ran = sandbox.run(&[]);
    for (n, (_, _, end, version)) in cases.iter().enumerate() {
        ran = ran.ends(&[(&format!("g{n}"), end)]);
        let receipt = sandbox.receipt(&format!("g{n}"));
        assert_eq!(
            receipt["tools"][format!("t{n}")].as_str().unwrap_or(""),
            *version
        );
        assert_eq!(sandbox.path(&format!("ran{n}")).exists(), *end == "pass");
    }
}
