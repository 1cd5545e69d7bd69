//! What a lane learns about its secrets, and what it leaves readable.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::{KEY, Ran, Sandbox};

/// A repository whose gates can read a token that nobody declared from `../token`.
fn with_token(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(config);
    sandbox.write("../token", KEY);
    sandbox
}

fn run_and_record(sandbox: &Sandbox) -> Ran {
    let ran = sandbox.run(&[]);
    sandbox.pretag(&["record"]).exits(0);
    ran
}

#[test]
fn an_announced_value_is_masked_in_every_stream_step_and_file() {
    let sandbox = with_token(
        r#"
        [gates.a]
        collect = ["note.txt"]
        steps = [
          { run = 'echo "::add-mask::$(cat ../token)"; cat ../token' },
          { run = 'tee note.txt < ../token >&2; exit 1' },
        ]
        "#,
    )
    .with_env("GITHUB_ACTIONS", "true");
    sandbox.keeps_secret(&run_and_record(&sandbox), KEY);
    assert_eq!(sandbox.published("a", "note.txt"), "[REDACTED:add-mask]");
    assert_eq!(sandbox.published("a", "stderr.log"), "[REDACTED:add-mask]");
}

#[test]
fn a_key_file_in_base64_is_masked_once_the_gate_has_decoded_it() {
    let account = format!(r#"{{"project": "shop-production", "blob": "{KEY}"}}"#);
    let sandbox = Sandbox::new(
        "[gates.a]\nsecrets = ['ACCOUNT']\nsteps = [{ name = 'try production', run = 'base64 -d <<< $ACCOUNT; false' }]",
    )
    .with_env("ACCOUNT", &STANDARD.encode(&account));
    sandbox.keeps_secret(&run_and_record(&sandbox), KEY);
    assert_eq!(
        sandbox.published("a", "stdout.log"),
        account.replace(KEY, "[REDACTED:ACCOUNT]")
    );
    assert_eq!(sandbox.receipt("a")["steps"][0]["name"], "try production");
}

#[test]
fn short_secrets_and_passwords_are_masked_whole() {
    let sandbox =
        Sandbox::new("[gates.a]\nsecrets = ['PIN', 'URL']\nrun = 'echo $PIN ${URL:12:6}; false'")
            .with_env("PIN", "2026")
            .with_env("URL", "mysql://app:q7Zp4k@db/app");
    run_and_record(&sandbox).never_says("q7Zp4k");
    assert_eq!(
        sandbox.published("a", "stdout.log"),
        "[REDACTED:PIN] [REDACTED:URL]\n"
    );
}

fn with_login(script: &str) -> Sandbox {
    let config = format!(
        "[secrets]\nAUTH.file = 'auth'\n[gates.a]\nsecrets = ['AUTH']\nsteps = [{{ run = 'echo first' }}, {{ run = '{script}' }}]"
    );
    with_token(&config).with_env("AUTH", "the-one-before-the-refresh")
}

#[test]
fn a_login_that_one_step_replaces_twice_is_masked() {
    let sandbox =
        with_login("tee $AUTH_FILE < ../token; sleep 2; echo the-one-that-is-kept > $AUTH_FILE");
    sandbox.keeps_secret(&run_and_record(&sandbox), KEY);
    assert_eq!(
        sandbox.published("a", "02-run.stdout.log"),
        "[REDACTED:AUTH]"
    );
}

#[test]
fn a_step_that_logs_out_is_withheld() {
    for logout in ["rm $AUTH_FILE", "echo {} > $AUTH_FILE"] {
        let sandbox = with_login(&format!("tee $AUTH_FILE < ../token; {logout}"));
        let ran = run_and_record(&sandbox).exits(0).says("removed or emptied");
        sandbox.keeps_secret(&ran, KEY);
        assert_eq!(sandbox.published("a", "01-run.stdout.log"), "first\n");
    }
}

#[test]
fn an_address_with_a_login_is_not_inherited() {
    let sandbox = Sandbox::new("[gates.a]\npass-env = ['INDEX_*']\nrun = 'echo ${!INDEX_*}'")
        .with_env("INDEX_BARE", "me:Zp4kW9xV@proxy.test:3128")
        .with_env("INDEX_USER", "https://Zp4kW9xVb3Tm8wLd@index.test")
        .with_env(
            "INDEX_LIST",
            "https://one.test https://me:Zp4kW9xV@two.test",
        )
        .with_env("INDEX_OPEN", "https://index.test/@scope");
    sandbox.run(&[]).exits(0);
    assert_eq!(sandbox.published("a", "stdout.log"), "INDEX_OPEN\n");
}

#[test]
fn a_passed_name_or_path_is_no_secret() {
    let sandbox = Sandbox::new("[gates.a]\npass-env = ['GIT_AUTHOR_NAME', 'KEY_FILE']\nrun = 'echo $GIT_AUTHOR_NAME $KEY_FILE'")
        .with_env("GIT_AUTHOR_NAME", "Robin Example")
        .with_env("KEY_FILE", "/home/robin/key.json");
    sandbox.run(&[]).exits(0);
    assert_eq!(
        sandbox.published("a", "stdout.log"),
        "Robin Example /home/robin/key.json\n"
    );
}

#[test]
fn files_that_a_mask_would_break_are_withheld_with_the_reason() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        secrets = ["KEY"]
        workdir = "scratch"
        collect = ["*"]
        run = '''
        printf 'DB\0%s' "$KEY" > state.db
        { echo HTTP/1.1 401; yes "$KEY" | head -n 9 | gzip; } > response || true
        printf 'DB\0plain' > plain.db
        '''
        "#,
    )
    .with_env("KEY", KEY);
    sandbox.run(&[]).exits(0);
    let withheld = sandbox.receipt("a")["withheld"].to_string();
    assert!(
        withheld.contains("a binary file that holds KEY"),
        "{withheld}"
    );
    assert!(
        withheld.contains("compressed data inside it holds KEY"),
        "{withheld}"
    );
    assert_eq!(sandbox.published("a", "plain.db"), "DB\0plain");
}
