//! What is sent to a provider, what is sent again, and what it cost.

use serde_json::{Value, json};

use super::{GATE, Provider, answer};
use crate::support::Sandbox;

fn refusal(status: u16, message: &str) -> (u16, Value) {
    (
        status,
        json!({ "error": { "type": "invalid_request_error", "message": message } }),
    )
}

impl Provider {
    fn approving(&self) -> (u16, Value) {
        self.saying(&answer(true, ""))
    }

    /// The bodies of the requests since the last call.
    fn bodies(&self) -> Vec<Value> {
        let mut requests = self.requests.lock().unwrap();
        requests.drain(..).map(|(_, _, body)| body).collect()
    }
}

#[test]
fn structured_output_is_asked_for_until_the_server_refuses_it() {
    let places = [
        ("output_config", "format"),
        ("response_format", "json_schema"),
    ];
    for (provider, (key, inner)) in Provider::both("votes = 2").iter().zip(places) {
        let refused = refusal(400, &format!("{key}: Extra inputs are not permitted"));
        provider.gives(
            vec![refused.clone(), provider.approving(), provider.approving()],
            "pass",
        );
        let bodies = provider.bodies();
        let entry = &bodies[0][key][inner]["schema"]["properties"]["criteria"]["items"];
        assert_eq!(entry["required"], json!(["id", "reason", "quote", "met"]));
        assert!(bodies[1..].iter().all(|body| body.get(key).is_none()));
        assert_eq!(provider.sandbox.receipt("a")["judge_usage"]["requests"], 2);

        provider.gives(vec![refused.clone(), refused], "blocked judge");
        assert_eq!(provider.bodies().len(), 2);
        // A server's own trouble is no complaint about the request.
        provider.gives(vec![refusal(500, key); 3], "blocked overloaded");
        assert!(provider.bodies().iter().all(|body| body.get(key).is_some()));
    }
}

#[test]
fn the_token_limit_takes_the_form_that_the_server_accepts() {
    let too_large = refusal(400, "max_tokens is too large: 16384");
    let provider = Provider::start("openai", "/v1", "");
    let unknown = refusal(422, "Unrecognized argument: max_completion_tokens");
    provider.gives(
        vec![unknown, too_large.clone(), provider.approving()],
        "pass",
    );
    let limits = |body: &Value| json!([body["max_completion_tokens"], body["max_tokens"]]);
    assert_eq!(
        Value::from_iter(provider.bodies().iter().map(limits)),
        json!([[16384, null], [null, 16384], [null, 4096]])
    );

    let provider = Provider::start("openai", "/v1", "max-tokens = 16384\nplain-request = true");
    provider.gives(vec![too_large], "blocked judge");
    let body = provider.bodies().remove(0);
    assert_eq!(limits(&body), json!([null, 16384]));
    assert_eq!(body.get("response_format"), None);
}

#[test]
fn a_spend_limit_is_a_spent_quota() {
    let provider = Provider::start("anthropic", "", "");
    let details = json!({ "error_code": "enforced_spend_limit_reached" });
    for reply in [
        refusal(400, "You have reached your specified API usage limits."),
        (
            429,
            json!({ "error": { "type": "rate_limit_error", "details": details } }),
        ),
    ] {
        provider.gives(vec![reply], "blocked quota");
        assert_eq!(provider.sandbox.receipt("a").get("judge_usage"), None);
    }
}

