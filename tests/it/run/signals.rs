//! Blocked or failed. The messages follow what the CLIs print; their framing is written here.

use serde_json::json;

use crate::support::{Sandbox, step_cases};

const ERRORS: &[(&str, &str)] = &[
    ("Not logged in · Please run /login", "auth"),
    ("Invalid API key · Fix external API key", "auth"),
    ("You've hit your limit · resets 1pm", "quota"),
    (
        "API Error: Request rejected (429) · slow down",
        "rate-limit",
    ),
    ("API Error: Repeated 529 Overloaded errors.", "overloaded"),
    (
        "There's an issue with the selected model (m). It may not exist",
        "model-access",
    ),
    (
        "API Error: Unable to connect to API (ECONNREFUSED)",
        "network",
    ),
    (
        r#"{"type":"assistant","error":"billing_error","is_api_error_message":true}"#,
        "quota",
    ),
    (
        r#"{"type":"result","subtype":"success","is_error":true,"api_error_status":429}"#,
        "rate-limit",
    ),
    (
        "ERROR: unexpected status 401 Unauthorized: no key, url: http://127.0.0.1/responses",
        "auth",
    ),
    (
        "ERROR: You\u{2019}ve hit your usage limit. Try again tomorrow.",
        "quota",
    ),
    (
        "ERROR: We\u{2019}re currently experiencing high demand, which may cause errors.",
        "overloaded",
    ),
    (
        r#"{"type":"turn.failed","error":{"message":"exceeded retry limit, last status: 429 Too Many Requests"}}"#,
        "rate-limit",
    ),
    (
        "{\n  \"error\": {\n    \"message\": \"Please set an Auth method in your settings\",\n    \"code\": 41\n  }\n}",
        "auth",
    ),
    (
        "An unexpected critical error occurred: who are you (Status: 401)",
        "auth",
    ),
    (
        "An unexpected critical error occurred: You have exhausted your daily quota on this model. (Status: 429)",
        "quota",
    ),
    ("\x1b[91m\x1b[1mError: \x1b[0minvalid x-api-key", "auth"),
    ("\x1b[91m\x1b[1mError: \x1b[0mOverloaded", "overloaded"),
    (
        r#"{"type":"error","error":{"name":"APIError","data":{"message":"no","statusCode":401}}}"#,
        "auth",
    ),
    (
        "sandbox could not be applied: socket deny resolution failed",
        "environment",
    ),
    (
        r#"401 {"type":"error","error":{"type":"authentication_error","message":"no"}}"#,
        "auth",
    ),
    (
        r#"402 {"type":"error","error":{"type":"billing_error","message":"no"}}"#,
        "quota",
    ),
    (
        r#"429 {"type":"error","error":{"type":"rate_limit_error","message":"no"}}"#,
        "rate-limit",
    ),
    (
        r#"529 {"type":"error","error":{"type":"overloaded_error","message":"no"}}"#,
        "overloaded",
    ),
    (
        r#"404 {"type":"error","error":{"type":"not_found_error","message":"model: m"}}"#,
        "model-access",
    ),
    (
        r#"429 {"type":"error","error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}"#,
        "quota",
    ),
    (
        "API Error: 400 You have reached your specified workspace API usage limits.",
        "quota",
    ),
    (
        "API Error: Request rejected (429) · You have reached your API usage limits: monthly",
        "quota",
    ),
    ("401 Incorrect API key provided: abc", "auth"),
    (
        "429 You exceeded your current quota, please check your plan and billing details.",
        "quota",
    ),
    (
        "429 Rate limit reached for m in organization o on tokens per min",
        "rate-limit",
    ),
    ("No API key found for anthropic.", "auth"),
    ("OpenAI API error (401): {}", "auth"),
    (
        r#"OpenAI API error (429): {"type":"insufficient_quota"}"#,
        "quota",
    ),
    ("OpenAI API error (429): {}", "rate-limit"),
    ("OpenAI API error (503): {}", "overloaded"),
    (
        r#"{"quotaId":"GenerateRequestsPerDayPerProjectPerModel"}"#,
        "quota",
    ),
    (
        r#"{"quotaId":"GenerateRequestsPerMinutePerProjectPerModel"}"#,
        "rate-limit",
    ),
    (
        "ERROR: Your access token could not be refreshed because your refresh token has expired.",
        "auth",
    ),
    (
        "aws: [ERROR]: An error occurred (NoCredentials): Unable to locate credentials. You can configure credentials by running \"aws login\".",
        "auth",
    ),
    (
        "aws: [ERROR]: An error occurred (ExpiredToken) when calling the GetCallerIdentity operation: expired",
        "auth",
    ),
    (
        "Error when retrieving token from sso: Token has expired and refresh failed",
        "auth",
    ),
    (
        "To get started with GitHub CLI, please run:  gh auth login",
        "auth",
    ),
    (
        r#"{"message":"Bad credentials"}gh: Bad credentials (HTTP 401)"#,
        "auth",
    ),
    (
        "  X Failed to log in to github.localhost using token (GH_TOKEN)",
        "auth",
    ),
    ("npm error code ENEEDAUTH", "auth"),
    ("npm error code E401", "auth"),
    (
        "login attempt to http://127.0.0.1/v2/ failed with status: 401 Unauthorized",
        "auth",
    ),
    (
        "Error response from daemon: Head \"http://127.0.0.1/v2/a\": unauthorized: incorrect username or password",
        "auth",
    ),
    (
        "You've hit your team's yearly limit · resets in May",
        "quota",
    ),
    ("5-hour limit reached · resets 3pm", "quota"),
    ("ERROR: Your organization has run out of credits.", "quota"),
    ("TerminalQuotaError: come back tomorrow", "quota"),
    (
        r#"GatewayException - {"error":{"message":"top up","code":402}}"#,
        "quota",
    ),
    ("Login failed. API Error: 401 who are you", "auth"),
    (
        "openai.RateLimitError: Error code: 429 - slow down",
        "rate-limit",
    ),
    (
        "An error occurred (TooManyRequestsException) when calling the Converse operation",
        "rate-limit",
    ),
    (
        "gh: API rate limit exceeded for installation ID 7 (HTTP 403)",
        "rate-limit",
    ),
    ("API Error: 502 Bad gateway", "overloaded"),
    (
        "Error: The model `m` has been decommissioned",
        "model-access",
    ),
    (
        "API Error: The socket connection was closed unexpectedly",
        "network",
    ),
    ("anthropic.APIConnectionError: no route", "network"),
    (
        r#"{"type":"message_end","message":{"errorMessage":"Connection error."}}"#,
        "network",
    ),
];

