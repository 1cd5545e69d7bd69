//! The generated workflow's jobs on GitHub's own runner, which has the real composite steps, masks,
//! outputs and signals. The tests decide which job runs next, as GitHub's servers would.

mod message;
mod service;
mod worker;

use std::fs;

use crate::generated::{merge, publish, states};
use crate::provider::{MockProvider, reply};
use crate::standin::Run;
use crate::support::{KEY, PRETAG, Sandbox, files_under};
use worker::WorkflowRun;

/// `OUT` in the config is a folder that outlives the jobs.
fn project(config: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    let out = sandbox.outside("home").display().to_string();
    sandbox.write("pretag.toml", config.replace("OUT", &out));
    sandbox
}

fn uploaded_text(sandbox: &Sandbox) -> String {
    let files = files_under(&sandbox.outside("artifacts"));
    let contents: Vec<_> = files.iter().map(|file| fs::read(file).unwrap()).collect();
    String::from_utf8_lossy(&contents.concat()).into_owned()
}

#[test]
fn a_pass_and_a_fail_are_recorded_although_every_job_holds_a_secret_of_indented_json() {
    let sandbox = project(
        r#"
        [gates.good]
        lanes = { shape = ["{a}[b]"] }
        secrets = ["LOGIN"]
        run = 'echo "$LOGIN"; jq -r ".accounts[0].token" <<<"$LOGIN"'

        [gates.bad]
        run = 'echo "it broke" >&2; exit 1'
        "#,
    );
    let hub = publish(&sandbox);
    let login = serde_json::json!({ "accounts": [{ "token": KEY }], "scopes": [] });
    let mut run = WorkflowRun::new(&sandbox, &hub);
    run.secrets = vec![("LOGIN".into(), format!("{login:#}"))];

    run.job("build").ends("succeeded");
    // From here on the jobs can get pretag only from the artifact.
    fs::remove_file(sandbox.outside("bin/pretag")).unwrap();
    let plan = run.job("plan").ends("succeeded");
    assert!(!plan.log.contains("Skip output"), "{}", plan.log);
    assert!(plan.summary.contains("Would run (2)"), "{}", plan.summary);

    let good = run.job("gate-good").ends("succeeded");
    assert!(!format!("{}{}", good.log, good.summary).contains(&KEY[..8]));
    run.job("gate-bad")
        .ends("failed")
        .says("##[error]")
        .says("it broke");
    run.job("record").ends("succeeded");
    let uploaded = uploaded_text(&sandbox);
    assert!(uploaded.contains("[REDACTED:LOGIN]") && !uploaded.contains(&KEY[..8]));
    merge(&sandbox, &hub);
    let states = states(&sandbox);
    assert!(
        states[0].ends_with(" pass") && states[1] == "bad fail",
        "{states:?}"
    );
}

#[test]
fn a_cancel_tears_down_and_is_recorded_also_where_the_signal_does_not_reach_pretag() {
    let sandbox = project(
        r#"
        [gates.slow]
        steps = [
          { run = "touch OUT/started; sleep 100" },
          { run = "echo down >>OUT/torn", always = true },
        ]
        "#,
    );
    // In a container job, the process that the runner signals is a client that passes nothing on.
    let client = format!(
        "if [[ -e ~/in-container ]]; then exec setsid --fork --wait '{PRETAG}' \"$@\"; fi\n\
         exec '{PRETAG}' \"$@\""
    );
    let hub = publish(&sandbox);
    let mut run = WorkflowRun::new(&sandbox, &hub);
    sandbox.write_script("../bin/pretag", &client);
    run.job("build").ends("succeeded");
    run.job("plan").ends("succeeded");

    let started = sandbox.outside("home/started");
    run.cancelled_job("gate-slow", &started).ends("canceled");
    assert_eq!(sandbox.read("../home/torn"), "down\n");
    fs::remove_file(&started).unwrap();
    sandbox.write("../home/in-container", "");
    run.cancelled_job("gate-slow", &started).ends("canceled");
    assert_eq!(sandbox.read("../home/torn"), "down\ndown\n");

    run.inputs["tag"] = "v1".into();
    run.job("record").ends("succeeded");
    merge(&sandbox, &hub);
    let records = files_under(&sandbox.path(".pretag"));
    let cancelled = records.iter().filter(|file| {
        fs::read_to_string(file)
            .unwrap()
            .contains(r#""outcome": "cancelled""#)
    });
    assert_eq!(cancelled.count(), 2);
    assert!(!sandbox.path(".pretag/releases").exists());
}

#[test]
fn a_sandboxed_lane_reaches_its_provider_through_the_relay_and_never_holds_the_key() {
    let sandbox = project(
        r#"
        secrets.API_KEY.hosts = ["api.example.test"]

        [gates.live]
        cost = "paid"
        sandbox = true
        secrets = ["API_KEY"]
        run = '''
        curl -sSf -H "x-api-key: $API_KEY" -d '{"model":"m"}' https://api.example.test/v1/messages
        if cat OUT/private; then exit 1; fi
        [[ $API_KEY != *q7Zp4kW9* ]]
        '''
        "#,
    );
    sandbox.write("../home/private", "not for the lane");
    let hub = publish(&sandbox);
    let provider = MockProvider::start(|_, out| reply(out, 200, r#"{"type":"message"}"#));
    let sandbox = provider.serve(sandbox);
    let mut run = WorkflowRun::new(&sandbox, &hub);
    run.inputs["allow-paid"] = true.into();
    run.secrets = vec![("API_KEY".into(), KEY.into())];
    run.job("build").ends("succeeded");
    run.job("plan").ends("succeeded");
    run.job("gate-live").ends("succeeded");
    assert_eq!(provider.requests()[0].header("x-api-key"), Some(KEY));
    let uploaded = uploaded_text(&sandbox);
    assert!(uploaded.contains(r#""host": "api.example.test""#) && !uploaded.contains(KEY));
}

#[test]
fn a_full_quota_stops_a_run_before_it_pays_and_later_loses_no_result() {
    let sandbox = project("gates.live.run = 'echo paid >>OUT/bill; exit 1'");
    let hub = publish(&sandbox);
    let mut run = WorkflowRun::new(&sandbox, &hub);
    let full = sandbox.outside("artifacts/.full");
    fs::write(&full, "").unwrap();
    run.job("build")
        .ends("failed")
        .says("##[error]GitHub did not store this job's");

    fs::remove_file(&full).unwrap();
    run.job("build").ends("succeeded");
    run.job("plan").ends("succeeded");
    // By the time that the gate's job starts, the shared binary has expired too.
    sandbox.shell("rm -r ../artifacts/*; touch ../artifacts/.full");
    let gate = run.job("gate-live").ends("failed");
    let gate = gate.says("##[warning]The shared pretag has expired");
    let gate = gate.says("pretag show --run 1 && pretag record");
    hub.state().actions.runs.push(Run {
        stages: vec![("failure", vec![("live", "failure")])],
        logs: vec![gate.log],
        ..Run::default()
    });
    run.job("record").ends("succeeded");
    merge(&sandbox, &hub);
    assert_eq!(states(&sandbox), ["live fail"]);
    assert_eq!(sandbox.read("../home/bill"), "paid\n");
}
