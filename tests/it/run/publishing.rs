//! Every way out of a lane.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{KEY, Sandbox, files_under};

#[test]
fn a_receipt_is_complete_and_its_logs_are_the_bytes_that_were_printed() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        lanes = { to = ['x:"y"|z'] }
        secrets = ["KEY"]
        collect = [".runs/*", "absent"]
        run = 'printf "one\r\n\033[1m%s" "${KEY:0:20}"; sleep 0.1; printf %s "${KEY:20}"; mkdir .runs; echo 1 > ".runs/a:b"; echo 2 > ".runs/a?b"'
        "#,
    )
    .with_env("KEY", KEY);
    let ran = sandbox.run(&[]).exits(0).says("[REDACTED:KEY]");
    let lane = &ran.ids()[0];
    assert_eq!(
        sandbox.published(lane, "stdout.log"),
        "one\r\n\x1b[1m[REDACTED:KEY]"
    );
    let receipt = sandbox.receipt(lane);
    let folder = sandbox.receipt_folder(lane);
    assert_eq!(receipt["commit"], sandbox.git(&["rev-parse", "HEAD"]));
    assert_eq!(receipt["masked"]["KEY"], 1);
    assert_eq!(receipt["withheld"][0]["reason"], "no file matches");
    let files = files_under(&folder);
    assert_eq!(files.len(), 5);
    for file in files.iter().filter(|file| !file.ends_with("receipt.json")) {
        let name = file.strip_prefix(&folder).unwrap().to_str().unwrap();
        assert_eq!(
            receipt["files"][name],
            format!("{:x}", Sha256::digest(std::fs::read(file).unwrap()))
        );
        let whole = file
            .strip_prefix(sandbox.path(""))
            .unwrap()
            .to_str()
            .unwrap();
        assert!(
            !whole.contains(['"', ':', '<', '>', '|', '*', '?']) && !whole.contains("/."),
            "{whole}"
        );
    }
    assert_eq!(
        sandbox.git(&["status", "--porcelain", "pretag-receipts"]),
        ""
    );
}

#[test]
fn no_message_name_or_excerpt_shows_a_secret() {
    let sandbox = Sandbox::new(
        r#"
        [tools.probe]
        version = "cat ../key"
        [gates.a]
        lanes = { pad = [0, 370, 385, 395] }
        tools = ["probe"]
        secrets = ["KEY"]
        workdir = "scratch"
        collect = ["**"]
        [[gates.a.steps]]
        run = '''
        pad=$(head -c "$LANE_PAD" /dev/zero | tr '\0' x)
        echo "found $pad $KEY $pad" | tee "$KEY.txt"
        echo "$KEY" | fold -w 12 >&2; echo "$KEY" | base64 >&2; echo "\"$KEY\"" > value.json
        '''
        capture = { plain = { matches = 'CAN\w+' } }
        expect = [
          { contains = "absent {{ plain }}" }, { lacks = "found" }, { from = "stderr", matches = '\nV?b3' },
          { equals = "x" }, { files = "*.txt", count = 0 }, { files = "value.json", jq = ". - 1" }, { unchanged = "." },
        ]
        [gates.neighbour]
        run = "cat ../key; false"
        "#,
    )
    .with_env("KEY", KEY);
    sandbox.write("../key", KEY);
    let ran = sandbox.pretag(&["run", "-vv"]).exits(1);
    sandbox.keeps_secret(&ran, KEY);
    assert_eq!(sandbox.receipt("neighbour")["failure"], "[REDACTED:KEY]");
    assert!(
        sandbox
            .published("a/0", "].txt")
            .starts_with("found  [REDACTED:KEY]")
    );
}

#[test]
fn a_secret_capture_is_masked_even_where_it_was_first_printed() {
    let sandbox = Sandbox::new(
        r#"
        [redact]
        patterns = { TICKET = 'ticket-\d{6}' }
        [gates.a]
        steps = [
          { run = "echo token: $(cat ../token) ticket-123456", capture = { token = { matches = 'token: (\S+)', secret = true } } },
          { run = ["echo", "{{ token }}"], expect = [{ lacks = "{{ token }}" }] },
        ]
        "#,
    );
    sandbox.write("../token", KEY);
    let ran = sandbox
        .run(&[])
        .exits(1)
        .says("token: [REDACTED:token] [REDACTED:TICKET]");
    sandbox.keeps_secret(&ran, KEY);
    assert_eq!(sandbox.receipt("a")["captures"], serde_json::json!({}));
}

