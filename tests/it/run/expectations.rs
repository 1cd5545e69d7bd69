//! Each kind of expectation, with a case that holds and one that must not.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::support::{Sandbox, step_cases};

const FAIL: &str = "fail expectation";

#[test]
fn exit_codes() {
    step_cases(
        &[],
        &[
            ("run = 'exit 3'", "fail exit"),
            ("run = 'exit 3'\nexit = [1, 3]", "pass"),
            ("run = 'exit 3'\nexit = 'nonzero'", "pass"),
            ("run = 'true'\nexit = 'nonzero'", "fail exit"),
            ("run = 'no-such-program'\nexit = 'nonzero'", "fail exit"),
            ("run = ['no-such-program']\nexit = 'nonzero'", "fail exit"),
            ("run = 'kill -SEGV $$'\nexit = 'nonzero'", "fail exit"),
            ("run = 'false | cat'", "fail exit"),
            ("run = 'false; true'", "fail exit"),
            ("run = 'seq 300000; exit 1'", "fail exit"),
        ],
    )
    .says("cannot run `no-such-program`");
}

#[test]
fn text() {
    let case = |expected: &str| {
        format!(
            "run = 'printf \"a.c\\r\\nabc abc\\n\"; echo oops >&2'\nexpect = [{{ {expected} }}]"
        )
    };
    step_cases(&[], &[
        (&case("contains = 'abc', times = 2"), "pass"),
        (&case("contains = 'abc', times = 1"), FAIL),
        (&case("contains = 'oops'"), FAIL),
        (&case("from = 'stderr', equals = 'oops'"), "pass"),
        (&case("from = 'output', lacks = 'oops'"), FAIL),
        (&case("contains = 'abc', lacks = 'a.c'"), FAIL),
        (&case("matches = '(?m)^a.c$', times = 1"), "pass"),
        (&case("matches = 'a.c', times = 0"), FAIL),
        (&case("equals = \"a.c\\nabc abc\""), "pass"),
        (&case("equals = 'a.c'"), FAIL),
        ("run = 'echo $LANE_NONCE'\nexpect = [{ contains = '{{ nonce }}' }]", "pass"),
        ("run = 'true'\nexpect = [{ contains = '{{ nonce }}' }]", FAIL),
        ("run = 'printf \"\\xfe\\xfeab\"'\nexpect = [{ contains = 'ab' }]", "pass"),
        // The needle lies across the edge of the first chunk.
        ("run = 'head -c 1048575 /dev/zero; echo aaa'\nexpect = [{ contains = 'aa', times = 1 }]", "pass"),
    ])
    .says("wanted stdout to contain `abc` exactly once, found it 2 times: abc abc");
}

