use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::time::Instant;

use super::{count, project, runs};
use crate::standin::{Fault, TOKEN};
use crate::support::{PRETAG, Ran, Sandbox};

const START: [&str; 2] = ["dispatch", "--no-wait"];

fn start_without(sandbox: &Sandbox, variable: &str) -> Ran {
    Ran::of(sandbox.command(PRETAG).args(START).env_remove(variable))
}

#[test]
fn a_read_outlasts_an_error_a_lost_reply_and_a_hung_connection() {
    let (sandbox, hub) = project();
    hub.fault_on("GET", "/runs/1", Fault::Refuse(503, "Unavailable"));
    hub.fault_on("GET", "/runs/1", Fault::Hang);
    hub.fault_on("GET", "/zip", Fault::LoseReply);
    sandbox.pretag(&["dispatch"]).exits(0);
    assert_eq!((count(&hub, "/runs/1"), count(&hub, "/zip")), (3, 2));
}

#[test]
fn github_being_down_is_one_clear_error() {
    let (sandbox, hub) = project();
    for _ in 0..3 {
        hub.fault_on("GET", "/jobs", Fault::Refuse(502, "Bad Gateway"));
    }
    sandbox
        .pretag(&["dispatch"])
        .exits(4)
        .says("502: Bad Gateway")
        .says("pretag show --run 1");
    let sandbox = sandbox.with_env("GITHUB_API_URL", "http://127.0.0.1:1");
    sandbox
        .pretag(&START)
        .exits(4)
        .says("cannot reach GitHub")
        .says("GITHUB_API_URL");
}

#[test]
fn a_rate_limit_is_waited_out_as_its_headers_say_even_for_a_write() {
    let (sandbox, hub) = project();
    hub.fault_on("POST", "/dispatches", Fault::RetryAfter(429, 1));
    hub.fault_on("POST", "/dispatches", Fault::RetryAfter(403, 0));
    hub.fault_on("POST", "/dispatches", Fault::QuotaSpent(0));
    let before = Instant::now();
    sandbox
        .pretag(&START)
        .exits(0)
        .says("Waiting 1s for GitHub's rate limit");
    assert!(before.elapsed().as_secs() >= 2);
    assert_eq!((count(&hub, "/dispatches"), runs(&hub)), (4, 1));

    hub.fault_on("POST", "/dispatches", Fault::RetryAfter(403, 3600));
    sandbox.pretag(&START).exits(4).says("a pause of 1h");
}

#[test]
fn the_token_comes_from_either_variable_or_from_ghs_login_and_is_never_shown() {
    let (sandbox, hub) = project();
    let gh = |script: &str| sandbox.write_script("../bin/gh", script);
    gh("echo 'not logged in' >&2; exit 1");
    let path = format!(
        "{}:{}",
        sandbox.outside("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let start = |github_token: &str, gh_token: &str| {
        let env = [
            ("PATH", path.as_str()),
            ("GITHUB_TOKEN", github_token),
            ("GH_TOKEN", gh_token),
        ];
        Ran::of(sandbox.command(PRETAG).args(START).arg("-vv").envs(env)).never_says(TOKEN)
    };
    start("", "").exits(2).says("gh auth login");
    start("", &format!("{TOKEN}\r\n")).exits(0);
    start("made-up\nsecond line", "")
        .exits(2)
        .says("GITHUB_TOKEN has a space");
    start("made-up-and-revoked", TOKEN)
        .exits(4)
        .says("401: Bad credentials");

    gh(&format!(
        "test \"$1 $2 $3\" = 'auth token --hostname' && echo {TOKEN}"
    ));
    start("", "").exits(0);
    gh("echo made-up-login-value");
    hub.fault_at(1, Fault::Refuse(400, "echo: made-up-login-value"));
    start("", "").exits(4).says("echo: [REDACTED:GH_LOGIN]");
}

#[test]
fn the_remote_names_the_repository_but_never_where_the_token_goes() {
    let (sandbox, hub) = project();
    sandbox.git(&[
        "remote",
        "set-url",
        "origin",
        "git@localhost:acme/widget.git",
    ]);
    start_without(&sandbox, "GITHUB_REPOSITORY").exits(0);
    assert_eq!(runs(&hub), 1);

    let mut unnamed = sandbox.command(PRETAG);
    unnamed
        .args(START)
        .env_remove("GITHUB_REPOSITORY")
        .env_remove("GITHUB_API_URL");
    // Should the refusal ever break, the default address still leads nowhere.
    unnamed.env("HTTPS_PROXY", "http://127.0.0.1:1");
    Ran::of(&mut unnamed).exits(2).says("set GITHUB_API_URL");

    sandbox.git(&["remote", "remove", "origin"]);
    start_without(&sandbox, "GITHUB_REPOSITORY")
        .exits(2)
        .says("set GITHUB_REPOSITORY");
}

#[test]
fn https_goes_through_the_proxy_without_showing_it_the_token() {
    let (sandbox, _hub) = project();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = sandbox
        .with_env(
            "HTTPS_PROXY",
            &format!("http://{}", proxy.local_addr().unwrap()),
        )
        .with_env("GITHUB_API_URL", "https://127.0.0.1:1/api/v3");
    let (tell, heads) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut client = proxy.accept().unwrap().0;
        let lines = BufReader::new(&client).lines().map(Result::unwrap);
        tell.send(
            lines
                .take_while(|line| !line.is_empty())
                .collect::<String>(),
        )
        .unwrap();
        client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").unwrap();
    });
    sandbox.pretag(&START).exits(4).says("HTTPS_PROXY");
    let head = heads.try_recv().unwrap();
    assert!(
        head.starts_with("CONNECT 127.0.0.1:1 ") && !head.contains(TOKEN),
        "{head}"
    );
}
