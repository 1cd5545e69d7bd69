//! `pretag action`, started as action.yml starts it. The `workflows` test target runs the action itself.

mod canary;
mod legs;
mod logs;
mod planning;
mod shares;

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::standin::StandIn;
use crate::support::{PRETAG, Ran, Sandbox, project_path};
use crate::workflow::{WORKFLOW, with_workflow};

const CONFIG: &str = r#"
gates.unit.run = "true"
gates.live = { needs = ["unit"], cost = "paid", secrets = ["API_KEY"], lanes.backend = ["a b", "c"], run = "true" }
gates.look.checklist = ["It looks right"]
gates.poke = { checklist = ["It answers"], steps = [{ run = "true" }] }
"#;

pub struct Step {
    ran: Ran,
    pub outputs: HashMap<String, String>,
    summary: String,
}

impl Step {
    #[track_caller]
    pub fn exits(mut self, code: i32) -> Self {
        self.ran = self.ran.exits(code);
        assert_eq!(self.outputs["exit-code"], code.to_string());
        self
    }

    fn matrices(&self) -> Value {
        serde_json::from_str(&self.outputs["matrices"]).unwrap()
    }
}

pub fn step(sandbox: &Sandbox, command: &str, inputs: &[(&str, &str)]) -> Step {
    let output = "../output";
    let summary = "../summary";
    sandbox.write(output, "");
    sandbox.write(summary, "");
    let mut pretag = sandbox.command(PRETAG);
    pretag.arg("action").env("GITHUB_ACTIONS", "true");
    pretag
        .env("GITHUB_OUTPUT", sandbox.path(output))
        .env("GITHUB_STEP_SUMMARY", sandbox.path(summary));
    for (name, value) in [&[("command", command)], inputs].concat() {
        pretag.env(variable(name), value);
    }
    let ran = Ran::of(&mut pretag);
    let written = sandbox.read(output);
    let mut lines = written.lines();
    let mut outputs = HashMap::new();
    while let Some((name, end)) = lines.next().map(|line| line.split_once("<<").unwrap()) {
        let value: Vec<_> = lines.by_ref().take_while(|line| *line != end).collect();
        outputs.insert(name.to_owned(), value.join("\n"));
    }
    Step {
        ran,
        outputs,
        summary: sandbox.read(summary),
    }
}

fn variable(input: &str) -> String {
    format!("PRETAG_INPUT_{}", input.to_uppercase().replace('-', "_"))
}

#[test]
fn only_a_lane_that_will_really_run_goes_to_the_job_with_its_secrets() {
    let sandbox = with_workflow(CONFIG);
    let plan = |inputs| step(&sandbox, "plan", inputs).exits(0);
    let matrices = |unit, live, poke, settle| json!({"gate-unit": unit, "gate-live": live, "gate-poke": poke, "settle": settle});
    let paid = plan(&[
        ("lanes", "live"),
        ("allow-paid", "true"),
        ("attest", "none"),
    ]);
    let live = json!(["'live/a b'", "live/c"]);
    assert_eq!(
        paid.matrices(),
        matrices(json!(["unit"]), live, json!([]), json!([]))
    );
    assert_eq!(paid.outputs["lanes"], "unit 'live/a b' live/c");
    assert!(paid.summary.contains("needed by"), "{}", paid.summary);

    let unpaid = plan(&[("allow-paid", "false")]).matrices();
    assert_eq!(
        unpaid,
        matrices(
            json!(["unit"]),
            json!([]),
            json!([]),
            json!(["'live/a b' live/c"])
        )
    );
    let waived = plan(&[
        ("lanes", "live/c\r\npoke"),
        ("attest", "waive"),
        ("note", "down"),
    ])
    .matrices();
    assert_eq!(
        waived,
        matrices(json!([]), json!([]), json!([]), json!(["live/c poke"]))
    );
    let passed = plan(&[("lanes", "look poke"), ("attest", "pass")]).matrices();
    assert_eq!(
        passed,
        matrices(json!([]), json!([]), json!(["poke"]), json!(["look"]))
    );
}

