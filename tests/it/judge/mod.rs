//! Rubrics, against loopback servers that speak both providers' formats, and against a command.

mod requests;

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};

use crate::support::{KEY, Ran, Sandbox};

const JUDGE_KEY: &str = "JUDGEv8Nq3Lw6Zt2Kd9Xr4Bm7";

const GATE: &str = r#"
[gates.a]
secrets = ["KEY"]
[[gates.a.steps]]
run = 'test -z "$JUDGE_KEY"; printf "The plan has\n three steps. %s" "$KEY"; test ! -e broken'
expect = [{ contains = "plan" }, { rubric = ["It names a plan", "It counts the steps"] }]
"#;

type Request = (String, HeaderMap, Value);

struct Provider {
    kind: &'static str,
    sandbox: Sandbox,
    replies: Arc<Mutex<Vec<(u16, Value)>>>,
    requests: Arc<Mutex<Vec<Request>>>,
    _server: tokio::runtime::Runtime,
}

impl Provider {
    fn both(options: &str) -> [Self; 2] {
        [
            Self::start("anthropic", "", options),
            Self::start("openai", "/v1", options),
        ]
    }

    fn start(kind: &'static str, prefix: &str, options: &str) -> Self {
        let replies = Arc::<Mutex<Vec<(u16, Value)>>>::default();
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let queue = replies.clone();
        let log = requests.clone();
        let answer = move |uri: Uri, headers: HeaderMap, body: String| async move {
            log.lock().unwrap().push((
                uri.to_string(),
                headers,
                serde_json::from_str(&body).unwrap(),
            ));
            let (status, reply) = queue.lock().unwrap().remove(0);
            let pause = reply["retry-after"].as_str().unwrap_or("0").to_owned();
            let status = StatusCode::from_u16(status).unwrap();
            (status, [("retry-after", pause)], reply.to_string())
        };
        let server = tokio::runtime::Runtime::new().unwrap();
        let listener = server
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let address = listener.local_addr().unwrap();
        server.spawn(async { axum::serve(listener, axum::Router::new().fallback(answer)).await });
        let judge = format!(
            "[judge]\nprovider = '{kind}'\nmodel = 'asked'\nsecret = 'JUDGE_KEY'\nbase-url = 'http://{address}{prefix}'\n{options}"
        );
        let sandbox = Sandbox::new(&(judge + GATE))
            .with_env("KEY", KEY)
            .with_env("JUDGE_KEY", JUDGE_KEY);
        Self {
            kind,
            sandbox,
            replies,
            requests,
            _server: server,
        }
    }

    /// A reply with this text, and a stop reason for each provider.
    fn stopping(&self, text: &str, [anthropic, openai]: [&str; 2]) -> (u16, Value) {
        let thought = json!({ "type": "thinking", "thinking": "hm", "signature": "s" });
        (
            200,
            match self.kind {
                "anthropic" => {
                    json!({ "model": "judge-1", "stop_reason": anthropic, "content": [thought, { "type": "text", "text": text }] })
                }
                _ => {
                    json!({ "model": "judge-1", "choices": [{ "finish_reason": openai, "message": { "content": text, "refusal": null } }] })
                }
            },
        )
    }

    fn saying(&self, text: &str) -> (u16, Value) {
        self.stopping(text, ["end_turn", "stop"])
    }

    #[track_caller]
    fn gives(&self, replies: Vec<(u16, Value)>, end: &str) -> Ran {
        *self.replies.lock().unwrap() = replies;
        let ran = self.sandbox.run(&[]).ends(&[("a", end)]);
        assert!(
            self.replies.lock().unwrap().is_empty(),
            "a reply was not asked for"
        );
        ran
    }
}

fn answer(second_is_met: bool, quote: &str) -> String {
    json!({ "criteria": [
        { "id": 2, "met": second_is_met, "reason": "By the count", "quote": quote },
        { "id": 1, "met": true, "reason": "It does", "quote": null },
    ]})
    .to_string()
}

#[test]
fn a_verdict_is_asked_for_with_redacted_evidence_and_names_its_model() {
    for provider in Provider::both("") {
        let fenced = format!("```json\n{}\n```", answer(true, "has three steps"));
        let ran = provider.gives(vec![provider.saying(&fenced)], "pass");
        let sandbox = &provider.sandbox;
        sandbox.keeps_secret(&ran, JUDGE_KEY);
        let receipt = sandbox.receipt("a");
        assert_eq!(receipt["judge"], "judge-1");
        assert_eq!(
            receipt["steps"][0]["expectations"][2]["criteria"][1]["quote"],
            "has three steps"
        );

        let (path, headers, body) = provider.requests.lock().unwrap().remove(0);
        assert_eq!(body["model"], "asked");
        let prompt = body["messages"].as_array().unwrap().last().unwrap()["content"]
            .as_str()
            .unwrap();
        assert!(
            prompt.contains("three steps. [REDACTED:KEY]\nEND EVIDENCE")
                && prompt.contains("2. It counts")
        );
        if provider.kind == "anthropic" {
            assert_eq!(
                (path.as_str(), &body["max_tokens"]),
                ("/v1/messages", &json!(16384))
            );
            assert_eq!(
                [&headers["x-api-key"], &headers["anthropic-version"]],
                [JUDGE_KEY, "2023-06-01"]
            );
        } else {
            assert_eq!(
                (path.as_str(), &body["max_completion_tokens"]),
                ("/v1/chat/completions", &json!(16384))
            );
            assert_eq!(headers["authorization"], format!("Bearer {JUDGE_KEY}"));
        }

        sandbox.pretag(&["record"]).exits(0);
        assert!(sandbox.read("docs/compatibility.md").contains("judge-1"));
        provider
            .gives(
                vec![provider.saying(&answer(false, ""))],
                "fail expectation",
            )
            .says("It counts the steps (By the count)");
    }
}

