//! How the statuses of a lane's calls decide between blocked and failed.

use super::provider::{MockProvider, begin_stream, chunk, reply};
use super::{gate, repository};

/// Words that block a lane without a relay.
const QUOTA_WORDS: &str = "echo 'Credit balance is too low' >&2";

/// The query gives the status, and the header `x-error` the error's message.
fn provider() -> MockProvider {
    MockProvider::start(|request, out| {
        let (_, status) = request.target().split_once('?').unwrap_or(("", "200"));
        let Some(message) = request.header("x-error") else {
            return reply(out, status.parse().unwrap(), "{}");
        };
        let error = format!(r#"{{"type":"error","error":{{"message":"{message}"}}}}"#);
        if status != "200" {
            return reply(out, status.parse().unwrap(), &error);
        }
        begin_stream(out)?;
        chunk(out, &format!("event: error\ndata: {error}\n\n"))?;
        chunk(out, "")
    })
}

/// Runs each script as a paid lane of its own, since a refused key stops a run's other lanes.
#[track_caller]
fn lanes_end(cases: &[(&str, &str)]) {
    let provider = provider();
    for (script, end) in cases {
        let sandbox = repository(&provider, &gate("live", script));
        sandbox.run(&["--allow-paid"]).ends(&[("live", end)]);
    }
}

#[test]
fn a_refused_last_call_blocks_whatever_the_step_prints() {
    lanes_end(&[
        ("./call '/v1/messages?401' &> /dev/null", "blocked auth"),
        ("./call '/v1/messages?429'", "blocked rate-limit"),
        (
            "./call '/v1/messages?429' -H 'x-error: no credits'",
            "blocked quota",
        ),
        ("./call '/v1/messages?404'", "blocked model-access"),
        (
            "./call '/v1/messages'; ./get '/jobs?503'",
            "blocked overloaded",
        ),
        (
            "./call /v1/messages -H 'x-error: Overloaded'; false",
            "blocked overloaded",
        ),
        (
            "curl -sSf -d '' https://down.test/v1/messages",
            "blocked network",
        ),
        (
            "./call '/v1/messages?402' || ./get /telemetry; false",
            "blocked quota",
        ),
    ]);
}

#[test]
fn an_answered_call_leaves_a_fail_a_fail() {
    let with_words = format!("./call /v1/messages; {QUOTA_WORDS}; false");
    lanes_end(&[
        (&with_words, "fail exit"),
        (
            "./call '/v1/messages?429' || ./call /v1/messages; false",
            "fail exit",
        ),
        (
            "./call '/v1/messages?400' -H 'x-error: no messages'",
            "fail exit",
        ),
        ("./call '/v1/mesages?404'", "fail exit"),
        (
            "./call /v1/messages; curl -sSf 'https://api.example.test/news?403'",
            "fail exit",
        ),
        ("./call '/v1/messages?529' || ./call /v1/messages", "pass"),
    ]);
}

#[test]
fn a_paid_lane_does_not_pass_without_an_answered_call() {
    lanes_end(&[
        ("true", "blocked no-call"),
        (
            "./call '/v1/messages?401' || ./get /telemetry",
            "blocked no-call",
        ),
        (
            "curl -sSf https://api.example.test/hello",
            "blocked no-call",
        ),
    ]);
    let free = repository(&provider(), "[gates.free]\nsecrets = ['KEY']\nrun = 'true'");
    free.run(&[]).ends(&[("free", "pass")]);
}

#[test]
fn a_program_that_cannot_use_the_relay_is_not_reported_as_a_bad_key() {
    lanes_end(&[
        (
            "echo 'Invalid API key · Fix external API key' >&2; false",
            "blocked environment",
        ),
        ("./call / --cacert ../authority.pem", "blocked environment"),
    ]);
}

#[test]
fn an_expected_failure_is_blocked_if_the_key_was_refused() {
    let config = r#"
        [gates.live]
        secrets = ["KEY"]
        [[gates.live.steps]]
        run = "./call '/v1/messages?401'"
        exit = "nonzero"
    "#;
    let sandbox = repository(&provider(), config);
    sandbox.run(&[]).ends(&[("live", "blocked auth")]);
}

#[test]
fn a_refused_key_is_not_tried_by_the_next_lane() {
    let provider = provider();
    let config = gate("first", "./call '/?401'") + &gate("second", "./call /");
    let sandbox = repository(&provider, &config);
    let ran = sandbox.run(&["--allow-paid", "--jobs", "1"]);
    ran.ends(&[("first", "blocked auth"), ("second", "blocked auth")]);
    assert_eq!(provider.requests().len(), 1);
}

#[test]
fn a_fail_without_a_call_stays_a_fail_and_says_how_to_reach_the_relay() {
    let provider = MockProvider::start(|_, out| reply(out, 200, "{}"));
    let sandbox = repository(&provider, &gate("live", "false"));
    let ran = sandbox.run(&["--allow-paid"]).says("obey HTTPS_PROXY");
    ran.ends(&[("live", "fail exit")]);
}