#[test]
fn tokens_are_counted_also_for_an_unusable_answer_and_never_guessed() {
    let usages = [
        json!({ "input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 7 }),
        json!({ "prompt_tokens": 100, "completion_tokens": 7 }),
    ];
    for (provider, usage) in Provider::both("votes = 2").iter().zip(usages) {
        let counted = |mut reply: (u16, Value)| {
            reply.1["usage"] = usage.clone();
            reply
        };
        let cut_off = provider.stopping("", ["max_tokens", "length"]);
        provider.gives(
            vec![counted(provider.approving()), counted(cut_off)],
            "blocked judge",
        );
        assert_eq!(
            provider.sandbox.receipt("a")["judge_usage"],
            json!({ "requests": 2, "input_tokens": 200, "output_tokens": 14 })
        );
        provider.gives(
            vec![counted(provider.approving()), provider.approving()],
            "pass",
        );
        assert_eq!(
            provider.sandbox.receipt("a")["judge_usage"],
            json!({ "requests": 2, "input_tokens": null, "output_tokens": null })
        );
    }
}

#[test]
fn a_headers_secret_is_required_sent_and_masked() {
    const GATEWAY: &str = "GATEWAYp5Rk8Zx2Wq7Vn4Ty";
    let headers = "headers = { x-team = 'release', x-gateway = { secret = 'GATEWAY' } }";
    let mut provider = Provider::start("openai", "/v1", headers);
    provider.gives(Vec::new(), "blocked missing-secret");
    provider.sandbox = provider.sandbox.with_env("GATEWAY", GATEWAY);
    let ran = provider.gives(vec![refusal(401, GATEWAY)], "blocked auth");
    provider.sandbox.keeps_secret(&ran, GATEWAY);
    let (_, sent, _) = provider.requests.lock().unwrap().remove(0);
    assert_eq!([&sent["x-team"], &sent["x-gateway"]], ["release", GATEWAY]);
}

#[test]
fn the_new_keys_are_checked_and_are_not_in_the_fingerprint() {
    const MODEL: &str =
        "provider = 'openai'\nmodel = 'm'\nsecret = 'K'\nbase-url = 'http://127.0.0.1:1'";
    let sandbox = Sandbox::new("");
    let plan = |judge: &str, keys: &str| {
        sandbox.write("pretag.toml", format!("[judge]\n{judge}\n{keys}{GATE}"));
        sandbox.pretag(&["plan", "--format", "json"])
    };
    for (keys, why) in [
        ("headers = { 'a b' = 'c' }", "not a header's name"),
        ("headers = { Authorization = 'c' }", "set already"),
        ("headers = { a = 'c', A = 'd' }", "set already"),
        ("headers = { a = \"b\\nc\" }", "one line"),
        ("headers = { a = { secret = '' } }", "environment variable"),
    ] {
        plan(MODEL, keys).exits(2).says(why);
    }
    plan("run = 'true'", "headers = { a = 'b' }")
        .exits(2)
        .says("mean nothing to a command");
    let fingerprint = |keys| plan(MODEL, keys).exits(0).lane("a")["fingerprint"].clone();
    assert!(fingerprint("").is_string());
    assert_eq!(
        fingerprint(""),
        fingerprint("plain-request = true\nheaders = { a = { secret = 'B' } }")
    );
}

#[test]
fn a_passing_trouble_costs_no_verdict_unless_the_wait_would_outlast_the_timeout() {
    let provider = Provider::start("anthropic", "", "timeout = '1m'");
    let replies = vec![
        refusal(529, "Overloaded"),
        refusal(429, "Slow down"),
        provider.approving(),
    ];
    provider.gives(replies, "pass").says("asking again");
    assert_eq!(provider.sandbox.receipt("a")["judge_usage"]["requests"], 1);

    let mut later = refusal(429, "Slow down");
    later.1["retry-after"] = "61".into();
    provider.gives(vec![later], "blocked rate-limit");
}

#[test]
fn a_server_that_cut_the_evidence_gives_no_pass() {
    let provider = Provider::start("openai", "/v1", "");
    let counting = |tokens: u64| {
        let mut reply = provider.approving();
        reply.1["usage"] = json!({ "prompt_tokens": tokens, "completion_tokens": 9 });
        vec![reply]
    };
    let sandbox = &provider.sandbox;
    sandbox.edit("pretag.toml", "test ! -e broken", "cat ~/log");
    sandbox.commit();
    // About 21 KB, in 3,000 words.
    sandbox.write(
        "../home/log",
        "worker finished batch number 17, quickly\n".repeat(500),
    );
    for tokens in [1500, 4096, 4098] {
        let ran = provider.gives(counting(tokens), "blocked judge");
        ran.says("cut the evidence");
    }
    for tokens in [0, 4600, 8192] {
        provider.gives(counting(tokens), "pass");
    }
    // Long rules and padding take few tokens.
    sandbox.write("../home/log", format!("{:=^400}\n", " done ").repeat(100));
    provider.gives(counting(900), "pass");
}

#[test]
fn every_servers_word_for_a_finished_answer_is_taken() {
    let provider = Provider::start("openai", "/v1", "");
    for word in ["eos", "eos_token"] {
        provider.gives(
            vec![provider.stopping(&answer(true, ""), [word; 2])],
            "pass",
        );
    }
}
