//! The generated workflow as GitHub's own parser reads it and its own evaluator decides it.

use serde_json::{Value, json};

use crate::act::{ACTION, WORKFLOW};
use crate::support::{Ran, Sandbox, project_path};

const CONFIG: &str = r#"
gates.unit.run = "true"
gates.live = { needs = ["unit"], run = "true" }
gates.mac = { platform = "macos", run = "true" }
workflow.schedule = [{ cron = "17 6 * * *" }, { cron = "0 0 * * 1" }]
"#;

pub fn play(sandbox: &Sandbox, args: &[&str]) -> Ran {
    let script = project_path("fixtures/act/play-workflow.mjs");
    Ran::of(sandbox.command("node").arg(script).args(args))
}

fn generated(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(config);
    sandbox.pretag(&["workflow", "--action", ACTION]).exits(0);
    sandbox
}

/// A call that plans these gates, with whatever `changes` says.
fn scene(sandbox: &Sandbox, gates: &[&str], changes: Value) -> Value {
    let legs = |gate: &str| gates.iter().filter(|it| **it == gate).collect::<Vec<_>>();
    let matrices = json!({ "gate-unit": legs("unit"), "gate-live": legs("live"), "gate-mac": legs("mac"), "settle": [] });
    let mut scene = json!({
        "github": { "event_name": "push", "ref_name": "main", "run_id": "7" },
        "inputs": { "verdict": true, "attest": "none" },
        "outputs": {
            "plan": { "lanes": gates.join(" "), "matrices": matrices.to_string(), "terms": "{}" },
            "ready": { "ready": "true" },
        },
    });
    (scene.as_object_mut().unwrap()).extend(changes.as_object().unwrap().clone());
    play(sandbox, &[WORKFLOW, &scene.to_string()])
        .exits(0)
        .json()
}

fn step<'a>(played: &'a Value, job: &str, name: &str) -> Option<&'a Value> {
    let mut steps = played["jobs"][job]["steps"].as_array().unwrap().iter();
    steps.find(|step| step["name"] == name)
}

#[test]
fn each_job_starts_when_it_should_and_ready_is_true_only_if_all_was_recorded() {
    let sandbox = generated(CONFIG);
    let two = &["unit", "live"][..];
    let all = &["unit", "live", "mac"][..];
    for (gates, changes, started, ready) in [
        (
            all,
            json!({}),
            "build plan build-2 gate-unit gate-live gate-mac record ready",
            "true",
        ),
        (
            two,
            json!({}),
            "build plan gate-unit gate-live record ready",
            "true",
        ),
        (
            &["live"],
            json!({}),
            "build plan gate-live record ready",
            "true",
        ),
        (&[], json!({}), "build plan ready", "true"),
        (
            all,
            json!({ "inputs": { "dry-run": true } }),
            "build plan",
            "false",
        ),
        (
            two,
            json!({ "inputs": {} }),
            "build plan gate-unit gate-live record",
            "false",
        ),
        (all, json!({ "failing": ["build"] }), "build", "false"),
        (all, json!({ "failing": ["plan"] }), "build plan", "false"),
        (
            all,
            json!({ "failing": ["build-2", "record"] }),
            "build plan build-2 gate-unit gate-live record",
            "false",
        ),
        // The verdict is the ready job's to give: a must-record lane may fail.
        (
            two,
            json!({ "failing": ["gate-unit"] }),
            "build plan gate-unit gate-live record ready",
            "true",
        ),
        (
            two,
            json!({ "cancelledIn": "gate-unit" }),
            "build plan gate-unit record",
            "false",
        ),
        (two, json!({ "cancelledIn": "plan" }), "build plan", "false"),
        (
            all,
            json!({ "failing": ["gate-unit"], "rerun": true }),
            "gate-unit gate-live record ready",
            "true",
        ),
        (
            all,
            json!({ "failing": ["record"], "rerun": true }),
            "record ready",
            "true",
        ),
    ] {
        let played = scene(&sandbox, gates, changes.clone());
        let jobs = played["jobs"].as_object().unwrap().iter();
        let jobs = jobs.filter(|(_, job)| job["result"] != "skipped");
        let jobs = jobs
            .map(|(id, _)| id.as_str())
            .collect::<Vec<_>>()
            .join(" ");
        assert_eq!(jobs, started, "{changes}");
        assert_eq!(played["outputs"]["ready"]["value"], ready, "{changes}");
        if jobs.contains("gate-live") {
            let looks_back = step(
                &played,
                "gate-live",
                "Download the receipts of earlier attempts",
            );
            assert_eq!(looks_back.is_some(), changes["rerun"] == true);
        }
    }
}

