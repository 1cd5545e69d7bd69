//! Runs the recipes of the manual, as written, with the real agent CLIs, which reach a provider on
//! loopback through the relay.

#[allow(
    dead_code,
    unused_imports,
    reason = "shared with the other test targets"
)]
#[path = "it/support/mod.rs"]
mod support;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use support::{KEY, PRETAG, Ran, Sandbox, files_under, project_path};

const PROVIDER_HOSTS: [&str; 3] = [
    "api.anthropic.com",
    "api.openai.com",
    "generativelanguage.googleapis.com",
];

/// What can be wrong with the key or the provider, and how the lane must then end.
const TROUBLES: [(&str, &str); 4] = [
    ("bad", "blocked auth"),
    ("spent", "blocked quota"),
    ("retired", "blocked model-access"),
    ("down", "blocked network"),
];

/// The model that the provider answers as, and the list price of its 1,000 tokens in and 100 out.
const ANTHROPIC: (&str, f64) = ("claude-sonnet-4-5", 0.0045);
const OPENAI: (&str, f64) = ("gpt-5", 0.00225);
const GOOGLE: (&str, f64) = ("gemini-2.5-flash", 0.00055);

/// A repository with the config of docs/guides/recipes.md that defines this gate, and a plugin.
fn recipe(gate: &str) -> Sandbox {
    let page = std::fs::read_to_string(project_path("docs/guides/recipes.md")).unwrap();
    let mut configs = page.split("```").filter_map(|it| it.strip_prefix("toml\n"));
    let config = configs.find(|config| config.contains(&format!("[gates.{gate}]")));
    let sandbox = Sandbox::new(config.unwrap());
    let marketplace = project_path("fixtures/agents/marketplace");
    for file in files_under(&marketplace) {
        let path = file.strip_prefix(&marketplace).unwrap().to_str().unwrap();
        sandbox.write(path, std::fs::read(&file).unwrap());
    }
    sandbox.commit();

    let bin = sandbox.outside("bin");
    std::fs::create_dir(&bin).unwrap();
    for name in ["claude", "codex", "gemini", "opencode", "pi", "npm"] {
        std::os::unix::fs::symlink(project_path("fixtures/agents/offline"), bin.join(name))
            .unwrap();
    }
    write_certificates(&sandbox);
    // A sandboxed lane may read the packages of what is on its PATH.
    let packages = project_path("fixtures/agents/node_modules/.bin");
    let inherited = std::env::var("PATH").unwrap();
    let path = format!("{}:{}:{inherited}", bin.display(), packages.display());
    sandbox.with_env("PATH", &path)
}

fn write_certificates(sandbox: &Sandbox) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "a test");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new(PROVIDER_HOSTS.map(String::from)).unwrap();
    let certificate = params.signed_by(&key, &authority).unwrap();
    sandbox.write("../authority.pem", authority.pem());
    sandbox.write("../provider.pem", certificate.pem());
    sandbox.write("../provider.key", key.serialize_pem());
}

/// Runs one lane with a `good` key and provider, or with one of the troubles.
fn run(sandbox: &Sandbox, lane: &str, state: &str) -> Ran {
    run_and_count(sandbox, &[lane], state).0
}

/// Also returns how many answers the provider charged for.
fn run_and_count(sandbox: &Sandbox, arguments: &[&str], state: &str) -> (Ran, usize) {
    let key = format!("sk-{KEY}");
    let mut provider = Command::new("node")
        .arg(project_path("fixtures/agents/provider.mjs"))
        .args(["provider.pem", "provider.key"].map(|file| sandbox.outside(file)))
        .arg(state)
        .env("GOOD_KEY", if state == "bad" { "another" } else { &key })
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(provider.stdout.take().unwrap()).lines();
    let address = lines.next().unwrap().unwrap();
    let ran = Ran::of(
        sandbox
            .command(PRETAG)
            .args(["run", "--allow-paid", "--jobs=3", "--format=json"])
            .args(arguments)
            .envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, &address)))
            .env("NO_PROXY", "127.0.0.1")
            .env("SSL_CERT_FILE", sandbox.outside("authority.pem"))
            .envs(
                ["ANTHROPIC_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY"].map(|name| (name, &key)),
            ),
    );
    // Closing its stdin ends it.
    assert_eq!(Ran::from(provider.wait_with_output().unwrap()).stderr, "");
    sandbox.keeps_secret(&ran, KEY);
    (ran, lines.count())
}