#[test]
fn many_lanes_share_legs_and_none_is_lost() {
    let values: Vec<_> = (0..700).collect();
    let sandbox = with_workflow(&format!(
        "gates.many = {{ run = 'true', lanes.n = {values:?} }}"
    ));
    let plan = step(&sandbox, "plan", &[]).exits(0);
    let legs: Vec<String> = serde_json::from_value(plan.matrices()["gate-many"].take()).unwrap();
    assert_eq!(legs.len(), 234);
    assert_eq!(legs.join(" "), plan.outputs["lanes"]);
    assert_eq!(plan.outputs["lanes"].split(' ').count(), 700);
    assert!(sandbox.read(WORKFLOW).contains("timeout-minutes: 210"));

    let run = step(
        &sandbox,
        "run",
        &[("lanes", &legs[0]), ("needs-from", "absent")],
    )
    .exits(0);
    assert!(run.outputs["artifact-name"].starts_with("pretag-receipts-many-0-attempt1-"));
    assert_eq!(sandbox.receipt_folders().len(), 3);
}

#[test]
fn an_empty_plan_is_green_only_when_nothing_is_pending() {
    let sandbox = with_workflow("gates.extra = { run = 'true', when = 'requested' }");
    step(&sandbox, "plan", &[]).exits(3);
    assert_eq!(
        step(&sandbox, "plan", &[("pending", "true")])
            .exits(0)
            .outputs["lanes"],
        ""
    );
}

#[test]
fn a_workflow_that_the_config_has_outgrown_stops_at_the_plan() {
    let sandbox = with_workflow(CONFIG);
    let workflow = sandbox.read(WORKFLOW);
    let wiring = workflow
        .split("wiring: \"")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    step(&sandbox, "plan", &[("wiring", wiring)]).exits(0);
    sandbox.write("pretag.toml", CONFIG.replace("API_KEY", "NEW_KEY"));
    let refused = step(&sandbox, "plan", &[("wiring", wiring)]).exits(2);
    assert!(
        refused.summary.contains("pretag workflow") && !refused.outputs.contains_key("matrices")
    );
}

#[test]
fn an_input_that_cannot_be_honoured_is_refused() {
    let sandbox = with_workflow(CONFIG);
    for (command, input, why) in [
        ("run", ("allow-paid", "yes"), "write true or false"),
        ("run", ("status", "true"), "no use for the input status"),
        ("run", ("lanes", "'unit"), "quote"),
        ("run", ("lanes", "#unit"), "only a comment"),
        ("run", ("lanes", "--allow-paid"), "no lane matches"),
        ("run", ("jobs", "many"), "many"),
        ("plan", ("attest", "waive"), "name the lanes"),
        ("plan", ("note", "fine"), "goes with an attestation"),
        ("plan", ("colour", "red"), "no use for the input colour"),
        ("deploy", ("lanes", ""), "plan, run, record"),
        ("plan", ("budget", "$5"), "plain number"),
        ("seal", ("commit", "HEAD"), "input tag"),
        ("check", ("as-of", "yesterday"), "RFC 3339"),
        ("run", ("terms", "[]x"), "the input terms"),
        ("plan", ("schedule", "0 0 * * *"), "no longer fits"),
    ] {
        step(&sandbox, command, &[input]).exits(2).ran.says(why);
    }
    assert!(sandbox.receipt_folders().is_empty());
}

