//! Talking to a background step with `send` and `listen`.

use crate::support::{KEY, Ran, Sandbox};

/// Runs a gate whose first step is this script, in the background under the name `bot`.
fn talk(script: &str, steps: &str) -> (Sandbox, Ran) {
    let sandbox = Sandbox::new(&config(script, steps));
    let ran = sandbox.run(&[]);
    (sandbox, ran)
}

fn config(script: &str, steps: &str) -> String {
    let start = format!("{{ name = 'bot', background = true, run = '''{script}''' }}");
    format!("[gates.a]\ntimeout = '1m'\nsteps = [\n{start},\n{steps}\n]\n")
}

const ECHO: &str = r#"while read -r line; do echo "got $line"; done; echo closed"#;

#[test]
fn each_listen_reads_only_what_is_new_and_await_closes_stdin() {
    let steps = r#"
        { send = { bot = "one" }, listen = "bot", capture.word = { matches = 'got (\w+)' } },
        { send = { bot = "{{ word }} more" } },
        { listen = "bot", expect = [{ equals = "got one more" }] },
        { send = { bot = "last" }, await = "bot", expect = [{ equals = "got one\ngot one more\ngot last\nclosed" }] },
    "#;
    talk(ECHO, steps).1.ends(&[("a", "pass")]);
}

#[test]
fn output_that_was_heard_does_not_meet_a_later_listen() {
    let steps = r#"
        { send = { bot = "one" }, listen = "bot", expect = [{ contains = "got one" }] },
        { listen = "bot", timeout = "1s", expect = [{ contains = "got one" }] },
    "#;
    let (_, ran) = talk(ECHO, steps);
    ran.ends(&[("a", "fail timeout")]).says("got one");
}

#[test]
fn a_prompt_without_a_line_break_is_heard_on_stderr() {
    let steps = r#"
        { listen = "bot", expect = [{ from = "stderr", equals = "Name? " }] },
        { send = { bot = "Ada" }, listen = "bot", expect = [{ equals = "Hello Ada" }, { from = "stderr", lacks = "Name" }] },
    "#;
    let script = r#"printf 'Name? ' >&2; read -r name; echo "Hello $name""#;
    talk(script, steps).1.ends(&[("a", "pass")]);
}

#[test]
fn a_program_that_ends_fails_the_listen_that_it_has_not_met() {
    let steps = r#"{ listen = "bot", expect = [{ contains = "hello" }] }"#;
    let (_, ran) = talk("echo bye", steps);
    ran.ends(&[("a", "fail exit")]).says("`bot` gave");
    talk("printf hello", steps).1.ends(&[("a", "pass")]);
}

#[test]
fn sending_to_a_program_that_has_ended_fails() {
    let steps = r#"
        { run = "until [ -s pid ] && ! kill -0 $(cat pid); do sleep 0.05; done; rm pid" },
        { send = { bot = "late" } },
    "#;
    let (_, ran) = talk("echo $$ > pid", steps);
    ran.ends(&[("a", "fail exit")]).says("had ended before");
}

#[test]
fn sending_does_not_wait_for_a_program_that_never_reads() {
    let send = "{ send = { bot = \"{{ 'x' * 90000 }}\" } },\n";
    talk("sleep 600", &send.repeat(8)).1.ends(&[("a", "pass")]);
}

#[test]
fn stdin_stays_open_only_for_a_step_that_is_sent_to() {
    let steps = r#"
        { listen = "bot", expect = [{ equals = "closed" }] },
        { await = "bot" },
        { name = "bot", background = true, run = "cat", stdin = "first\n" },
        { send = { bot = "second" }, listen = "bot", expect = [{ equals = "first\nsecond" }] },
    "#;
    talk(ECHO, steps).1.ends(&[("a", "pass")]);
}

#[test]
fn a_secret_that_a_listen_captures_is_masked_even_if_the_lane_never_listens() {
    let capture = r#"{ listen = "bot", capture.word = { matches = 'word (\w+)', secret = true } }"#;
    let (head, tail) = KEY.split_at(4);
    let script =
        format!("printf 'word %s%s\\n' {head} {tail}; touch $LANE_SCRATCH/said; sleep 600");
    let fail = r#"{ run = "until [ -e $LANE_SCRATCH/said ]; do sleep 0.05; done; false" },"#;
    for (before, end) in [("", "pass"), (fail, "fail exit")] {
        let (sandbox, ran) = talk(&script, &format!("{before}{capture}"));
        sandbox.keeps_secret(&ran.ends(&[("a", end)]), KEY);
    }
}

#[test]
fn a_dialog_that_cannot_work_is_refused() {
    for (step, message) in [
        ("{ send = { bat = 'x' } }", "running background step"),
        (
            "{ await = 'bot' }, { listen = 'bot' }",
            "running background step",
        ),
        ("{ send = { bot = '{{ nope }}' } }", "nope"),
        ("{ listen = 'bot', run = 'true' }", "`run`"),
        ("{ listen = 'bot', await = 'bot' }", "`await`"),
        ("{ listen = 'bot', poll = '1s' }", "`listen`"),
    ] {
        let sandbox = Sandbox::new(&config(ECHO, step));
        sandbox.pretag(&["plan"]).exits(2).says(message);
    }
}