fn is_metered_and_blocked_by_each_trouble(lane: &str, (model, price): (&str, f64)) {
    is_metered(lane, model, price);
    // Some CLIs retry for minutes. They wait side by side, and must be blocked at the timeout too.
    std::thread::scope(|scope| {
        for (trouble, end) in TROUBLES {
            scope.spawn(move || {
                let sandbox = recipe("agent");
                sandbox.edit("pretag.toml", r#"timeout = "5m""#, r#"timeout = "60s""#);
                sandbox.commit();
                run(&sandbox, lane, trouble).ends(&[(lane, end)]);
            });
        }
    });
}

fn is_metered(lane: &str, model: &str, price: f64) {
    let sandbox = recipe("agent");
    let (ran, charged) = run_and_count(&sandbox, &[lane], "good");
    ran.ends(&[(lane, "pass")]);
    let receipt = sandbox.receipt(lane);
    assert_eq!(receipt["models"][0]["model"], model, "{receipt:#}");
    assert_eq!(receipt["models"][0]["calls"], charged, "{receipt:#}");
    let spend = receipt["spend"].as_f64().unwrap();
    assert!((spend - price * charged as f64).abs() < 1e-9, "{receipt:#}");
    assert!(receipt["spend_incomplete"].is_null(), "{receipt:#}");
}

#[test]
fn claude_code() {
    is_metered_and_blocked_by_each_trouble("agent/claude", ANTHROPIC);
}

#[test]
fn codex() {
    is_metered_and_blocked_by_each_trouble("agent/codex", OPENAI);
}

#[test]
fn gemini_cli() {
    is_metered_and_blocked_by_each_trouble("agent/gemini", GOOGLE);
}

#[test]
fn opencode() {
    is_metered_and_blocked_by_each_trouble("agent/opencode", ANTHROPIC);
}

#[test]
fn pi() {
    is_metered_and_blocked_by_each_trouble("agent/pi", ANTHROPIC);
}

#[test]
fn a_budget_stops_an_agent_between_its_tool_call_and_its_answer() {
    let sandbox = recipe("agent");
    let (ran, charged) = run_and_count(&sandbox, &["agent/pi", "--budget=0.001"], "good");
    ran.ends(&[("agent/pi", "skipped budget")]);
    assert_eq!(charged, 1);
    let receipt = sandbox.receipt("agent/pi");
    assert_eq!(receipt["spend"], ANTHROPIC.1);
    assert_eq!(receipt["calls"][1]["status"], 403);
}

#[test]
fn a_plugin_passes_only_while_it_has_its_skill() {
    let sandbox = recipe("plugin");
    run(&sandbox, "plugin", "good").ends(&[("plugin", "pass")]);
    sandbox.git(&["rm", "-rq", "plugin/skills"]);
    sandbox.commit();
    run(&sandbox, "plugin", "good").ends(&[("plugin", "fail expectation")]);
}

#[test]
fn each_lane_records_the_version_that_it_installed() {
    let sandbox = recipe("versions");
    let lanes = sandbox.pretag(&["plan", "--format", "json"]).ids();
    assert_eq!(lanes.len(), 2);
    for lane in &lanes {
        run(&sandbox, lane, "good").ends(&[(lane, "pass")]);
        let wanted = lane.strip_prefix("versions/").unwrap();
        assert_eq!(sandbox.receipt(lane)["tools"]["codex"], wanted);
    }
}

#[test]
fn three_lanes_share_the_login_that_codex_rotates_twice_in_a_row() {
    let sandbox = recipe("login");
    let login = serde_json::json!({
        "auth_mode": "chatgpt",
        "tokens": {
            // An unsigned token with no claims.
            "id_token": "eyJhbGciOiJub25lIn0.e30.c2ln",
            "access_token": "session-that-has-expired",
            "refresh_token": format!("0.{KEY}"),
            "account_id": "made-up-account",
        },
        "last_refresh": "2020-01-01T00:00:00Z",
    });
    sandbox.write("../home/.codex/auth.json", login.to_string());
    for refreshes in ["3.", "6."] {
        let ran = run(&sandbox, "login", "good").exits(0);
        let saved = support::read_json(&sandbox.outside("home/.codex/auth.json"));
        let token = saved["tokens"]["refresh_token"].as_str().unwrap();
        assert!(token.starts_with(refreshes), "{token}");
        sandbox.keeps_secret(&ran, token);
    }
}
