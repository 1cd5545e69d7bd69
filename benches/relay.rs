//! Times 1,000 calls through the relay beside the same calls through its plain tunnel, and measures
//! pretag's memory while 1 GiB streams through. Needs curl.
//!
//!     cargo bench --bench relay
#![allow(clippy::print_stdout)]

#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/it/relay/provider.rs"]
mod provider;
mod support;

use std::io::{self, Write};

use provider::{MockProvider, SeenRequest, begin_stream, chunk, reply};
use support::{Sandbox, medians, pretag};

/// A debug build only shows that the benchmark still works.
const CALLS: usize = if cfg!(debug_assertions) { 20 } else { 1000 };
const MEBIBYTES: usize = if cfg!(debug_assertions) { 4 } else { 1024 };

const ANSWER: &str =
    r#"{"model":"claude-sonnet-4-5","usage":{"input_tokens":10,"output_tokens":5}}"#;
const CONFIG: &str = r#"
[secrets.KEY]
hosts = ["relayed.example.test"]

[gates.calls]
lanes = { host = ["tunnelled", "relayed"], connection = ["close", "keep-alive"] }
secrets = ["KEY"]
run = '''
curl -sSf -H "x-api-key: $KEY" -H "connection: $LANE_CONNECTION" -d '{"model":"claude-sonnet-4-5"}' \
  "https://$LANE_HOST.example.test/v1/messages?[1-CALL_COUNT]" > /dev/null
'''

[gates.stream]
secrets = ["KEY"]
run = '''
curl -sSf -H "x-api-key: $KEY" -d '{}' https://relayed.example.test/v1/chat/completions | wc -c
grep VmHWM /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/status || echo not measured without /proc
'''
"#;

fn main() {
    let config = CONFIG.replace("CALL_COUNT", &CALLS.to_string());
    let sandbox = MockProvider::start(answer)
        .serve(Sandbox::new(&config))
        .with_env("KEY", "sk-made-up-q7Zp4kW9xVb3Tm8wLd2Hs6Jf5");

    for (connection, what) in [
        ("keep-alive", "one connection"),
        ("close", "a connection each"),
    ] {
        let lanes = ["tunnelled", "relayed"].map(|host| format!("calls/{host}/{connection}"));
        let round = || {
            lanes
                .each_ref()
                .map(|lane| pretag(&sandbox, &["run", lane], 0))
        };
        let [tunnelled, relayed] = medians(5, round).map(|cost| cost.seconds);
        assert_eq!(sandbox.receipt(&lanes[1])["models"][0]["calls"], CALLS);
        let ratio = relayed / tunnelled;
        println!(
            "{CALLS} calls on {what}: {ratio:.2} times a plain tunnel ({relayed:.3} s over {tunnelled:.3} s)"
        );
    }

    let seconds = pretag(&sandbox, &["run", "stream"], 0).seconds;
    let log = sandbox.published("stream", "stdout.log");
    let (bytes, peak) = log.trim().split_once('\n').unwrap();
    assert!(bytes.trim().parse::<usize>().unwrap() >= MEBIBYTES << 20);
    assert_eq!(sandbox.receipt("stream")["models"][0]["output_tokens"], 5);
    println!("{MEBIBYTES} MiB of events: {seconds:.3} s, {peak}");
}

fn answer(request: &SeenRequest, out: &mut dyn Write) -> io::Result<()> {
    if request.target().starts_with("/v1/messages") {
        reply(out, 200, ANSWER)?;
        return match request.header("connection") {
            Some("close") => provider::hang_up(),
            _ => Ok(()),
        };
    }
    let event = format!("data: {{\"delta\":\"{}\"}}\n\n", "word ".repeat(202));
    let events = event.repeat((64 << 10) / event.len() + 1);
    begin_stream(out)?;
    for _ in 0..MEBIBYTES * 16 {
        chunk(out, &events)?;
    }
    let usage = r#"{"prompt_tokens":10,"completion_tokens":5}"#;
    chunk(
        out,
        &format!("data: {{\"model\":\"gpt-5\",\"usage\":{usage}}}\n\n"),
    )?;
    chunk(out, "")
}
