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
    let mut plan = json!({ "batch": if gates.is_empty() { "" } else { "0a1b" } });
    for gate in gates {
        plan[format!("gate-{gate}")] = json!(format!("\"{gate}\""));
    }
    let mut scene = json!({
        "github": { "event_name": "push", "ref_name": "main", "run_id": "7" },
        "inputs": { "verdict": true, "attest": "none" },
        "outputs": { "plan": plan },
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

/// The jobs that started, and then the steps of `record` that write or judge.
fn started(played: &Value) -> String {
    let mut names = Vec::new();
    for (id, job) in played["jobs"].as_object().unwrap() {
        if job["result"] != "skipped" {
            names.push(id.as_str());
        }
    }
    for name in ["Record", "Seal", "Check"] {
        if step(played, "record", name).is_some() {
            names.push(name);
        }
    }
    names.join(" ")
}

#[test]
fn each_job_starts_when_it_should_and_a_cancelled_run_is_recorded_but_not_judged() {
    let sandbox = generated(CONFIG);
    let none = &[][..];
    let two = &["unit", "live"][..];
    let all = &["unit", "live", "mac"][..];
    let tag = json!({ "tag": "v1" });
    let dry_tag = json!({ "tag": "v1", "dry-run": true });
    #[rustfmt::skip]
    let cases = [
        (all, json!({}), "build plan build-2 gate-unit gate-live gate-mac record Record Check"),
        (&["live"], json!({}), "build plan gate-live record Record Check"),
        (none, json!({}), "build plan record Check"),
        (none, json!({ "inputs": {} }), "build plan"),
        (none, json!({ "inputs": tag }), "build plan record Seal"),
        (none, json!({ "inputs": dry_tag }), "build plan record"),
        (two, json!({ "inputs": tag }), "build plan gate-unit gate-live record Record Seal"),
        (all, json!({ "failing": ["build"] }), "build"),
        (all, json!({ "failing": ["plan"] }), "build plan"),
        (all, json!({ "failing": ["build-2"] }), "build plan build-2 gate-unit gate-live record Record Check"),
        // A must-record lane may fail and leave the commit ready.
        (two, json!({ "failing": ["gate-unit"] }), "build plan gate-unit gate-live record Record Check"),
        (two, json!({ "cancelledIn": "gate-unit" }), "build plan gate-unit record Record"),
        (two, json!({ "cancelledIn": "gate-unit", "inputs": tag }), "build plan gate-unit record Record"),
        (two, json!({ "cancelledIn": "plan" }), "build plan"),
        (all, json!({ "failing": ["gate-unit"], "rerun": true }), "gate-unit gate-live record Record Check"),
        (all, json!({ "failing": ["record"], "rerun": true }), "record Record Check"),
    ];
    for (gates, changes, expected) in cases {
        let played = scene(&sandbox, gates, changes.clone());
        assert_eq!(started(&played), expected, "{changes}");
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
fn runs_take_turns_if_a_lane_is_exclusive_or_a_schedule_may_pay_for_the_same_lane() {
    let exclusive = generated(&format!(
        "{CONFIG}gates.alone = {{ exclusive = true, run = 'true' }}"
    ));
    let paying = generated(&CONFIG.replace("* * 1\"", "* * 1\", allow-paid = true"));
    let scheduled = json!({ "event_name": "schedule", "event": { "schedule": "0 0 * * 1" } });
    for (sandbox, changes, group) in [
        (&exclusive, json!({}), "pretag-turns"),
        (
            &exclusive,
            json!({ "inputs": { "dry-run": true } }),
            "pretag-7",
        ),
        (
            &paying,
            json!({ "github": scheduled, "inputs": {} }),
            "pretag-paid",
        ),
        (
            &paying,
            json!({ "inputs": { "allow-paid": true } }),
            "pretag-paid",
        ),
        (&paying, json!({}), "pretag-7"),
    ] {
        let played = scene(sandbox, &[], changes);
        assert_eq!(played["concurrency"], json!({ "group": group }));
    }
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
