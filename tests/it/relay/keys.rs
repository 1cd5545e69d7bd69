//! Where the real key goes, and where it never does.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::provider::{MockProvider, begin_stream, chunk, hang_up, reply};
use super::{gate, of_calls, repository};
use crate::support::{KEY, Sandbox, eventually};

fn answering() -> MockProvider {
    MockProvider::start(|_, out| reply(out, 200, "{}"))
}

fn run_passes(sandbox: &Sandbox) {
    let ran = sandbox.run(&["--allow-paid"]).exits(0);
    sandbox.keeps_secret(&ran, KEY);
}

#[test]
fn the_key_goes_into_headers_logins_and_the_query_but_not_the_path_or_the_body() {
    let provider = answering();
    let script = r#"
        printf %s "$KEY" > ../stand-in
        curl -sS -u "me:$KEY" -H "x-key: is $KEY" -d "$KEY" "https://a.b.wild.test/" || true
        curl -sS -u "me:$KEY" -H "x-key: is $KEY" -d "$KEY" "https://a.wild.test/$KEY?key=$KEY"
    "#;
    let sandbox = repository(&provider, &gate("live", script));
    run_passes(&sandbox);

    let stand_in = sandbox.read("../stand-in");
    assert!(stand_in != KEY && stand_in.len() == KEY.len());
    // The provider has no certificate for the first name.
    let [request] = &provider.requests()[..] else {
        panic!("{:?}", provider.requests());
    };
    let login = format!("Basic {}", STANDARD.encode(format!("me:{KEY}")));
    assert_eq!(request.header("authorization"), Some(&*login));
    assert_eq!(request.header("x-key"), Some(&*format!("is {KEY}")));
    assert_eq!(request.target(), format!("/{stand_in}?key={KEY}"));
    assert_eq!(request.body, stand_in);
    assert_eq!(
        sandbox.receipt("live")["calls"][1],
        json!({"host": "a.wild.test", "method": "POST", "path": format!("/{stand_in}"), "status": 200})
    );
}

#[test]
fn a_key_with_punctuation_is_swapped_in_its_url_encoding() {
    let provider = answering();
    let script = r#"curl -sSG --data-urlencode "key=$KEY" https://api.example.test/"#;
    let sandbox = repository(&provider, &gate("live", script)).with_env("KEY", "Zp4k+W9xVb/3Tm8=");
    run_passes(&sandbox);
    let target = provider.requests()[0].target().to_lowercase();
    assert_eq!(target, "/?key=zp4k%2bw9xvb%2f3tm8%3d");
}

#[test]
fn nothing_that_the_lane_is_given_holds_the_key() {
    let config = r#"
        [tools.probe]
        version = "env > ../probe; echo 1.0.0"
        [gates.live]
        secrets = ["KEY"]
        tools = ["probe"]
        pass-env = ["ALIAS"]
        run = 'env > ../step; find "$LANE_SCRATCH/.." -type f -exec cat {} + > ../files'
    "#;
    let sandbox = repository(&answering(), config).with_env("ALIAS", &format!("key={KEY}"));
    run_passes(&sandbox);
    assert!(sandbox.read("../step").contains("ALIAS=key="));
    for file in ["../probe", "../step", "../files"] {
        let text = sandbox.read(file);
        assert!(!text.is_empty() && !text.contains(KEY) && !text.contains("PRIVATE KEY"));
    }
}

#[test]
fn a_lane_is_blocked_rather_than_given_the_key() {
    let config = "[gates.live]\nsecrets = ['KEY', 'OTHER']\nrun = 'touch ../ran'";
    let cases = [
        ("SSL_CERT_FILE", "missing.pem", "the relay cannot start"),
        ("KEY", "two lines\nof a key", "KEY cannot be relayed"),
        ("OTHER", KEY, "OTHER holds the value"),
    ];
    for (name, value, message) in cases {
        let sandbox = repository(&answering(), config)
            .with_env("OTHER", "another-made-up-secret")
            .with_env(name, value);
        let ran = sandbox.run(&[]).says(message);
        ran.ends(&[("live", "blocked environment")]);
        assert!(!sandbox.outside("ran").exists());
    }
}

#[test]
fn a_reply_that_repeats_the_key_gives_the_stand_in() {
    let provider = MockProvider::start(|request, out| {
        let head = format!("HTTP/1.1 200 {KEY}\r\nx-echo: {KEY}\r\ntransfer-encoding: chunked");
        write!(out, "{head}\r\n\r\n")?;
        let login = request.header("authorization").unwrap();
        for character in format!("{KEY} {login} {}", &KEY[..3]).chars() {
            chunk(out, &character.to_string())?;
        }
        chunk(out, "")
    });
    let script = r#"
        printf %s "$KEY" > ../stand-in
        curl -sS -u "me:$KEY" -D ../headers -o ../body https://api.example.test/
    "#;
    let sandbox = repository(&provider, &gate("live", script));
    run_passes(&sandbox);
    let stand_in = sandbox.read("../stand-in");
    let login = STANDARD.encode(format!("me:{stand_in}"));
    let body = format!("{stand_in} Basic {login} {}", &KEY[..3]);
    assert_eq!(sandbox.read("../body"), body);
    let headers = sandbox.read("../headers");
    assert!(headers.contains(&format!("x-echo: {stand_in}")) && !headers.contains(KEY));
}

