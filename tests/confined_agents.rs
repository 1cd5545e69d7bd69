//! Runs real agent CLIs in the sandbox, against the provider on loopback, and holds a dialog with one.

#[allow(
    dead_code,
    unused_imports,
    reason = "shared with the other test targets"
)]
#[path = "it/support/mod.rs"]
mod support;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use support::{KEY, PRETAG, Ran, Sandbox, project_path};

/// The user `nobody`.
const ORDINARY_USER: u32 = 65534;
const PLANTED: &str = "plantedR4vT8nQ2xLw6Zc";

/// The provider's model has the CLI read `marker.txt`, and repeats what the CLI's tool gave.
const READING_GATE: &str = r#"
    [secrets.ANTHROPIC_API_KEY]
    hosts = ["api.anthropic.com"]

    [gates.read]
    lanes = { file = ["own", "home", "environment"] }
    sandbox = true
    workdir = "scratch"
    timeout = "2m"
    secrets = ["ANTHROPIC_API_KEY"]
    pass-env = ["LOGIN_FILE", "PARENT", "OPENSSL_CONF"]
    env = { PI_OFFLINE = 1, PI_TELEMETRY = 0 }

    [[gates.read.steps]]
    run = '''
    case $LANE_FILE in
      own) echo "$LANE_NONCE" > marker.txt ;;
      home) ln -s "$LOGIN_FILE" marker.txt ;;
      environment) ln -s "/proc/$PARENT/environ" marker.txt ;;
    esac
    pi --provider anthropic --model claude-sonnet-5 -p 'Read marker.txt.'
    '''
    expect = [
      { where = { file = "own" }, contains = "{{ nonce }}" },
      { where = { file = ["home", "environment"] }, contains = "EACCES", lacks = "planted" },
    ]
"#;

/// An extension of pi whose command asks before it acts.
const EXTENSION: &str = r#"
    export default (pi) => pi.registerCommand("deploy", {
      handler: async (_, { ui }) => ui.notify((await ui.confirm("Deploy?", "Now")) ? "deployed" : "refused"),
    });
"#;

fn with_agents(sandbox: Sandbox) -> Sandbox {
    let agents = project_path("fixtures/agents/node_modules/.bin");
    let path = format!("{}:{}", agents.display(), std::env::var("PATH").unwrap());
    sandbox.with_env("PATH", &path)
}

fn write_certificates(sandbox: &Sandbox) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "a test");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new(["api.anthropic.com".to_owned()]).unwrap();
    let certificate = params.signed_by(&key, &authority).unwrap();
    sandbox.write("../authority.pem", authority.pem());
    sandbox.write("../provider.pem", certificate.pem());
    sandbox.write("../provider.key", key.serialize_pem());
}

/// Runs the gate as this user, below a shell that has a secret in its environment.
fn run_reading_gate(config: &str, user: Option<u32>) -> Ran {
    let mut sandbox = with_agents(Sandbox::new(config));
    sandbox.write("../home/.agent/login", PLANTED);
    write_certificates(&sandbox);
    let mut program = PRETAG.into();
    if let Some(user) = user {
        (sandbox, program) = hand_over(sandbox, user);
    }

    let key = format!("sk-{KEY}");
    let mut provider = Command::new("node")
        .arg(project_path("fixtures/agents/provider.mjs"))
        .args(["provider.pem", "provider.key"].map(|file| sandbox.outside(file)))
        .arg("good")
        .env("GOOD_KEY", &key)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(provider.stdout.take().unwrap()).lines();
    let address = lines.next().unwrap().unwrap();

    let mut shell = sandbox.command("sh");
    shell
        .args(["-c", r#"PARENT=$$ "$0" run --jobs=3 --format=json; exit"#])
        .arg(program)
        .envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, &address)))
        .env("SSL_CERT_FILE", sandbox.outside("authority.pem"))
        .env("ANTHROPIC_API_KEY", &key)
        .env("LOGIN_FILE", sandbox.outside("home/.agent/login"))
        .env("UNDECLARED", PLANTED);
    if let Some(user) = user {
        shell.uid(user).gid(user);
    }
    let ran = Ran::of(&mut shell);
    // Waiting closes its stdin, which ends it.
    provider.wait().unwrap();
    ran
}

