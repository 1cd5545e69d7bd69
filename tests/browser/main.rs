//! The report in headless Chromium. `CHROMIUM` names the program if it is not `chromium`.

#[path = "../it/report/sample.rs"]
mod sample;
#[path = "../it/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "shared with the main test binary")]
mod support;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::Uri;
use axum::response::Html;
use serde_json::{Value, json};

use support::{Ran, Sandbox};

/// What `probe.html` measured in the page, and every other path that the browser asked for.
fn open(sandbox: &Sandbox, page: &str) -> (Value, Vec<String>) {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let (log, page) = (requests.clone(), page.to_owned());
    let app = Router::new().fallback(async move |uri: Uri| match uri.path() {
        "/" => Html(include_str!("probe.html").to_owned()),
        "/report.html" => Html(page),
        other => {
            log.lock().unwrap().push(other.to_owned());
            Html(String::new())
        }
    });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let address = format!("http://{}/", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, app).into_future());

    let mut chromium = sandbox.command(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
    chromium
        .args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ])
        .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        .args(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        )
        .args(["--virtual-time-budget=10000", "--dump-dom", &address]);
    let dom = Ran::of(&mut chromium).exits(0).stdout;
    let measured = dom
        .split_once("<output>")
        .and_then(|(_, rest)| rest.split_once("</output>"));
    let measured = serde_json::from_str(measured.unwrap().0).unwrap_or_else(|_| panic!("{dom}"));
    let requests = requests.lock().unwrap().clone();
    (measured, requests)
}

fn report(sandbox: &Sandbox) -> String {
    sandbox.pretag(&["show", "--html", "report.html"]).exits(0);
    sandbox.read("report.html")
}

fn sound(title: &str, tiles: usize) -> Value {
    json!({
        "title": format!("{title} · pretag"),
        "tiles": tiles,
        "activeElements": 0,
        "resources": 0,
        "tileOpensLane": true,
        "overflows": false,
    })
}

#[test]
fn hostile_output_stays_text_and_nothing_is_requested() {
    let sandbox = sample::three_lanes();
    let page = report(&sandbox);
    // The policy is a second line of defence, so the page must be harmless without it.
    let unguarded = page.replace("Content-Security-Policy", "none");
    for page in [&page, &unguarded] {
        assert_eq!(
            open(&sandbox, page),
            (sound("1 of 3 lanes failed", 3), vec![])
        );
    }

    // The probe does notice markup that gets through, and the policy does stop it.
    let injected = |page: &str| page.replace("<main>", &sample::MARKUP.replace("alert(1)", "0"));
    let (measured, requests) = open(&sandbox, &injected(&unguarded));
    assert_eq!(
        (&measured["title"], &*requests[0]),
        (&json!("run"), "/leak")
    );
    let (measured, requests) = open(&sandbox, &injected(&page));
    assert!(measured["title"] != "run" && requests.is_empty());
}

#[test]
fn two_hundred_lanes_fit_a_phone() {
    let sandbox = sample::many_lanes(200, r#"echo "$LANE_N"; [[ $LANE_N != *77 ]]"#);
    assert_eq!(
        open(&sandbox, &report(&sandbox)),
        (sound("2 of 200 lanes failed", 200), vec![])
    );
}