#[test]
fn checks_read_decoded_text_without_colour_codes() {
    let case = |command: &str, keys: &str| format!("run = '{command}'\nexpect = [{{ {keys} }}]");
    let coloured = "\x1b[31m\x1b[1mError\x1b[22m: no\x1b[0m\n";
    let wide = r#"printf "\xfe\xff\0o\0k""#;
    let capture = "run = 'cat coloured'\ncapture.word = { matches = 'r: (.+)' }\n\
                   expect = [{ equals = 'Error: {{ word }}' }]";
    step_cases(
        &[
            ("coloured", coloured),
            ("json", "{\x1b[34m\"ok\"\x1b[0m: true}"),
            ("tap", "1..2\nok 1\n\x1b[32mok\x1b[0m 2"),
            ("unmarked", "o\0o\0p\0s\0"),
            ("binary", "\0\x1b]oops"),
        ],
        &[
            (&case("cat coloured", "lacks = 'Error: no'"), FAIL),
            (
                &case("cat coloured", "equals = 'Error: no', matches = '^Error:'"),
                "pass",
            ),
            (
                &case("true", "files = 'coloured', contains = 'Error: no'"),
                "pass",
            ),
            (&case("cat json", "jq = '.ok'"), "pass"),
            (&case("cat tap", "tests = { min-passed = 2 }"), "pass"),
            (capture, "pass"),
            (
                &case("seq 400000; cat coloured", "lacks = 'Error: no'"),
                FAIL,
            ),
            (&case(wide, "equals = 'ok'"), "pass"),
            (
                &case(
                    &format!("echo a; {wide} >&2"),
                    "from = 'output', equals = \"a\\nok\"",
                ),
                "pass",
            ),
            (&case("true", "files = 'unmarked', lacks = 'oops'"), FAIL),
            (&case("true", "files = 'binary', lacks = 'oops'"), FAIL),
            // A check that is about colour codes still sees them.
            (&case("cat coloured", r#"lacks = "\u001b[""#), FAIL),
            (&case("cat coloured", r"matches = '\x1b\[31m'"), "pass"),
        ],
    );
}

#[test]
fn a_file_that_an_earlier_run_left_is_reported_and_not_read() {
    let cases = [
        ("unwritten", "true", "contains = 'old'", FAIL),
        ("absent", "true", "count = 0", FAIL),
        ("moved", "mv out/moved/a out/moved/b", "count = 1", FAIL),
        ("chmod", "chmod +x out/chmod/a", "count = 1", FAIL),
        ("future", "true", "count = 1", FAIL),
        (
            "rewritten",
            "echo old > out/rewritten/a",
            "equals = 'old'",
            "pass",
        ),
        (
            "beside",
            "echo new > out/beside/b",
            "count = 1, equals = 'new'",
            "pass",
        ),
    ];
    let mut config = String::new();
    for (name, command, keys, _) in cases {
        config += &format!(
            "[[gates.{name}.steps]]\nrun = '{command}'\nexpect = [{{ files = 'out/{name}/*', {keys} }}]\n"
        );
    }
    config += "[[gates.capture.steps]]\ncapture.text = { files = 'out/unwritten/a' }\n";
    let sandbox = Sandbox::new(&config);
    sandbox.write(".gitignore", "out\n");
    sandbox.commit();
    for (name, ..) in cases {
        sandbox.write(&format!("out/{name}/a"), "old");
    }
    let tomorrow = SystemTime::now() + Duration::from_secs(24 * 3600);
    let future = File::options()
        .write(true)
        .open(sandbox.path("out/future/a"));
    future.unwrap().set_modified(tomorrow).unwrap();

    let mut ends = cases.map(|(name, _, _, end)| (name, end)).to_vec();
    ends.push(("capture", "pass"));
    sandbox
        .run(&[])
        .ends(&ends)
        .says("found 0, and 1 left over from before this attempt");
}

#[test]
fn a_trial_does_not_pass_on_the_file_of_the_one_before() {
    let sandbox = Sandbox::new(
        "[gates.twice]\ntrials = { run = 2, pass = 2 }\nsteps = [{ run = 'test -e out || echo > out', expect = [{ files = 'out' }] }]",
    );
    sandbox.write(".gitignore", "out\n");
    sandbox.commit();
    sandbox.run(&[]).exits(1).says("left over");
}

#[test]
fn a_lane_does_not_pass_on_the_file_of_one_that_may_run_beside_it() {
    let sandbox = Sandbox::new(
        r#"
        [gates.crashes]
        steps = [{ run = "sleep 2", expect = [{ files = "report" }] }]
        [gates.writes]
        steps = [{ run = "sleep 1; echo > report", expect = [{ files = "{{ repo }}/report" }] }]
        "#,
    );
    sandbox.write(".gitignore", "report\n");
    sandbox.commit();
    let ran = sandbox.run(&["--jobs", "2"]);
    ran.ends(&[("crashes", FAIL), ("writes", "pass")]);
}

#[test]
fn a_value_stays_text_inside_a_pattern() {
    let case = |expected: &str| {
        format!("run = 'cat value'\ncapture = {{ v = {{}} }}\nexpect = [{{ {expected} }}]")
    };
    step_cases(
        &[
            ("value", "a.*\""),
            ("abc\"", "\"abc\""),
            ("same.json", "\"a.*\\\"\""),
        ],
        &[
            (&case("files = 'ab*', matches = '{{ v }}'"), FAIL),
            (&case("files = 'ab*', matches = '{{ v | safe }}'"), "pass"),
            (&case("files = '{{ v | replace(\".\", \"\") }}'"), FAIL),
            (
                &case("files = 'same.json', jq = '. == \"{{ v }}\" and . == $v'"),
                "pass",
            ),
        ],
    );
}

#[test]
fn files() {
    let case = |expected: &str| format!("run = 'true'\nexpect = [{{ {expected} }}]");
    let files = [
        ("runs/1/s.txt", "done"),
        ("runs/2/s.txt", "\u{feff}done\r\n"),
        ("runs/2/deep/s.txt", "lost"),
    ];
    step_cases(&files, &[
        (&case("files = 'runs/*/s.txt', count = 2, equals = 'done'"), "pass"),
        (&case("files = 'runs/*/s.txt', count = 1"), FAIL),
        (&case("files = 'runs/**/s.txt', contains = 'done'"), FAIL),
        (&case("files = 'none/*', lacks = 'x'"), FAIL),
        (&case("files = 'marker.txt', count = 0"), "pass"),
        (&case("files = './runs/1/s.txt', count = 0"), FAIL),
        ("run = 'echo x > $LANE_SCRATCH/f'\nexpect = [{ files = '{{ scratch }}/*', equals = 'x' }]", "pass"),
        ("run = 'mkfifo pipe'\nexpect = [{ files = 'pipe', lacks = 'x' }]", FAIL),
        ("run = 'printf \"\\xff\\xfex\\0y\\0\" > wide'\nexpect = [{ files = 'wide', lacks = 'xy' }]", FAIL),
    ])
    .says("in runs/2/deep/s.txt");
}

#[test]
fn json_and_json_lines() {
    let case = |file: &str, rest: &str| format!("run = 'cat {file}'\nexpect = [{{ {rest} }}]");
    let deep = "[".repeat(10_000);
    let files = [
        (
            "one",
            "\u{feff}{\r\n\"inner\": 120, \"outer\": 180, \"list\": [false, true]}",
        ),
        (
            "lines",
            "{\"type\":\"start\"}\r\n\r\n{\"type\":\"result\",\"ok\":true}\n",
        ),
        ("titled", "Results\n{}"),
        ("empty", ""),
        ("deep", &deep),
    ];
    step_cases(
        &files,
        &[
            (&case("one", "jq = '.inner < .outer'"), "pass"),
            (&case("one", "jq = '.absent'"), FAIL),
            (&case("one", "jq = '.list[]'"), FAIL),
            (&case("one", "jq = 'empty'"), FAIL),
            (&case("one", "jq = '.inner + \"x\"'"), FAIL),
            (&case("one", "jq = 'true, halt'"), FAIL),
            (&case("one", "jq = 'env == {}'"), "pass"),
            (&case("one", "jq = 'def f: [f]; f'"), FAIL),
            (
                &case("lines", "jq = 'select(.type == \"result\") | .ok'"),
                "pass",
            ),
            (&case("lines", "jq = '.ok'"), FAIL),
            (
                &case(
                    "lines",
                    "slurp = true, jq = 'map(.type) == [\"start\", \"result\"]'",
                ),
                "pass",
            ),
            (&case("titled", "jq = 'true'"), FAIL),
            (&case("empty", "slurp = true, jq = 'all(.ok)'"), FAIL),
            (&case("deep", "jq = 'true'"), FAIL),
        ],
    )
    .says("not UTF-8 JSON or JSON Lines: expected value at line 1");
}

#[test]
fn a_jq_failure_quotes_the_event_that_was_false() {
    let later = "{\"ok\":true,\"note\":\"unrelated\"}\r\n".repeat(40);
    let lines = format!("\u{feff}{{}}\r\n{later}\r\n{{\"ok\":false,\"why\":\"ONE\"}}\r\n{later}");
    let pretty = format!("{later}{{\n  \"ok\": null,\n  \"why\": \"TWO\"\n}}\n{later}");
    let case = |file, rest| format!("expect = [{{ files = '{file}', {rest} }}]");
    let filter = "jq = 'select(has(\"ok\")) | true, .ok # each event'";
    step_cases(
        &[("lines", &lines), ("pretty", &pretty)],
        &[
            (&case("lines", filter), FAIL),
            (&case("pretty", filter), FAIL),
        ],
    )
    .says(r#"in lines: {\"ok\":false,\"why\":\"ONE\"}""#)
    .says("TWO");
}

#[test]
fn the_failure_holds_the_passage_of_a_file_that_failed_a_check() {
    let sandbox = Sandbox::new(
        "[gates.file]\nsteps = [{ run = 'echo PASS', expect = [{ files = 'events', jq = '.ok' }] }]\n\
         [gates.stdout]\nsteps = [{ run = 'cat events', expect = [{ jq = '.ok' }] }]",
    );
    let events = "{\"ok\":false}\n{\"ok\":true}";
    sandbox.write("events", events);
    sandbox.commit();
    sandbox.run(&[]).exits(1);
    assert_eq!(sandbox.receipt("file")["failure"], "PASS\n{\"ok\":false}");
    assert_eq!(sandbox.receipt("stdout")["failure"], events);
}

#[test]
fn unchanged() {
    let gates = [
        ("touch a; git status", "pass"),
        ("mkdir runs; touch runs/x", "pass"),
        ("echo more >> a", FAIL),
        ("rm a", FAIL),
        ("touch .new", FAIL),
        ("chmod +x a", FAIL),
        ("git commit -q --allow-empty -m x", FAIL),
    ];
    let config = gates.iter().enumerate().map(|(n, (script, _))| {
        format!(
            "[gates.g{n}]\nworkdir = 'scratch'\nsteps = [{{ run = 'git init -q; echo > a' }}, \
             {{ run = '{script}', expect = [{{ unchanged = '.', except = ['runs/**'] }}] }}]\n"
        )
    });
    let mut ran = Sandbox::new(&config.collect::<String>()).run(&[]);
    for (n, (_, end)) in gates.iter().enumerate() {
        ran = ran.ends(&[(&format!("g{n}"), end)]);
    }
    ran.says("removed a").says("added .new");
    step_cases(
        &[],
        &[("run = 'true'\nexpect = [{ unchanged = 'absent' }]", FAIL)],
    );
}

#[test]
fn a_long_output_is_searched_to_its_end_and_published_as_head_and_tail() {
    let sandbox = Sandbox::new(
        r#"
        [[gates.long.steps]]
        run = 'echo first; head -c 70000000 /dev/zero | tr "\0" " " | fold -w 1000; echo; echo last'
        expect = [{ contains = "last" }, { matches = "last" }]
        "#,
    );
    sandbox.run(&[]).exits(1).says("past the limit of 64 MiB");
    let log = sandbox.published("long", "stdout.log");
    let receipt = sandbox.receipt("long");
    assert_eq!(receipt["steps"][0]["expectations"][1]["outcome"], "pass");
    assert!(log.starts_with("first\n") && log.ends_with("\nlast\n") && log.len() < 5 << 20);
    assert!(
        receipt["withheld"][0]["reason"]
            .as_str()
            .unwrap()
            .starts_with("cut: about 62 MiB")
    );
}
