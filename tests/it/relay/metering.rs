//! What the relay reads from a model's replies, and what that costs.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::provider::{MockProvider, SeenRequest, begin_stream, chunk, hang_up, reply};
use super::{gate, of_calls, repository};
use crate::support::{files_under, read_json};

/// The events of each kind of reply. All report 1,000 tokens in and 1,000 out.
fn events(kind: &str) -> Vec<Value> {
    let plain = json!({"input_tokens": 1000, "output_tokens": 1000});
    let chat = json!({"prompt_tokens": 1000, "completion_tokens": 1000});
    let response = json!({"model": "my-model", "usage": {
        "input_tokens": 1000, "input_tokens_details": {"cached_tokens": 500}, "output_tokens": 1000,
    }});
    let gemini = json!({
        "candidates": [{"finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 400, "thoughtsTokenCount": 600},
    });
    let start = json!({"type": "message_start", "message": {"model": "my-model-20260101", "usage": {
        "input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 1,
    }}});
    match kind {
        "anthropic" => vec![json!({"content": "x".repeat(3 << 20), "usage": plain})],
        "anthropic-stream" => vec![
            start,
            json!({"type": "message_delta", "usage": {"output_tokens": 1000}}),
        ],
        "chat" => vec![json!({"model": "my-model", "usage": chat})],
        "chat-stream" => vec![
            json!({"model": "my-model", "choices": [{}], "usage": null}),
            json!({"choices": [], "usage": chat}),
        ],
        "responses" => vec![response],
        "responses-stream" => vec![
            json!({"type": "response.created", "response": {"usage": null}}),
            json!({"type": "response.completed", "response": response}),
        ],
        "gemini" => vec![gemini],
        "gemini-stream" => vec![json!({"usageMetadata": {"promptTokenCount": 1000}}), gemini],
        "listed" => vec![json!({"model": "claude-sonnet-4-5-20250929", "usage": plain})],
        "unlisted" => vec![json!({"model": "nobody-knows", "usage": plain})],
        "unfinished-stream" | "broken-stream" => vec![start],
        _ => vec![json!({"answer": 42})],
    }
}

/// Answers with the kind of reply that the query names.
pub fn answer(request: &SeenRequest, out: &mut dyn Write) -> io::Result<()> {
    let (_, kind) = request.target().split_once('?').unwrap_or_default();
    if !kind.ends_with("-stream") {
        return reply(out, 200, &events(kind)[0].to_string());
    }
    begin_stream(out)?;
    for event in events(kind) {
        chunk(out, &format!("data: {event}\n\n"))?;
    }
    if kind == "broken-stream" {
        return hang_up();
    }
    chunk(out, "")
}

#[test]
fn usage_is_read_from_each_format_streamed_or_not() {
    let script = r#"
        for stream in "" -stream; do
          ./call "/v1/messages?anthropic$stream"
          ./call "/v1/chat/completions?chat$stream"
          ./call "/a/gateway/of/its/own?responses$stream"
          ./call "/v1beta/models/my-model:generateContent?gemini$stream"
        done > /dev/null
        ./call '/v1/messages/count_tokens?chat'
        ./get '/v1/responses/stored?responses'
    "#;
    let sandbox = repository(&MockProvider::start(answer), &gate("live", script));
    sandbox.run(&["--allow-paid"]).exits(0);
    let mut costs = vec![json!(0.018); 8];
    costs.extend([Value::Null, Value::Null]);
    assert_eq!(of_calls(&sandbox, "live", "cost"), json!(costs));
    let receipt = sandbox.receipt("live");
    assert_eq!(receipt["spend"], 0.144);
    assert_eq!(receipt["spend_incomplete"], Value::Null);
    assert_eq!(
        receipt["calls"][4],
        json!({
            "host": "api.example.test", "method": "POST", "path": "/v1/messages", "status": 200,
            "model": "my-model-20260101", "input_tokens": 1000, "output_tokens": 1000, "cost": 0.018,
        })
    );

    let totals = "my-model: 7 calls, 7000 tokens in and 7000 out, for 0.126";
    let page = sandbox.published("live", "report.html");
    assert!(page.contains(totals) && page.contains("count_tokens"));
    sandbox.pretag(&["show"]).says(totals);
    sandbox.pretag(&["record"]).exits(0);
    let record = read_json(&files_under(&sandbox.path(".pretag/records"))[0]);
    assert_eq!(record["models"], receipt["models"]);
    assert_eq!(record["models"][1]["model"], "my-model-20260101");
    assert_eq!(record["spend"], 0.144);
}

#[test]
fn a_reply_that_is_cut_off_or_has_no_price_is_an_unknown_amount() {
    let kinds = ["unfinished-stream", "broken-stream", "unlisted", "no-usage"];
    let mut config = gate("listed", "./call '/v1/messages?listed'");
    for kind in kinds {
        let script = format!("./call '/v1/messages?listed'; ./call '/work?{kind}' || true");
        config += &gate(kind, &script);
    }
    let sandbox = repository(&MockProvider::start(answer), &config);
    sandbox.edit("pretag.toml", "prices.my-model", "prices.another");
    sandbox.commit();
    sandbox.run(&["--allow-paid"]).exits(0);
    assert_eq!(sandbox.receipt("listed")["spend"], 0.018);
    assert_eq!(sandbox.receipt("listed")["spend_incomplete"], Value::Null);
    for kind in kinds {
        let receipt = sandbox.receipt(kind);
        assert_eq!(receipt["spend"], 0.018, "{kind}");
        assert_eq!(receipt["spend_incomplete"], true, "{kind}");
    }
}

#[test]
fn a_step_reads_its_own_calls_and_its_spend_is_not_counted_twice() {
    let config = r#"
        [gates.live]
        secrets = ["KEY"]
        trials = { run = 2, pass = 2 }
        [[gates.live.steps]]
        run = "./call '/v1/messages?chat'; ./call '/v1/messages?chat'"
        expect = [{ from = "calls", jq = "length == 2" }]
        [[gates.live.steps]]
        run = "./call '/v1/messages?anthropic-stream' >&2; echo 0.018"
        spend = {}
        capture.model = { from = "calls", jq = ".[].model" }
        expect = [{ from = "calls", jq = "map(.status) == [200]" }]
    "#;
    let sandbox = repository(&MockProvider::start(answer), config);
    sandbox.run(&[]).exits(0);
    let receipt = sandbox.receipt("live");
    assert_eq!(receipt["captures"]["model"], "my-model-20260101");
    assert_eq!(receipt["calls"].as_array().unwrap().len(), 6);
    assert_eq!(receipt["models"][0]["calls"], 4);
    assert_eq!(receipt["spend"], 0.108);
}

#[test]
fn a_summary_keeps_the_totals_but_nothing_that_the_gate_chose() {
    let config = gate("live", r#"./call "/$(echo etavirp | rev)?chat""#) + "publish = 'summary'";
    let sandbox = repository(&MockProvider::start(answer), &config);
    sandbox.run(&["--allow-paid"]).exits(0);
    let receipt = sandbox.receipt("live");
    assert_eq!(receipt["spend"], 0.018);
    let text = receipt.to_string();
    assert!(!text.contains("private") && !text.contains("my-model"));
}

#[test]
fn a_spent_budget_refuses_the_next_call_but_lets_teardown_clean_up() {
    let config = r#"
        [gates.live]
        cost = "paid"
        secrets = ["KEY"]
        budget = 0.03
        [[gates.live.steps]]
        run = "for _ in 1 2 3; do ./call '/v1/messages?chat' || true; done"
        [[gates.live.steps]]
        always = true
        run = 'curl -sSf -X DELETE -H "x-api-key: $KEY" https://api.example.test/v1/files/1'
    "#;
    let provider = MockProvider::start(answer);
    let sandbox = repository(&provider, config);
    let ran = sandbox.run(&["--allow-paid"]);
    ran.ends(&[("live", "skipped budget")]);
    let statuses = of_calls(&sandbox, "live", "status");
    assert_eq!(statuses, json!([200, 200, 403, 200]));
    assert_eq!(provider.requests().len(), 3);
    assert_eq!(sandbox.receipt("live")["spend"], 0.036);
}

#[test]
fn the_budget_of_a_run_stops_an_agent_but_hides_no_fail() {
    let config = r#"
        [gates.looping]
        cost = "paid"
        secrets = ["KEY"]
        run = "for _ in {1..9}; do ./call '/v1/messages?chat'; done"
        [gates.failed]
        cost = "paid"
        secrets = ["KEY"]
        [[gates.failed.steps]]
        run = "./call '/v1/messages?chat'; false"
        [[gates.failed.steps]]
        always = true
        run = "./call '/v1/messages?chat'"
    "#;
    let sandbox = repository(&MockProvider::start(answer), config);
    for (lane, end) in [("looping", "skipped budget"), ("failed", "fail exit")] {
        let ran = sandbox.run(&[lane, "--allow-paid", "--budget", "0.01"]);
        ran.ends(&[(lane, end)]);
        assert_eq!(of_calls(&sandbox, lane, "status"), json!([200, 403]));
    }
}