#[test]
fn what_leads_out_of_the_lane_or_holds_credentials_is_withheld() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        workdir = "scratch"
        collect = ["**", "{{ repo }}/../private", "out/*"]
        run = '''
        git init -q .; echo fine > kept; ln -s kept alias; mkfifo pipe; echo "$PRIVATE" > .netrc
        ln -s "$LANE_REPO/../private" link; ln -s "$LANE_REPO/src" out; ln -s .git/config conf; ln -s .netrc innocent
        '''
        env = { PRIVATE = "machine a login b" }
        "#,
    );
    sandbox.write("../private", "not for publishing");
    sandbox.run(&[]).exits(0);
    let receipt = sandbox.receipt("a");
    let files: Vec<_> = receipt["files"].as_object().unwrap().keys().collect();
    assert_eq!(files, ["files/alias", "files/kept", "report.html"]);
    let withheld = receipt["withheld"].as_array().unwrap();
    for name in [
        ".git",
        ".netrc",
        "conf",
        "innocent",
        "link",
        "out/app.txt",
        "pipe",
        "private",
    ] {
        let listed = |entry: &Value| {
            entry["path"].as_str().unwrap().ends_with(name) && entry["reason"] != ""
        };
        assert!(withheld.iter().any(listed), "{name}: {withheld:?}");
    }
}

#[test]
fn a_summary_publishes_verdicts_and_digests_and_no_output() {
    let private = "Pz7Lq2Wm9Xt4Kv6B";
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        publish = "summary"
        collect = ["note"]
        [[gates.a.steps]]
        run = "cat ../source | tee note; cat ../source >&2"
        capture = { seen = {} }
        expect = [{ lacks = "{{ seen }}" }, { equals = "x" }, { jq = "." }]
        [gates.b]
        publish = "summary"
        run = "echo Credit balance is too low $(cat ../source); false"
        "#,
    );
    sandbox.write("../source", private);
    let ran = sandbox
        .run(&["-v"])
        .ends(&[("a", "fail expectation"), ("b", "blocked quota")]);
    sandbox.keeps_secret(&ran, private);
    assert_eq!(files_under(&sandbox.receipt_folder("a")).len(), 2);
    assert_eq!(
        sandbox.receipt("a")["withheld"][0]["sha256"],
        format!("{:x}", Sha256::digest(private))
    );
}

#[test]
fn gate_output_cannot_issue_workflow_commands() {
    let script =
        r#"printf '::add-mask::a\n  ::error::b\nx\r::stop-commands::c\ntext ##[error]d\n'; exit 1"#;
    let sandbox = Sandbox::new(&format!(
        "[gates.a]\nlanes = {{ n = [1, 2] }}\nrun = '''{script}'''"
    ))
    .with_env("GITHUB_ACTIONS", "true");
    for args in [&["run"][..], &["run", "-j2", "--format", "json"]] {
        let output = sandbox
            .pretag(args)
            .says("add-mask")
            .never_says("##[")
            .output();
        let commands = output
            .split(['\n', '\r'])
            .map(str::trim_start)
            .filter(|line| line.starts_with("::"));
        let mut commands: Vec<_> = commands.collect();
        commands.sort_unstable();
        assert_eq!(
            commands,
            [
                "::endgroup::",
                "::endgroup::",
                "::group::a/1",
                "::group::a/2"
            ]
        );
    }
}

#[test]
fn an_unwritable_output_is_found_before_anything_is_spent() {
    let sandbox = Sandbox::new("[gates.a]\nrun = 'touch spent'");
    sandbox
        .run(&["--out", "src/app.txt/receipts"])
        .exits(4)
        .says("src/app.txt/receipts")
        .says("--out");
    assert!(!sandbox.path("spent").exists());
}

#[test]
fn receipts_stay_out_of_git_after_a_gate_has_cleaned_the_checkout() {
    let sandbox = Sandbox::new("[gates.a]\nrun = 'git clean -qfdx'");
    sandbox.run(&[]).exits(0);
    assert_eq!(sandbox.receipt("a")["outcome"], "pass");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_capture_cannot_carry_out_a_piece_of_a_secret() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        secrets = ["KEY"]
        steps = [{ run = "echo token=$KEY", capture.piece = { matches = 'token=(.{14})' }, expect = [{ lacks = "{{ piece }}" }] }]
        "#,
    )
    .with_env("KEY", KEY);
    sandbox.keeps_secret(&sandbox.run(&[]).exits(1), KEY);
    assert_eq!(sandbox.receipt("a")["captures"]["piece"], "[REDACTED:KEY]");
}