#[test]
fn a_compressed_reply_is_not_passed_on() {
    let provider = MockProvider::start(|_, out| {
        write!(out, "HTTP/1.1 200 OK\r\ncontent-encoding: br\r\n\r\nopaque")?;
        hang_up()
    });
    let sandbox = repository(&provider, &gate("live", "./call / --compressed"));
    let ran = sandbox.run(&["--allow-paid"]).never_says("opaque");
    ran.ends(&[("live", "blocked network")]);
    let asked_for = provider.requests()[0]
        .header("accept-encoding")
        .map(String::from);
    assert_eq!(asked_for.as_deref(), Some("identity"));
}

#[test]
fn no_other_host_port_or_scheme_gets_the_key() {
    let provider = MockProvider::start(|request, out| match request.target() {
        "/moved" => write!(
            out,
            "HTTP/1.1 307 -\r\nlocation: https://other.example.test/?key={KEY}\r\ncontent-length: 0\r\n\r\n"
        ),
        _ => reply(out, 200, "{}"),
    });
    let script = r#"
        ./call /moved --location
        curl -sS -H "x-api-key: $KEY" https://api.example.test:8443/
        curl -sS -H "x-api-key: $KEY" --proxy "$HTTPS_PROXY" http://api.example.test/
        curl -sS -H "x-api-key: $KEY" https://second.example.test/
    "#;
    let config = gate("live", script).replace("['KEY']", "['KEY', 'SECOND']")
        + "[secrets.SECOND]\nhosts = ['second.example.test']";
    let sandbox = repository(&provider, &config).with_env("SECOND", "another-made-up-secret");
    run_passes(&sandbox);
    let requests = provider.requests();
    let has_key: Vec<_> = requests.iter().map(|it| it.head.contains(KEY)).collect();
    assert_eq!(has_key, [true, false, false, false, false]);
    let relayed = json!(["api.example.test", "second.example.test"]);
    assert_eq!(of_calls(&sandbox, "live", "host"), relayed);
}

#[test]
fn a_misdirected_or_oversized_request_and_a_websocket_are_refused() {
    let provider = answering();
    let script = r#"
        status() { ./call / -o /dev/null -w '%{http_code} ' "$@" >> ../statuses || true; }
        status -H 'Host: other.example.test'
        status -H 'Host: a.wild.test'
        status --request-target https://other.example.test/
        status -H "x-large: $(printf %070000d 0)"
        status -H 'Connection: upgrade' -H 'Upgrade: websocket'
        status
    "#;
    let sandbox = repository(&provider, &gate("live", script));
    run_passes(&sandbox);
    assert_eq!(sandbox.read("../statuses"), "421 421 421 431 426 200 ");
    assert_eq!(provider.requests().len(), 1);
}

#[test]
fn a_provider_with_a_bad_certificate_gets_no_request() {
    let provider = answering();
    let script = r#"curl -sSf -H "x-api-key: $KEY" https://uncertified.test/"#;
    let sandbox = repository(&provider, &gate("name", script));
    let ran = sandbox.run(&["--allow-paid"]).says("certificate");
    ran.ends(&[("name", "blocked network")]);

    let trusts_another = repository(&answering(), &gate("authority", "./call /")).with_env(
        "HTTPS_PROXY",
        &format!("http://127.0.0.1:{}", provider.port),
    );
    let ran = trusts_another
        .run(&["--allow-paid"])
        .says("name its authority in SSL_CERT_FILE");
    ran.ends(&[("authority", "blocked network")]);
    assert!(provider.requests().is_empty());
}

#[test]
fn no_proxy_leads_the_relay_past_its_proxy_but_not_the_lane_past_the_relay() {
    let provider = answering();
    let port = provider.port;
    let script = format!(r#"curl -sSf -H "x-api-key: $KEY" https://localhost:{port}/"#);
    let sandbox = repository(&provider, &gate("live", &script))
        .with_env("HTTPS_PROXY", "http://127.0.0.1:1")
        .with_env("NO_PROXY", "localhost");
    sandbox.edit("pretag.toml", "down.test", &format!("localhost:{port}"));
    sandbox.commit();
    run_passes(&sandbox);
    assert_eq!(provider.requests()[0].header("x-api-key"), Some(KEY));
}

#[test]
fn a_stand_in_is_useless_in_the_next_attempt() {
    let provider = answering();
    let script =
        r#"./call / -H "x-old: $(cat ../stand-in || echo none)"; echo "$KEY" > ../stand-in"#;
    let sandbox = repository(&provider, &gate("live", script));
    run_passes(&sandbox);
    let old = sandbox.read("../stand-in");
    run_passes(&sandbox);
    assert_eq!(provider.requests()[1].header("x-old"), Some(old.trim()));
}

#[test]
fn an_event_is_passed_on_before_the_next_is_sent() {
    let received = Arc::new(OnceLock::<std::path::PathBuf>::new());
    let provider = MockProvider::start({
        let received = Arc::clone(&received);
        move |_, out| {
            begin_stream(out)?;
            chunk(out, "data: first\n\n")?;
            eventually("the lane has the first event", || received.wait().exists());
            chunk(out, "data: second\n\n")?;
            chunk(out, "")
        }
    });
    let script = "./call / --no-buffer | { read -r; read -r; touch ../received; grep second; }";
    let sandbox = repository(&provider, &gate("live", script));
    received.set(sandbox.outside("received")).unwrap();
    run_passes(&sandbox);
}