#[test]
fn an_answer_that_cannot_be_trusted_is_blocked() {
    for provider in Provider::both("") {
        let good = answer(true, "");
        for (reply, why) in [
            (
                provider.stopping(&good, ["max_tokens", "length"]),
                "cut off",
            ),
            (
                provider.stopping(&good, ["refusal", "content_filter"]),
                "refused",
            ),
            (
                provider.saying(&answer(true, "four steps")),
                "not in the evidence",
            ),
            (
                provider.saying(&format!("The evidence says {good}")),
                "not the JSON",
            ),
            (
                provider.saying(&good.replace("true", "\"yes\"")),
                "not the JSON",
            ),
            (
                provider.saying(&good.replace("\"id\":2", "\"id\":1")),
                "each criterion once",
            ),
            (provider.saying("{\"criteria\": []}"), "each criterion once"),
            ((200, json!("a proxy's page")), "no finished answer"),
        ] {
            provider
                .gives(vec![reply], "blocked judge")
                .exits(3)
                .says(why);
        }
    }
}

#[test]
fn a_providers_error_gets_its_kind_and_only_a_passing_one_is_tried_three_times() {
    for provider in Provider::both("") {
        for (status, code, kind) in [
            (401, "authentication_error", "auth"),
            (429, "rate_limit_error", "rate-limit"),
            (429, "insufficient_quota", "quota"),
            (529, "overloaded_error", "overloaded"),
            (503, "server_error", "overloaded"),
            (404, "not_found_error", "model-access"),
            (400, "invalid_request_error", "judge"),
        ] {
            let error =
                json!({ "error": { "type": code, "message": format!("about {JUDGE_KEY}") } });
            let is_passing = matches!(kind, "rate-limit" | "overloaded");
            let replies = vec![(status, error); if is_passing { 3 } else { 1 }];
            let ran = provider.gives(replies, &format!("blocked {kind}"));
            provider.sandbox.keeps_secret(&ran, JUDGE_KEY);
        }
    }
}

#[test]
fn votes_must_agree() {
    let provider = Provider::start("openai", "/v1", "votes = 3");
    let votes = |met: [bool; 3]| met.map(|met| provider.saying(&answer(met, ""))).into();
    provider.gives(votes([true; 3]), "pass");
    provider.gives(votes([false; 3]), "fail expectation");
    provider
        .gives(votes([true, false, true]), "blocked judge")
        .says("split on criterion 2");
}

#[test]
fn the_judge_is_not_asked_about_a_step_that_failed_or_without_its_key() {
    let provider = Provider::start("anthropic", "", "");
    provider.sandbox.write("broken", "");
    provider.gives(Vec::new(), "fail exit");
    provider
        .sandbox
        .with_env("JUDGE_KEY", "")
        .run(&[])
        .ends(&[("a", "blocked missing-secret")]);
    assert!(provider.requests.lock().unwrap().is_empty());
}

#[test]
fn a_judge_that_is_down_or_silent_blocks() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (port, end) in [
        (1, "blocked network"),
        (silent.local_addr().unwrap().port(), "blocked judge"),
    ] {
        let judge = format!(
            "[judge]\nprovider = 'openai'\nmodel = 'm'\ntimeout = '3s'\nbase-url = 'http://127.0.0.1:{port}'"
        );
        Sandbox::new(&(judge + GATE))
            .with_env("KEY", KEY)
            .run(&[])
            .ends(&[("a", end)]);
    }
}

#[test]
fn a_command_reads_the_prompt_and_gets_only_its_own_key() {
    let judge = "[judge]\nsecret = 'JUDGE_KEY'\nrun = 'test -n \"$JUDGE_KEY\" -a -z \"$KEY\"; cat > ../prompt; cat ../answer'";
    let sandbox = Sandbox::new(&format!("{judge}{GATE}"))
        .with_env("KEY", KEY)
        .with_env("JUDGE_KEY", JUDGE_KEY);
    sandbox.run(&[]).ends(&[("a", "blocked judge")]);
    sandbox.write("../answer", answer(true, "plan"));
    sandbox.run(&[]).exits(0);
    assert!(sandbox.read("../prompt").contains("[REDACTED:KEY]"));
    assert!(
        sandbox.receipt("a")["judge"]
            .as_str()
            .unwrap()
            .starts_with("command: ")
    );

    sandbox.write(
        "pretag.toml",
        format!(
            "{judge}\n[[gates.a.steps]]\nrun = 'seq 99999'\nexpect = [{{ rubric = ['a', 'b'] }}]"
        ),
    );
    sandbox
        .run(&[])
        .ends(&[("a", "blocked judge")])
        .says("more than 256 KiB of evidence");
}

#[test]
fn without_a_judge_the_lane_is_blocked_before_it_spends() {
    let sandbox = Sandbox::new(GATE).with_env("KEY", KEY);
    sandbox.pretag(&["plan"]).exits(0).says("has no [judge]");
    sandbox.run(&[]).exits(3).ends(&[("a", "blocked judge")]);
    assert_eq!(sandbox.receipt("a")["steps"], json!([]));
}