/// Each text is printed by a step with these other keys, and must end its lane this way.
#[track_caller]
fn printing(cases: impl IntoIterator<Item = (String, String)>, script: &str, keys: &str) {
    let (texts, ends): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let names: Vec<_> = (0..texts.len()).map(|n| format!("said{n}")).collect();
    let steps: Vec<_> = names
        .iter()
        .map(|name| format!("run = 'cat {name} {script}'\n{keys}"))
        .collect();
    let pairs = |a: &'_ [String], b: &'_ [String]| -> Vec<(String, String)> {
        a.iter().cloned().zip(b.iter().cloned()).collect()
    };
    let files = pairs(&names, &texts);
    let cases = pairs(&steps, &ends);
    step_cases(&borrowed(&files), &borrowed(&cases));
}

fn borrowed(pairs: &[(String, String)]) -> Vec<(&str, &str)> {
    pairs
        .iter()
        .map(|(a, b)| (a.as_str(), b.as_str()))
        .collect()
}

fn errors(frame: fn(&str) -> String) -> impl Iterator<Item = (String, String)> {
    ERRORS
        .iter()
        .map(move |(text, kind)| (frame(text), format!("blocked {kind}")))
}

#[test]
fn a_providers_error_blocks_on_either_stream_and_after_exit_0() {
    printing(
        errors(|text| format!("starting\n{text}\n")),
        ">&2; exit 1",
        "",
    );
    printing(
        errors(str::to_owned),
        "",
        "expect = [{ contains = 'the marker' }]",
    );
}

