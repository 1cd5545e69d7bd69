//! The right program starts, with its arguments as they were written.

use crate::guest::{Guest, is_windows};

/// What cmd.exe, or the runtime of Git's bash, would make something else of.
const VALUES: [&str; 15] = [
    "",
    "two words",
    "a&echo>planted",
    "a|b",
    "!PATH!",
    "^",
    "*",
    "~",
    "{a,b}",
    "it's",
    "@pretag.toml",
    r"C:\two\\ends\",
    r"\\host\a",
    "$(b)",
    "één",
];

/// A gate in which `start` must print each of `values` between `<` and `>`.
fn saying(start: &[&str], values: &[&str]) -> String {
    let run = serde_json::json!([start, values].concat());
    let said: String = values.iter().map(|value| format!("<{value}>")).collect();
    let said = serde_json::json!(said);
    format!("[[gates.a.steps]]\nrun = {run}\nexpect = [{{ equals = {said} }}]\n")
}

#[test]
fn arguments_stay_text() {
    let values = [&VALUES[..], &["\"", "a\\\"b", "two\nlines", "%PATH%"]].concat();
    Guest::new(&saying(&["actor", "say"], &values))
        .run(&[])
        .ends(&[("a", "pass")]);
}

#[test]
fn a_shim_like_those_of_npm_is_found_and_no_value_becomes_code() {
    let mut config = saying(&["shim"], &VALUES) + &saying(&["../bin/shim"], &["by its path"]);
    config += r#"[gates.quote]
run = ["shim", '"&echo>planted&"']
[gates.variable]
run = ["shim", "%Path:~1%"]"#;
    let guest = Guest::new(&config);
    guest.write_script("../bin/shim", r#"exec actor say "$@""#);
    guest.write("../bin/shim.cmd", "@ECHO off\r\nactor.exe say %*\r\n");
    // A file of the repository does not take the place of a program on PATH.
    guest.write("shim.cmd", "@ECHO wrong\r\n");
    let unsafe_value = if is_windows() { "fail exit" } else { "pass" };
    let ran = guest.run(&[]).ends(&[
        ("a", "pass"),
        ("quote", unsafe_value),
        ("variable", unsafe_value),
    ]);
    if is_windows() {
        ran.says("cannot hold a line break");
    }
    assert!(!guest.path("planted").exists());
}

#[test]
fn bash_gets_scripts_and_arguments_whole_and_stops_at_a_failure() {
    let values = [
        &VALUES[..],
        &["\"", "a\\\"b", "\"\"", "two\nlines", "%PATH%"],
    ]
    .concat();
    let config = saying(&["bash", "-c", r#"printf '<%s>' "$@""#, "-"], &values);
    let guest = Guest::new(&format!(
        r#"{config}
[[gates.script.steps]]
run = '''
printf '%s' 'a\\b' "it's" '*' "$LANE_ID"
[[ -d $LANE_SCRATCH ]] || exit 1
'''
expect = [{{ equals = "a\\\\bit's*script" }}]

[gates.fails]
run = "false\necho on"
"#
    ));
    if is_windows() {
        // In the place of WSL's.
        guest.write("../bin/bash.exe", "not Git's");
    }
    let ends = [("a", "pass"), ("script", "pass"), ("fails", "fail exit")];
    guest.run(&[]).ends(&ends);
    assert_eq!(guest.receipt("fails")["steps"][0]["exit_code"], 1);
}

/// Git's bash starts no other program under Wine.
#[test]
fn natively_bash_plays_the_demo() {
    let guest = Guest::new("");
    guest
        .guest(&["demo", "../tour"])
        .exits(0)
        .says("now says what works");
}
