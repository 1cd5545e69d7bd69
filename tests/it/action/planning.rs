//! What the action's `plan` makes of a schedule, another commit and an older workflow.

use super::{Step, step};
use crate::standin::StandIn;
use crate::support::Sandbox;
use crate::workflow::{WORKFLOW, with_workflow};

fn wiring(sandbox: &Sandbox) -> String {
    let workflow = sandbox.read(WORKFLOW);
    let after = workflow.split_once("wiring: \"").unwrap().1;
    after.split_once('"').unwrap().0.to_owned()
}

pub fn connected(config: &str) -> (Sandbox, StandIn) {
    let sandbox = with_workflow(config);
    let hub = StandIn::start(&sandbox);
    (hub.connect(sandbox), hub)
}

/// Leaves the results in the open pull request, and nowhere else.
fn propose(sandbox: &Sandbox, lanes: &[&str]) {
    sandbox.pretag(&[&["run", "--out", "../receipts"], lanes].concat());
    sandbox.pretag(&["record", "--pr", "../receipts"]).exits(0);
}

pub fn plan(sandbox: &Sandbox, input: (&str, &str)) -> Step {
    let wiring = wiring(sandbox);
    step(
        sandbox,
        "plan",
        &[("wiring", &wiring), ("base", "main"), input],
    )
}

#[test]
fn a_schedule_starts_nothing_that_would_be_skipped_or_repeat_a_fail() {
    let (sandbox, _hub) = connected(
        r#"
        tools.git.track = "major"
        gates.broken.run = "false"
        gates.sound = { tools = ["git"], run = "true" }
        gates.stuck = { needs = ["broken"], run = "true" }
        gates.next = { needs = ["sound"], run = "true" }
        gates.costly = { cost = "paid", run = "true" }
        gates.behind = { needs = ["costly"], run = "true" }
        gates.extra = { when = "requested", run = "true" }
        gates.look.checklist = ["It looks right"]
        workflow.schedule = [{ cron = "0 0 * * *" }]
        "#,
    );
    let due = || plan(&sandbox, ("schedule", "0 0 * * *")).exits(0);
    assert_eq!(due().outputs["lanes"], "broken sound stuck next");
    propose(&sandbox, &["broken", "sound"]);
    let planned = due();
    assert_eq!(planned.outputs["lanes"], "next");
    planned
        .ran
        .says("stuck is due, but needs broken")
        .says("costly is due, but costs money");

    // The job's checkout lacks the pass that the plan counted.
    let inputs = [
        ("lanes", "next"),
        ("needs-from", "absent"),
        ("terms", &planned.outputs["terms"]),
    ];
    step(&sandbox, "run", &inputs[..2]).exits(3);
    step(&sandbox, "run", &inputs).exits(0);
    sandbox.pretag(&["record", "--pr"]).exits(0);
    assert_eq!(due().outputs["lanes"], "");
    // A person who asks for what is pending does get the fail again.
    let pending = plan(&sandbox, ("pending", "true")).exits(0);
    assert_eq!(pending.outputs["lanes"], "broken stuck costly behind");
}

#[test]
fn check_with_a_base_is_the_verdict_once_the_pull_request_is_merged() {
    let (sandbox, hub) = connected("gates.a.run = 'test ! -e ../broken'");
    let check = |base| step(&sandbox, "check", &[("commit", "HEAD"), ("base", base)]);
    check("main").exits(1);
    propose(&sandbox, &[]);
    check("").exits(1);
    assert_eq!(check("main").exits(0).outputs["pull-request-number"], "1");
    let then = [("base", "main"), ("as-of", "2020-01-01T00:00:00Z")];
    step(&sandbox, "check", &then).exits(1);
    hub.merge(1);
    sandbox.git(&["fetch", "-q"]);
    step(&sandbox, "check", &[("records-from", "origin/main")]).exits(0);
    sandbox.write("../broken", "");
    propose(&sandbox, &[]);
    assert_eq!(check("main").exits(1).outputs["ready"], "false");

    let mut seal = vec![("tag", "v1"), ("commit", "HEAD"), ("base", "main")];
    step(&sandbox, "seal", &seal).exits(1);
    seal.push(("unready", "The provider was down"));
    let sealed = step(&sandbox, "seal", &seal).exits(0);
    assert!(sealed.outputs["notes"].contains("The provider was down"));
    assert_eq!(sealed.outputs["pull-request-number"], "2");
}

