//! Has real test runners print a secret, and redacts much of their output that holds none.

#[allow(
    dead_code,
    unused_imports,
    reason = "shared with the other test targets"
)]
#[path = "it/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use support::{KEY, PRETAG, Ran, Sandbox, files_under, project_path};

/// Runs a gate that fails, and returns the sandbox once nothing published shows the secret.
#[track_caller]
fn failing_gate(file: &str, source: &str, command: &str, collect: &str) -> Sandbox {
    let sandbox = Sandbox::empty().with_env("KEY", KEY);
    sandbox.write(file, source);
    sandbox.write(
        "pretag.toml",
        format!("[gates.a]\nsecrets = ['KEY']\nrun = '{command} 2>&1'\ncollect = [{collect}]"),
    );
    sandbox.commit();
    let ran = sandbox.run(&[]).ends(&[("a", "fail exit")]);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.keeps_secret(&ran, KEY);
    assert!(
        sandbox
            .published("a", "stdout.log")
            .contains("[REDACTED:KEY]")
    );
    sandbox
}

/// Asserts that no eight of the secret's bytes follow each other among a log's numbers.
#[track_caller]
fn assert_no_bytes(log: &str) {
    let numbers: Vec<u8> = log
        .split(|sign: char| !sign.is_ascii_digit())
        .filter_map(|number| number.parse().ok())
        .collect();
    for bytes in KEY.as_bytes().windows(8) {
        assert!(
            !numbers.windows(8).any(|found| found == bytes),
            "{bytes:?} in:\n{log}"
        );
    }
}

#[test]
fn pytests_diffs_hide_a_secret() {
    let source = r#"
import os
key = os.environ["KEY"]
def test_text(): assert key == "other"
def test_nearly(): assert key == key[:20] + "!" + key[21:]
def test_bytes(): assert key.encode() == b"other"
def test_numbers(): assert list(key.encode()) == [1, 2, 3]
def test_dict(): assert {"header": "Bearer " + key, "more": "x" * 70} == {}
"#;
    for flags in ["", "-vv --showlocals --color=yes"] {
        let command = format!("pytest {flags} --junitxml out.xml");
        let sandbox = failing_gate("test_key.py", source, &command, "'out.xml'");
        assert_no_bytes(&sandbox.published("a", "stdout.log"));
    }
}

#[test]
fn nodes_diffs_hide_a_secret() {
    let source = r#"
import assert from "node:assert";
import { test } from "node:test";
const key = process.env.KEY;
test("text", () => assert.strictEqual(key, "other"));
test("buffer", () => assert.deepStrictEqual(Buffer.from(key), Buffer.from("some other bytes")));
test("array", () => assert.deepStrictEqual(new TextEncoder().encode(key), new Uint8Array(3)));
test("letters", () => { console.log(Buffer.from(key), [...key]); assert.fail(); });
"#;
    for reporter in ["spec", "tap"] {
        let sandbox = failing_gate(
            "key.test.mjs",
            source,
            &format!("node --test --test-reporter {reporter}"),
            "",
        );
        assert_no_bytes(&sandbox.published("a", "stdout.log"));
    }
}

#[test]
fn playwrights_report_is_published_unchanged_unless_it_holds_a_secret() {
    let library = project_path("fixtures/runners/node_modules/@playwright/test");
    let report = |value: &str| {
        let source = format!(
            r#"const {{ test, expect }} = require({library:?});
            console.log(process.env.KEY);
            test("compares", () => expect({value}).toBe("other"));"#
        );
        failing_gate(
            "key.spec.js",
            &source,
            "playwright test --reporter html",
            "'playwright-report/index.html'",
        )
    };

    let withheld = &report("process.env.KEY").receipt("a")["withheld"][0];
    assert_eq!(withheld["reason"], "compressed data inside it holds KEY");

    let clean = report("'harmless'");
    assert!(clean.published("a", "index.html") == clean.read("playwright-report/index.html"));
}

const MANY_PYTHON_TESTS: &str = r#"
import configparser, email, http.cookies, json, pytest, sys, tokenize, urllib.request
@pytest.mark.parametrize("name", sorted(sys.stdlib_module_names)[::30])
@pytest.mark.parametrize("read", [json.loads, urllib.request.Request, configparser.ConfigParser().read_string, tokenize.open])
def test_reads(read, name): read(name)
"#;

