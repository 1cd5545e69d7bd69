//! `pretag redact`, fed by the real programs that respell secrets.

mod dumps;
mod lanes;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::{KEY, PRETAG, Ran, Sandbox};

/// Pipes a script's output through the filter, with `$S` as the secret.
fn filtered(secret: &str, script: &str) -> Ran {
    let sandbox = Sandbox::empty()
        .with_env("S", secret)
        .with_env("PRETAG", PRETAG);
    let script = format!("{{ {script}; }} 2>&1 | \"$PRETAG\" redact --secret S");
    Ran::of(sandbox.command("bash").args(["-c", &script])).exits(0)
}

#[track_caller]
fn assert_masked(secret: &str, script: &str, expected: &str) {
    let expected = expected.replace('@', "[REDACTED:S]");
    assert_eq!(filtered(secret, script).stdout, expected);
}

fn long_token() -> String {
    format!(
        "ghs_7654321_eyJtYWRlIjoidXAifQ.{}.c2lnbmF0dXJl",
        "Zp4k-W9xV_b3Tm".repeat(9)
    )
}

#[test]
fn a_token_in_a_wrapped_and_coloured_box() {
    let script = r#"echo "refused: $S" | fold -w 80 | while read -r l; do printf '\033[41m  %s  \033[0m\n' "$l"; done"#;
    let line = "\x1b[41m  @  \x1b[0m\n";
    assert_masked(
        &long_token(),
        script,
        &(line.replace('@', "refused: @") + line + line),
    );
}

#[test]
fn a_long_token_that_nobody_declared() {
    let script = format!("echo {}", long_token());
    assert_masked("another-value-9", &script, "[REDACTED:github-token]\n");
}

#[test]
fn base64_of_the_secret_and_a_newline() {
    assert_masked(KEY, r#"echo "$S" | base64"#, "@g==\n");
}

#[test]
fn a_json_secret_whose_quotes_the_shell_ate() {
    let secret = "{\n  \"login\": \"bot\",\n  \"password\": \"leafZp4kW9xVb3Tm8\"\n}";
    let expected = "{\n  login: bot,\n  password: @\n}\n";
    assert_masked(
        secret,
        r#"bash -c "echo \"$S\"" | sed 's/^ */  /; s/ *\([{}]\)/\1/'"#,
        expected,
    );
    assert_masked(secret, r#"echo '{"login":"efe"}'"#, "{\"login\":\"efe\"}\n");
}

#[test]
fn a_short_secret_is_masked_with_a_warning() {
    let ran = filtered("test", "echo 'latest test'").says("warning: S is too short to hide");
    assert_eq!(ran.stdout, "latest [REDACTED:S]\n");
}

#[test]
fn a_password_that_the_shell_quoted() {
    assert_masked("Zp4k'W9\"x V$b", r#"bash -xc ': "$S"'"#, "+ : '@'\n");
    assert_masked("Zp4k'W9\"x V$b", r#"printf '%q\n' "$S""#, "@\n");
}

#[test]
fn a_secret_cut_short() {
    assert_masked(KEY, r#"echo "${S:0:16} and ${S:9:20}""#, "@ and @\n");
}

#[test]
fn a_secret_in_streamed_deltas() {
    let script = r#"echo "$S" | fold -w 9 | sed 's/.*/data: {"text":"&"}/'"#;
    assert_masked(KEY, script, &"data: {\"text\":\"@\"}\n".repeat(5));
}

#[test]
fn a_hex_dump() {
    let ran = filtered(KEY, r#"printf %s "$S" | od -An -tx1"#);
    assert_eq!(
        ran.stdout.split_whitespace().collect::<Vec<_>>(),
        ["[REDACTED:S]"; 3]
    );
}

#[test]
fn lines_come_out_while_the_input_is_still_open() {
    let sandbox = Sandbox::empty().with_env("S", KEY);
    let mut command = sandbox.command(PRETAG);
    command.args([
        "redact",
        "--secret",
        "S",
        "--pattern",
        r"PIN=pin=(?<secret>\d+)",
    ]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for (line, expected) in [
        ("start", "start"),
        (KEY, "[REDACTED:S]"),
        ("pin=12", "pin=[REDACTED:PIN]"),
    ] {
        writeln!(stdin, "{line}").unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), expected);
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_filter_ends_when_its_reader_does() {
    assert_masked(
        KEY,
        r#"yes 2>/dev/null | "$PRETAG" redact | head -n 1"#,
        "y\n",
    );
}

#[test]
fn wrong_usage_is_refused_without_showing_a_value() {
    let sandbox = Sandbox::empty().with_env("BLANK", " ");
    let refused = |args: &[&str]| sandbox.pretag(&[&["redact"], args].concat()).exits(2);
    refused(&["--secret", "MISSPELT"]).says("MISSPELT is not set");
    refused(&["--secret", "BLANK"]).says("BLANK is not set, or is empty");
    refused(&["--secret", KEY])
        .says("not its value")
        .never_says(KEY);
    refused(&["--pattern", "A=("]).says("unclosed group");
    refused(&["--pattern", "abc"]).says("NAME=REGEX");
    refused(&["--format", "json"]).says("--format json");
}