#[test]
fn another_commit_must_be_sealed_or_an_ancestor_and_its_lanes_need_a_job() {
    let config = "gates.a = { run = 'true', lanes.n = [1, 2] }\n";
    let sandbox = with_workflow(&format!("{config}gates.gone.run = 'true'"));
    let first = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.git(&["switch", "-qc", "side"]);
    sandbox.write("pretag.toml", config);
    let side = sandbox.commit();
    sandbox.git(&["switch", "-q", "main"]);
    sandbox.write("pretag.toml", config.replace("1, 2", "2, 3"));
    sandbox.pretag(&["workflow"]).exits(0);
    sandbox.commit();

    plan(&sandbox, ("at", "side"))
        .exits(2)
        .ran
        .says("neither sealed nor an ancestor");
    plan(&sandbox, ("at", "--all"))
        .exits(2)
        .ran
        .says("names no commit");
    plan(&sandbox, ("at", &first))
        .exits(2)
        .ran
        .says("gone: today's workflow has no job");
    step(&sandbox, "plan", &[("at", &first), ("lanes", "a")]).exits(0);
    sandbox
        .pretag(&["seal", "v0.9", "side", "--unready", "A backport"])
        .exits(0);
    for name in ["v0.9", &side] {
        let planned = plan(&sandbox, ("at", name)).exits(0);
        assert_eq!(
            planned.matrices()["gate-a"],
            serde_json::json!(["a/1", "a/2"])
        );
        assert!(planned.outputs["terms"].contains(&side));
    }
}

#[test]
fn no_workflow_may_ignore_exclusive_or_setup() {
    let sandbox = with_workflow("[gates.a]\nrun = 'true'\n");
    let wiring = wiring(&sandbox);
    for key in ["exclusive = true", "setup = [{ run = 'true' }]"] {
        sandbox.write("pretag.toml", format!("[gates.a]\nrun = 'true'\n{key}"));
        plan(&sandbox, ("lanes", "a")).exits(2);
        step(&sandbox, "plan", &[("wiring", &wiring)])
            .exits(2)
            .ran
            .says("pretag workflow");
    }
}

#[test]
fn a_runs_budget_holds_across_its_jobs_and_their_attempts() {
    let (sandbox, _hub) = connected(
        r#"
        workflow.schedule = [{ cron = "0 0 * * *", allow-paid = true, budget = 3 }]

        [gates.ask]
        cost = "paid"
        lanes = { n = [1, 2, 3] }
        steps = [{ run = 'echo "$LANE_N" >>../bill; echo 1; test "$LANE_N" != 2', spend = { matches = "1" } }]
        "#,
    );
    let scheduled = plan(&sandbox, ("schedule", "0 0 * * *")).exits(0);
    assert!(scheduled.outputs["terms"].contains(r#""ask/3":1.0"#));
    sandbox.run(&["--allow-paid", "--out", "../first"]).exits(1);
    sandbox.pretag(&["record", "../first"]).exits(0);
    sandbox.commit();
    sandbox.write("../bill", "");

    let planned = step(&sandbox, "plan", &[("allow-paid", "true"), ("budget", "2")]).exits(0);
    assert!(planned.ran.stderr.contains("leaves nothing for ask/3"));
    for (attempt, exits) in [("1", [0, 1, 3]), ("2", [0, 3, 3])] {
        for (lane, exit) in ["ask/1", "ask/2", "ask/3"].into_iter().zip(exits) {
            let receipts = format!("../uploads/{attempt}/{lane}");
            let terms = &planned.outputs["terms"];
            let inputs = [
                ("lanes", lane),
                ("terms", terms),
                ("needs-from", "../uploads"),
                ("receipts", &receipts),
            ];
            step(&sandbox, "run", &inputs).exits(exit);
        }
    }
    assert_eq!(sandbox.read("../bill"), "1\n2\n");
}

#[test]
fn a_schedule_does_not_pay_again_for_a_pass_whose_signature_is_rejected() {
    let (sandbox, _hub) = connected(
        "trust.signers = 'signers'\nworkflow.schedule = [{ cron = '0 0 * * *' }]\n\
         gates.live = { evidence = 'signed', watch = ['src'], run = 'true' }",
    );
    sandbox.make_key("old");
    sandbox.make_key("new");
    sandbox.shell(
        r#"
        echo "job $(cat ../new.pub)" >signers; git add -A; git commit -qm signers
        pretag run; pretag record --sign-key ../new
        echo "job $(cat ../old.pub)" >signers; git add -A; git commit -qm record; git push -q
        "#,
    );
    let planned = plan(&sandbox, ("schedule", "0 0 * * *")).exits(0);
    assert_eq!(planned.outputs["lanes"], "");
    planned.ran.says("a pass must be signed");
}