const MANY_NODE_TESTS: &str = r#"
import assert from "node:assert";
import { builtinModules, createRequire } from "node:module";
import { test } from "node:test";
for (const name of builtinModules)
  test(name, () => assert.deepStrictEqual({ ...createRequire(import.meta.url)(name) }, {}));
"#;

/// What cargo has left of building these tests, and what test runners and package managers print now.
fn real_output(sandbox: &Sandbox) -> Vec<u8> {
    let mut output = Vec::new();
    let build_folder = Path::new(PRETAG).parent().unwrap();
    for file in ["build", "deps"]
        .iter()
        .flat_map(|folder| files_under(&build_folder.join(folder)))
    {
        if file.ends_with("output") || file.extension().is_some_and(|extension| extension == "d") {
            output.extend(fs::read(file).unwrap());
        }
    }
    output.truncate(3 << 20);

    // Without a depth, this tree has no end in sight.
    let mut tree = Command::new("cargo");
    tree.current_dir(project_path(""))
        .args("tree --offline --locked --edges features --no-dedupe --depth 10".split(' '));
    output.extend(tree.output().unwrap().stdout);

    sandbox.write("test_many.py", MANY_PYTHON_TESTS);
    sandbox.write("many.test.mjs", MANY_NODE_TESTS);
    let packages = project_path("fixtures/runners");
    for command in [
        "pytest -vv --showlocals --color=yes",
        "node --test --test-reporter spec",
        "node --test --test-reporter tap",
        "python -vv -m pytest --version",
        &format!("npm ls --all --long --json --prefix {packages:?}"),
    ] {
        let printed = Ran::of(sandbox.command("bash").args(["-c", command])).output();
        assert!(printed.len() > 10_000, "{command}: {printed}");
        output.extend(printed.bytes());
    }
    output
}

#[test]
fn ten_megabytes_of_real_output_get_no_mask() {
    let account = r#"{"type": "service_account", "project_id": "shop-production", "private_key_id": "5be1c07a94d3f2688e0b7a1c49d6f3e25a8c70b1",
        "client_email": "deploy@shop-production.iam.example.com", "token_uri": "https://oauth2.example.com/token"}"#;
    let secrets = [
        ("GITHUB", "ghp_Vb3Tm8wLd2Hs6Jf5Rn1Yc0GuQ7zP4kW3xVe9"),
        (
            "MODEL",
            "sk-ant-api03-Lk9Rn3Jd6Hq4Zt8mW2xVb7-Yc5Gp0Ue7As2Ko9Mi4Bt8_Xv1Fw6Nz3AA",
        ),
        ("AWS", "u7Qe/Zx2Lm9Kc4+Rt6Yb1Nw8Hd3Jf5Vg0Ps7Ao2T"),
        ("ACCOUNT", &STANDARD.encode(account)),
        (
            "DATABASE",
            "postgres://runner:Nw8Hd3Jf5Vg0@localhost:5432/integration_tests",
        ),
        (
            "SERVER",
            "Server=localhost;Database=packages;User Id=builder;Password=Rt6!Yb1#Kc4;",
        ),
        (
            "WEBHOOK",
            "https://hooks.example.com/services/T04QZ7K2M/B07XW3N9P/Jd6Hq4Zt8mW2xVb7Lk9Rn3Ye",
        ),
        ("PHRASE", "function-marmalade-exception-lighthouse"),
        (
            "LOGIN",
            "[default]\nregion = us-east-1\noutput = json\npassword = Pq7Wz3Xn8Lc2",
        ),
        ("PIN", "q7Zp4k"),
    ];
    let sandbox = Sandbox::empty();
    let output = real_output(&sandbox);
    assert!(output.len() >= 10_000_000, "only {} bytes", output.len());
    sandbox.write("../output", &output);

    let mut command = sandbox.command(PRETAG);
    command
        .args(["redact", "--secret"])
        .args(secrets.map(|(name, _)| name))
        .envs(secrets);
    let redacted = command
        .stdin(File::open(sandbox.outside("output")).unwrap())
        .output()
        .unwrap()
        .stdout;
    let text = String::from_utf8_lossy(&redacted);
    let masked: Vec<_> = text
        .lines()
        .filter(|line| line.contains("[REDACTED:"))
        .take(20)
        .collect();
    assert!(redacted == output, "{masked:#?}");
}