#[test]
fn a_providers_error_blocks_behind_a_wrappers_escaping() {
    let wrapped = |text: &str| {
        let inner = json!({ "output": format!("{text}\n") })
            .to_string()
            .replace('\u{2019}', "\\u2019");
        format!(
            "FAIL e2e: Error: child failed: {}\n    at main (e2e.mjs:1:1)\n",
            json!(inner)
        )
    };
    printing(errors(wrapped), "; exit 1", "");
    let as_bytes = |text: &str| format!("RuntimeError: b'{}'", text.as_bytes().escape_ascii());
    printing(errors(as_bytes), "; exit 1", "");
}

#[test]
fn a_step_that_passed_is_not_examined() {
    printing(
        errors(str::to_owned).map(|(text, _)| (text, "pass".to_owned())),
        "",
        "",
    );
}

#[test]
fn an_ordinary_failure_stays_a_failure() {
    let failures = [
        "FAIL login: expected 200, got 401 Unauthorized",
        "test rate_limit::backs_off ... FAILED\nrate limit exceeded, status 429",
        "worker became blocked; permission denied; quota exceeded; overloaded",
        "AssertionError: expected output to contain: \"Credit balance is too low\"",
        "ok 3 - shows: Not logged in · Please run /login\nnot ok 4",
        r#"{"error":"rate_limit","statusCode":429}"#,
        r#"{"type":"rate_limit_event","status":"allowed"} {"subtype":"error_max_turns"}"#,
        "Error: Overloaded operator is ambiguous",
        r#"400 {"type":"error","error":{"type":"invalid_request_error","message":"tools.0: bad schema"}}"#,
        r#"404 {"type":"error","error":{"type":"not_found_error","message":"file: f"}}"#,
        r#"401 {"error":"authentication_error"} 402 {"error":"billing_error"} 429 {"error":"rate_limit_error"} 529 {"error":"overloaded_error"}"#,
        "{\"errorMessage\":\"529 {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\"}\n{\"type\":\"auto_retry_end\",\"success\":true}\nwrong",
        "FAIL handles enforced_spend_limit_reached\nYou have reached your cart's limits",
        "Incorrect API key format\nYou exceeded your current quota of seats\nRate limit reached for uploads",
        "No API key found for user 7 in the table: keys",
        "Your access token could not be parsed",
        "Error: connect ECONNREFUSED 127.0.0.1:3000",
        r#"OpenAI API error (400): {"quotaId":"UploadsPerDay"}"#,
        "Attempt 1 failed with status 429. Retrying with backoff... {\n  \"quotaId\": \"GenerateRequestsPerMinute\"\n}\nwrong",
        "Unable to locate credentials.json in the bundle",
        "An error occurred (AccessDenied) when calling the PutObject operation: Access Denied",
        "Error loading SSO settings page",
        "gh: Not Found (HTTP 404)\ngh: Resource not accessible by integration (HTTP 403)",
        "X Failed to log in to the shop\nHTTP 401: Bad credentials",
        "npm error code E404\nnpm error code E403\nnpm error code ELIFECYCLE",
        "Error response from daemon: pull access denied for app, repository does not exist or may require 'docker login'",
        "denied: requested access to the resource is denied",
        "{\"subtype\":\"api_retry\",\"error_status\":429}\n{\"type\":\"result\",\"result\":\"wrong\"}",
        "Attempt 1 failed with status 503. Retrying with backoff... {\"message\":\"The model is overloaded. Please try again later.\"}\nwrong",
        "--------\nuser\nExplain this:\nQuota exceeded. Check your plan and billing details.\ncodex\nwrong",
    ];
    printing(
        failures.map(|text| (text.to_owned(), "fail exit".to_owned())),
        "; exit 1",
        "",
    );
}

const SPENT: &str = "Credit balance is too low";

fn all_end(texts: &[String], end: &str, script: &str, keys: &str) {
    let cases = texts.iter().map(|text| (text.clone(), end.to_owned()));
    printing(cases, script, keys);
}

