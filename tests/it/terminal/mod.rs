//! Terminal steps. tests/terminals.rs drives `less` and `vi`, which `cargo test` must not need.

use crate::support::{KEY, Sandbox, step_cases};

#[test]
fn a_script_types_presses_resizes_and_takes_snapshots() {
    let sandbox = Sandbox::new(
        r#"
        [[gates.a.steps]]
        run = "./app"
        exit = 7
        timeout = "60s"
        capture = { size = { matches = 'now (\d+ \d+)' } }
        expect = [
          { snapshot = "asked", lacks = "hello" },
          { contains = "keys 1b 5b 41 1b" },
          { lacks = "loading" },
          { from = "output", contains = "loading" },
        ]
        [gates.a.steps.terminal]
        rows = 10
        cols = 40
        script = [
          { wait = "size 10 40" }, { wait = "name?" }, { snapshot = "asked" },
          { type = "{{ id }}" }, { press = "Enter" }, { wait = "hello a" }, { wait-gone = "loading" },
          { wait = "raw" }, { press = ["Up", "Esc"] }, { wait-matches = 'cursor \d+;1' },
          { resize = { rows = 12, cols = 50 } }, { wait = "now 12 50" }, { press = "Ctrl-C" },
        ]
        "#,
    );
    sandbox.write_script(
        "app",
        r#"echo "size $(stty size < /dev/tty)"; read -rp 'name? ' name
        printf 'loading\r\033[K\033[32mhello %s\033[0m\n' "$name"
        stty -icanon -echo; echo raw; echo keys $(dd bs=1 count=4 2> /dev/null | od -An -tx1)
        trap 'echo "now $(stty size)"' WINCH; trap 'exit 7' INT
        printf '\033[6n'; read -rd R place; echo "cursor ${place#??}"
        while :; do sleep 0.02; done"#,
    );
    sandbox.run(&[]).exits(0);
    assert_eq!(sandbox.receipt("a")["captures"]["size"], "12 50");
    assert!(
        sandbox
            .published("a", "screen-last.txt")
            .contains("\x1b[32mhello a")
    );
    assert!(sandbox.published("a", "report.html").contains("size 10 40"));
}

#[test]
fn a_wait_that_is_never_met_fails_and_shows_the_last_screen() {
    let step = |run: &str, script: &str| {
        format!("run = '{run}'\ntimeout = '2s'\nterminal = {{ script = [{script}] }}")
    };
    step_cases(
        &[],
        &[
            (
                &step("echo the last screen; sleep 600", "{ wait = 'prompt' }"),
                "fail timeout",
            ),
            (&step("true", "{ wait = 'prompt' }"), "fail expectation"),
            (
                &step("echo prompt; sleep 600", "{ wait = 'prompt' }"),
                "fail timeout",
            ),
            (
                &step("echo prompt; false", "{ wait = 'prompt' }"),
                "fail exit",
            ),
            (
                &step(
                    "echo Credit balance is too low; sleep 600",
                    "{ wait = 'prompt' }",
                ),
                "blocked quota",
            ),
            (
                &step("trap \"\" HUP; sleep 600 &", ""),
                "fail leaked-process",
            ),
        ],
    )
    .says("while waiting for the screen to show `prompt`")
    .says("| the last screen");
}

#[test]
fn a_secret_that_is_typed_wrapped_or_redrawn_is_masked() {
    let gate = |name: &str, script: &str| {
        format!(
            r#"
            [gates.{name}]
            secrets = ["KEY"]
            [[gates.{name}.steps]]
            run = '''echo key:; read -r key; {script}; echo done'''
            expect = [{{ contains = "absent" }}, {{ from = "output", lacks = "CANARY" }}]
            terminal = {{ rows = 4, cols = 28, script = [{{ wait = "key:" }}, {{ type-secret = "KEY" }}, {{ press = "Enter" }}, {{ wait = "done" }}] }}
            "#
        )
    };
    let config = [
        gate("typed", "true"),
        gate("scrolled", "echo"),
        gate(
            "boxed",
            r#"printf '\033[2J\033[H'; echo "$key" | fold -w 14 | sed 's/.*/| & |/' | tail -n 2"#,
        ),
        gate(
            "redrawn",
            r#"for n in $(seq 39); do printf '\033[2J\033[H> %s' "${key:0:n}"; done"#,
        ),
        gate(
            "coloured",
            r#"printf '\033[2J\033[H'; for n in $(seq 0 11); do printf '\033[3%sm%s' $((n % 7)) "${key:n:1}"; done"#,
        ),
    ];
    let sandbox = Sandbox::new(&config.concat()).with_env("KEY", KEY);
    let ran = sandbox.run(&[]).exits(1);
    sandbox.keeps_secret(&ran, KEY);
    for lane in ran.ids() {
        assert!(
            sandbox
                .published(&lane, "screen-last.txt")
                .contains("[REDACTED:KEY]"),
            "{lane}"
        );
    }
}