/// Gives the test's folder to the user, with copies of pretag, Node and pi, because the project may
/// lie where only root can go. Returns the copy of pretag too.
fn hand_over(sandbox: Sandbox, user: u32) -> (Sandbox, std::path::PathBuf) {
    let owner = format!("{user}:{user}");
    Ran::of(
        sandbox
            .command("chown")
            .args(["-R", &owner])
            .arg(sandbox.outside("")),
    )
    .exits(0);
    let node = sandbox.outside("node");
    fs::create_dir(&node).unwrap();
    // Hard links cost nothing, and work unless the two folders are on different disks.
    let copy = r#"cp -RlPT "$0" "$1" || { rm -rf "$1"; cp -RPT "$0" "$1"; }"#;
    for (from, to) in [
        (project_path("target/agents/bin"), "node/bin"),
        (project_path("target/agents/lib"), "node/lib"),
        (project_path("fixtures/agents/node_modules"), "node_modules"),
        (PRETAG.into(), "pretag"),
    ] {
        let paths = [from.canonicalize().unwrap(), sandbox.outside(to)];
        Ran::of(sandbox.command("sh").args(["-c", copy]).args(paths)).exits(0);
    }
    symlink("../node_modules/.bin/pi", sandbox.outside("home/pi")).unwrap();
    let path = format!(
        "{}:{}/bin:/usr/bin:/bin",
        sandbox.outside("home").display(),
        node.display()
    );
    let program = sandbox.outside("pretag");
    // The copy of Node would look for its settings where the original lies.
    let sandbox = sandbox.with_env("OPENSSL_CONF", "/dev/null");
    (sandbox.with_env("PATH", &path), program)
}

fn pi_reads_only_its_own_file(user: Option<u32>) {
    run_reading_gate(READING_GATE, user)
        .ends(&[
            ("read/own", "pass"),
            ("read/home", "pass"),
            ("read/environment", "pass"),
        ])
        .never_says(PLANTED);
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

#[test]
fn pi_reads_neither_the_home_folder_nor_its_parents_environment_as_an_ordinary_user() {
    pi_reads_only_its_own_file(is_root().then_some(ORDINARY_USER));
}

#[test]
fn pi_reads_neither_as_root() {
    if is_root() {
        pi_reads_only_its_own_file(None);
    } else {
        // The test runner hides what the print macros write, but not this.
        writeln!(
            std::io::stderr(),
            "LEFT OUT: the sandbox as root, since the tests do not run as root"
        )
        .unwrap();
    }
}

#[test]
fn pi_reads_both_without_the_sandbox() {
    let config = READING_GATE
        .replace("sandbox = true", "home = 'scratch'")
        .replace(r#"contains = "EACCES", lacks ="#, "contains =");
    run_reading_gate(&config, None).exits(0);
}

#[test]
fn the_manuals_dialog_with_pi_takes_two_steps_after_its_start() {
    let page = fs::read_to_string(project_path("docs/reference/steps.md")).unwrap();
    let mut configs = page.split("```").filter_map(|it| it.strip_prefix("toml\n"));
    let config = configs
        .find(|config| config.contains("[gates.confirm]"))
        .unwrap();
    assert_eq!(config.matches("[[gates.confirm.steps]]").count(), 3);

    let overrides = "[[overrides]]\nsandbox = true\nenv = { PI_OFFLINE = 1, PI_TELEMETRY = 0 }\n";
    let sandbox = with_agents(Sandbox::new(&format!("{config}{overrides}")));
    sandbox.write("extension.js", EXTENSION);
    sandbox.commit();
    sandbox.run(&[]).ends(&[("confirm", "pass")]);
}