#[test]
fn a_runners_summary_of_a_failed_test_outweighs_a_signal() {
    let summaries = [
        "==== 2 failed, 7 passed in 0.31s ====",
        "FAILED (errors=1)",
        "\x1b[2m      Tests \x1b[22m 1 failed (1)",
        "  3 failing",
        "test result: FAILED. 0 passed; 1 failed",
        "--- FAIL: TestCart (0.00s)",
        "ℹ fail 2",
        "not ok 4 - pays",
        "12 examples, 1 failure",
        "[ERROR] Tests run: 4, Failures: 0, Errors: 1, Skipped: 0",
    ];
    let texts = summaries.map(|summary| format!("{summary}\n{SPENT}"));
    all_end(&texts, "fail exit", "; exit 1", "");
    let summaries = ["7 passed, 0 failed", "# fail 0", "not ok 4 # TODO later"];
    let texts = summaries.map(|summary| format!("{summary}\n{SPENT}"));
    all_end(&texts, "blocked quota", "; exit 1", "");
}

#[test]
fn a_report_with_a_failed_test_outweighs_a_signal_whatever_the_exit_code() {
    let step = |report: &str, keys: &str| {
        format!(
            "run = 'cp {report} $LANE_SCRATCH/r; echo {SPENT}; exit 1'\n{keys}\n\
             expect = [{{ files = '{{{{ scratch }}}}/r', tests = {{}} }}]"
        )
    };
    step_cases(
        &[
            ("failed", "1..1\nnot ok 1"),
            ("skipped", "1..1\nok 1 # SKIP"),
        ],
        &[
            (&step("failed", ""), "fail exit"),
            (&step("failed", "exit = 1"), "fail expectation"),
            (&step("skipped", ""), "blocked quota"),
        ],
    );
}

#[test]
fn a_signal_counts_only_in_the_programs_own_last_error() {
    let tool_result = json!({ "type": "user", "message": { "content": [
        { "type": "tool_result", "is_error": true, "content": SPENT },
    ]}});
    let command = json!({ "type": "item.completed", "item": {
        "type": "command_execution", "status": "failed", "stderr": SPENT,
    }});
    let api_error = json!({ "type": "assistant", "error": SPENT });
    let foreign = [
        format!("{SPENT}\nTypeError: total is not a function\n    at main"),
        format!("{SPENT}\nretrying with another key\nthe total is 3"),
        format!("{SPENT}\n1\n2\n3\n4\n5\n6"),
        format!("    reply = \"{SPENT}\""),
        format!("notes/errors.md:12: {SPENT}"),
        format!("[mock] replying: {SPENT}"),
        format!("AssertionError: texts differ\n  {SPENT}"),
        tool_result.to_string(),
        command.to_string(),
        json!({ "type": "result", "is_error": false, "result": SPENT }).to_string(),
        format!("{api_error}\n{}", json!({ "type": "result" })),
    ];
    all_end(&foreign, "fail exit", "; exit 1", "");

    let last = [
        format!("TypeError: an earlier trouble\n{SPENT}\nSee the billing page."),
        format!("{SPENT}\nError: Command failed: agent\nmake: *** [smoke] Error 1"),
        format!("Error: the call was refused\n  cause: {SPENT}\n\nNode.js v24.1.0"),
        // The tests that an agent ran as a tool are not the step's own.
        format!(
            "{}\n{api_error}",
            json!({ "type": "tool_result", "output": "\n1 failed in 2s" })
        ),
    ];
    all_end(&last, "blocked quota", "; exit 1", "");
}

#[test]
fn a_signal_in_a_log_does_not_excuse_a_wrong_answer() {
    let logged = [SPENT.to_owned()];
    let wants_marker = "expect = [{ contains = 'marker' }]";
    all_end(
        &logged,
        "fail expectation",
        ">&2; echo an answer",
        wants_marker,
    );
    all_end(
        &logged,
        "fail expectation",
        "; echo; echo says the file",
        wants_marker,
    );
    all_end(&logged, "fail exit", ">&2; echo FAIL no marker; exit 1", "");
}