#[test]
fn only_the_workflows_own_schedule_is_taken_for_one() {
    let sandbox = generated(CONFIG);
    let scheduled = json!({ "event_name": "schedule", "event": { "schedule": "0 0 * * 1" } });
    for (changes, cron) in [
        (json!({ "github": scheduled, "inputs": {} }), "0 0 * * 1"),
        (json!({ "github": scheduled }), ""),
        (json!({ "inputs": {} }), ""),
    ] {
        let played = scene(&sandbox, &[], changes);
        assert_eq!(
            step(&played, "plan", "Plan").unwrap()["with"]["schedule"],
            cron
        );
    }
}

#[test]
fn the_records_go_to_a_branch_whatever_started_the_caller() {
    let sandbox = generated(CONFIG);
    let event = json!({ "repository": { "default_branch": "trunk" } });
    for (github, base) in [
        (json!({ "ref_type": "branch", "ref_name": "1.x" }), "1.x"),
        (
            json!({ "ref_type": "tag", "ref_name": "v1", "event": event }),
            "trunk",
        ),
        (
            json!({ "ref_type": "branch", "ref_name": "9/merge", "base_ref": "2.x" }),
            "2.x",
        ),
    ] {
        let played = scene(&sandbox, &["unit"], json!({ "github": github }));
        assert_eq!(
            step(&played, "record", "Record").unwrap()["with"]["base"],
            base
        );
    }
}

#[test]
fn with_an_exclusive_lane_runs_queue_and_none_is_dropped() {
    let sandbox = generated(&format!(
        "{CONFIG}gates.alone = {{ exclusive = true, run = 'true' }}"
    ));
    let group = |changes| scene(&sandbox, &[], changes)["concurrency"].clone();
    assert_eq!(
        group(json!({})),
        json!({ "group": "pretag-turns", "queue": "max" })
    );
    assert_eq!(
        group(json!({ "inputs": { "dry-run": true } }))["group"],
        "pretag-turns7"
    );
    assert!(scene(&generated(CONFIG), &[], json!({}))["concurrency"].is_null());
}

#[test]
fn github_reads_any_text_of_the_config_as_that_text() {
    let texts = [
        "a: b # c",
        "- x",
        "null",
        "1e3",
        "0x1F",
        "*a &b !c |",
        "'\"\\",
        " lead",
        "two\nlines",
        "end\n",
        "a\n\n  b\n",
        "a\nb\n\n",
        "\n a\nb",
        "a\r\nb",
        "a\n\tb",
        "a\u{85}b\u{2028}c\u{7f}",
        "é😀",
        "",
        "x\n      - run: evil\n---\n",
        "}} $ {",
        "a\n   \nb",
    ];
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let env = texts
        .iter()
        .enumerate()
        .map(|(n, text)| format!("V{n} = {}\n", quoted(text)));
    let config = format!(
        "[gates.a]\nrun = 'true'\nlanes.v = [{}]\n[[gates.a.setup]]\nrun = 'true'\n[gates.a.setup.env]\n{}AXIS = '{{{{ v }}}}'\nOWN = \"${{{{ format('{{{{0}}}}') }}}}\"",
        quoted("$(id) `id` \"'; x: #"),
        String::from_iter(env),
    );
    let read = play(&generated(&config), &[WORKFLOW]).exits(0).json();
    let mut steps = read["workflow"]["jobs"]["gate-a"]["steps"]
        .as_array()
        .unwrap()
        .iter();
    let env = &steps.find(|step| step["run"] == "true").unwrap()["env"];
    for (n, text) in texts.iter().enumerate() {
        assert_eq!(env[format!("V{n}")], *text);
    }
    assert_eq!(env["AXIS"], "$(id) `id` \"'; x: #");
    assert_eq!(env["OWN"]["expression"], "format('{{0}}')");
}