#[test]
fn run_record_and_check_set_their_outputs_and_write_summaries() {
    let sandbox = with_workflow(
        "gates.unit.run = 'true'\ngates.flaky = { run = 'false', policy = 'must-record' }",
    );
    let hub = StandIn::start(&sandbox);
    let sandbox = hub
        .connect(sandbox)
        .with_env("GITHUB_RUN_ID", "7")
        .with_env("GITHUB_RUN_ATTEMPT", "2");
    let run = step(&sandbox, "run", &[]).exits(1);
    assert!(run.outputs["artifact-name"].starts_with("pretag-receipts-all-attempt2-"));
    assert_eq!(run.outputs["receipts"], "pretag-receipts");
    assert!(
        run.summary.starts_with("<h3>⚠️ Not ready to tag yet"),
        "{}",
        run.summary
    );
    assert!(run.summary.contains("flaky") && run.ran.stderr.contains("::error"));

    let check = step(&sandbox, "check", &[("commit", "HEAD")]).exits(1);
    assert!(check.outputs["ready"] == "false" && check.summary.contains("missing"));

    let head = sandbox.git(&["rev-parse", "HEAD"]);
    let inputs = [("lanes", "unit flaky"), ("commit", &head), ("base", "main")];
    let record = step(&sandbox, "record", &inputs).exits(0);
    assert_eq!(record.outputs["pull-request-number"], "1");
    assert!(record.summary.contains(&record.outputs["pull-request-url"]));

    let merged = step(&sandbox, "check", &[("commit", "HEAD"), ("base", "main")]).exits(0);
    assert!(
        merged.summary.contains("once pull request #1 is merged"),
        "{}",
        merged.summary
    );

    hub.merge(1);
    sandbox.git(&["pull", "-q"]);
    let check = step(&sandbox, "check", &[("commit", "HEAD"), ("status", "true")]).exits(0);
    assert_eq!(check.outputs["ready"], "true");
    assert!(
        check.summary.starts_with("<h3>✅ Ready to tag"),
        "{}",
        check.summary
    );
    assert_eq!(hub.statuses()[0]["state"], "success");
}

#[test]
fn a_job_with_a_shallow_clone_counts_a_fail_that_a_revert_has_deleted() {
    let sandbox = with_workflow("gates.live.run = 'test ! -e ~/broken'");
    let hub = StandIn::start(&sandbox);
    let sandbox = hub.connect(sandbox);
    sandbox.shell(
        r#"
        pretag run; pretag record; git add -A; git commit -qm pass
        touch ~/broken; pretag run || true; pretag record; git add -A; git commit -qm fail
        git revert --no-edit HEAD; git commit -q --allow-empty -m later; git push -q origin main
        origin=$(git remote get-url origin)
        git clone -q --depth 1 "file://$PWD" ../job
        rm -rf .git pretag-receipts; mv ../job/.git .; git remote set-url origin "$origin"
        "#,
    );
    let check = step(&sandbox, "check", &[("commit", "HEAD")]).exits(1);
    check.ran.says("deleted");
    step(
        &sandbox,
        "seal",
        &[("tag", "v1"), ("commit", "HEAD"), ("base", "main")],
    )
    .exits(1);
    let plan = step(&sandbox, "plan", &[("pending", "true"), ("base", "main")]).exits(0);
    assert_eq!(plan.outputs["lanes"], "live");
    sandbox.pretag(&["check", "--remote"]).exits(1);
    sandbox.pretag(&["check"]).exits(1).says("deleted");
    sandbox.git(&["remote", "remove", "origin"]);
    sandbox.pretag(&["check"]).says("git fetch --unshallow");
    let is_shallow = sandbox.git(&["rev-parse", "--is-shallow-repository"]);
    assert_eq!(is_shallow, "true");
}

#[test]
fn every_input_and_output_of_the_action_is_wired_and_documented() {
    let action = std::fs::read_to_string(project_path("action.yml")).unwrap();
    let docs = std::fs::read_to_string(project_path("docs/reference/action.md")).unwrap();
    let (declarations, steps) = action.split_once("\nruns:").unwrap();
    let (inputs, outputs) = declarations.split_once("\noutputs:").unwrap();
    let key = regex::Regex::new(r"(?m)^  ([\w-]+):$").unwrap();
    for found in key.captures_iter(inputs).chain(key.captures_iter(outputs)) {
        assert!(docs.contains(&format!("`{}`", &found[1])), "{}", &found[1]);
    }
    for found in key.captures_iter(inputs) {
        assert!(
            steps.contains(&format!("inputs.{} ", &found[1])),
            "{}",
            &found[1]
        );
    }
    assert!(
        steps
            .lines()
            .all(|line| !(line.contains("run:") && line.contains("${{")))
    );
}

#[test]
fn a_workflow_of_the_first_release_is_refused_beside_a_windows_lane() {
    let sandbox = with_workflow(
        "[gates.a]\nlanes = { os = ['linux', 'windows'] }\nplatform = '{{ os }}'\nrun = 'true'\n",
    );
    // As that release wrote it for this config, with one job for both lanes.
    let wiring = ("wiring", "69f73da9000ac75e");
    let refused = step(&sandbox, "plan", &[wiring]).exits(2);
    refused.ran.says("pretag workflow");
}