#[test]
fn a_step_that_is_meant_to_exit_nonzero_is_blocked_by_a_signal_that_it_does_not_ask_for() {
    let step = |said: &str, expect: &str| {
        format!("run = 'echo {said}; exit 1'\nexit = 'nonzero'\nexpect = [{expect}]")
    };
    step_cases(
        &[],
        &[
            (&step(SPENT, ""), "blocked quota"),
            (&step(SPENT, "{ contains = 'low' }"), "blocked quota"),
            (&step(SPENT, "{ contains = 'Credit balance' }"), "pass"),
            (&step("that path is outside the sandbox", ""), "pass"),
        ],
    )
    .says("if the step tests this refusal, put its words in `contains`");
}

#[test]
fn the_reason_quotes_the_signal_from_the_end_of_a_long_line() {
    let line = json!({ "task": "word ".repeat(500), "error": SPENT }).to_string();
    let step = "run = 'cat line; exit 1'";
    step_cases(&[("line", &line)], &[(step, "blocked quota")]).says(SPENT);
}

#[test]
fn a_timeout_is_blocked_only_when_the_last_word_explains_it() {
    let retry = "{\"subtype\":\"api_retry\",\"error_status\":401}\n";
    let cases = [
        (retry.to_owned(), "blocked auth"),
        ("Credit balance is too low".to_owned(), "blocked quota"),
        (
            format!("{retry}{{\"type\":\"assistant\"}}\n"),
            "fail timeout",
        ),
        (String::new(), "fail timeout"),
    ];
    printing(
        cases.map(|(text, end)| (text, end.to_owned())),
        "; sleep 600",
        "timeout = '2s'",
    );
}

#[test]
fn a_gate_adds_its_own_signals_or_turns_the_known_ones_off() {
    let sandbox = Sandbox::new(
        r#"
        [gates.own]
        signals = [{ name = "vpn", kind = "network", matches = 'tunnel \d+ is down' }]
        run = "echo before; echo 'the tunnel 4 is down'; echo after; false"
        [gates.off]
        builtin-signals = false
        run = "echo 'Credit balance is too low'; false"
        [[gates.refusal.steps]]
        run = "echo 'Not logged in · Please run /login'"
        exit = 1
        expect = [{ contains = "Not logged in · Please run /login" }]
        "#,
    );
    sandbox.run(&[]).ends(&[
        ("own", "blocked network"),
        ("off", "fail exit"),
        ("refusal", "fail exit"),
    ]);
    let reason = &sandbox.receipt("own")["reason"];
    assert_eq!(
        [&reason["rule"], &reason["line"]],
        ["vpn", "the tunnel 4 is down"]
    );
}

#[test]
fn every_signal_that_a_test_runner_quotes_stays_a_failure() {
    let quoted = errors(|text| format!("AssertionError: expected: {}", text.replace('\n', " ")));
    printing(
        quoted.map(|(text, _)| (text, "fail exit".to_owned())),
        "; exit 1",
        "",
    );
}

#[test]
fn a_file_explains_a_failure_only_if_the_lane_wrote_it_and_it_failed() {
    let step = |script: &str, glob: &str| {
        format!(
            "run = 'cd $LANE_SCRATCH; {script}'\nexpect = [{{ files = '{glob}', jq = '.done' }}]"
        )
    };
    let written = |script: &str| step(script, "{{ scratch }}/*.json");
    step_cases(
        &[
            (
                "spent",
                r#"{"error":"Claude failed: Credit balance is too low"}"#,
            ),
            (
                "recovered",
                r#"{"done":true,"first":"Credit balance is too low"}"#,
            ),
            ("broken", r#"{"error":"no such command"}"#),
        ],
        &[
            (&written("cat $LANE_REPO/spent > a.json"), "blocked quota"),
            (
                &written("cat $LANE_REPO/broken > a.json"),
                "fail expectation",
            ),
            (
                &written("cat $LANE_REPO/spent > a.json; cat $LANE_REPO/broken > b.json"),
                "fail expectation",
            ),
            (
                &written("cat $LANE_REPO/recovered > a.json; false"),
                "fail exit",
            ),
            (&step("true", "spent"), "fail expectation"),
        ],
    );
}
