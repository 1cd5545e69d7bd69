//! What the plan hands to the later jobs: their legs, the commit, and the release's name.

use super::planning::{connected, plan};
use super::{Step, step};
use crate::support::Sandbox;
use crate::workflow::{WORKFLOW, with_workflow};

/// A job's matrix, read as the workflow reads it.
pub fn legs(planned: &Step, job: &str) -> Vec<String> {
    let by_job: serde_json::Value = serde_json::from_str(&planned.outputs["legs"]).unwrap();
    let items = by_job[job].as_str().unwrap();
    assert!(!items.contains(['{', '}', '[', ']', '%']), "{items}");
    serde_json::from_str(&format!("[{items}]")).unwrap()
}

#[test]
fn lanes_with_any_bracket_reach_their_jobs_in_outputs_without_one() {
    let (sandbox, hub) =
        connected(r#"gates.odd = { lanes.v = ['a{1}[2]', 'b(3)<4>', 'c\u0028"'], run = "true" }"#);
    let planned = step(&sandbox, "plan", &[("budget", "3")]).exits(0);
    let handoff = planned.outputs["handoff"].as_str();
    assert!(!handoff.contains(['{', '}', '[', ']', '%']), "{handoff}");
    let record = [("handoff", handoff), ("base", "main")];
    for leg in legs(&planned, "gate-odd") {
        let early = step(&sandbox, "record", &record);
        early.ran.says("left no usable receipt");
        step(&sandbox, "run", &[("lanes", &leg), ("handoff", handoff)]).exits(0);
    }
    step(&sandbox, "record", &record).exits(0);
    hub.merge(1);
    sandbox.git(&["pull", "-q"]);
    sandbox.pretag(&["check"]).exits(0);
}

#[test]
fn a_dry_run_gives_no_job_a_leg() {
    let sandbox = with_workflow("gates.a.run = 'true'\ngates.b = { cost = 'paid', run = 'true' }");
    let dry = step(&sandbox, "plan", &[("dry-run", "true")]).exits(0);
    assert!(legs(&dry, "gate-a").is_empty() && legs(&dry, "settle").is_empty());
    assert_eq!(dry.outputs["batch"], "");
    let real = step(&sandbox, "plan", &[]).exits(0);
    assert_eq!(
        [legs(&real, "gate-a"), legs(&real, "settle")],
        [["a"], ["b"]]
    );
    assert_ne!(real.outputs["batch"], "");
}

#[test]
fn lanes_that_take_turns_in_an_environment_share_an_approval_while_the_time_allows() {
    let sandbox = with_workflow(
        "[gates.a]\nlanes.n = [1, 2, 3, 4]\nexclusive = true\nenvironment = 'live'\n\
         timeout = '100m'\nrun = 'true'",
    );
    assert!(sandbox.read(WORKFLOW).contains("join-legs: true"));
    let joined = plan(&sandbox, ("join-legs", "true")).exits(0);
    assert_eq!(legs(&joined, "gate-a"), ["a/1 a/2 a/3", "a/4"]);
    // A workflow without the input has timeouts for one lane.
    let single = plan(&sandbox, ("lanes", "a")).exits(0);
    assert_eq!(legs(&single, "gate-a").len(), 4);
}

#[test]
fn a_tag_that_could_not_be_sealed_stops_the_plan() {
    let sandbox = with_workflow("gates.a.run = 'true'");
    sandbox.git(&["tag", "v1"]);
    sandbox.write("later", "");
    sandbox.commit();
    let taken = plan(&sandbox, ("tag", "v1")).exits(2);
    assert!(!taken.outputs.contains_key("legs"));
    taken.ran.says("the tag v1 points to");
    let free = plan(&sandbox, ("tag", "v2")).exits(0);
    assert_eq!(free.outputs["fetch-depth"], "0");
}

/// A repository whose `origin` has the branch `maint/1.x`, with a commit that `main` lacks.
fn with_maintenance_branch(config: &str) -> Sandbox {
    let sandbox = with_workflow(config);
    sandbox.shell(
        "git switch -qc side; echo fix >src/app.txt; echo old >.github/note; git add -A; git commit -qm fix
         git update-ref refs/remotes/origin/maint/1.x HEAD; git switch -q main",
    );
    sandbox
}

#[test]
fn an_unsealed_branch_gets_guarded_secrets_only_if_the_config_names_it() {
    let guarded = "gates.a = { run = 'true', environment = 'live' }\n";
    for (config, exit) in [
        ("gates.a.run = 'true'".to_owned(), 0),
        (guarded.to_owned(), 2),
        // A cloud trusts the branch that the workflow runs on, whichever commit it tests.
        (
            "gates.a = { run = 'true', permissions.id-token = 'write' }".to_owned(),
            2,
        ),
        (
            format!("{guarded}workflow.release-branches = ['maint/*']"),
            0,
        ),
        (
            format!("{guarded}workflow.release-branches = ['release-*']"),
            2,
        ),
    ] {
        let planned = plan(&with_maintenance_branch(&config), ("at", "maint/1.x")).exits(exit);
        assert_eq!(planned.summary.contains("release-branches"), exit == 2);
    }
}

#[test]
fn checkout_fetches_the_tested_commits_lfs_content_with_the_token_and_keeps_todays_actions() {
    let sandbox = with_maintenance_branch("gates.a.run = 'true'");
    sandbox.write(".gitattributes", "*.bin filter=lfs");
    sandbox.write("model.bin", "pointer");
    sandbox.commit();
    sandbox.write_script(
        "../bin/git-lfs",
        r#"echo "$* $(git config --get-regexp extraheader)" >../lfs"#,
    );
    let path = format!(
        "{}:{}",
        sandbox.outside("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let hub = crate::standin::StandIn::start(&sandbox);
    let sandbox = hub.connect(sandbox).with_env("PATH", &path);

    let planned = plan(&sandbox, ("at", "maint/1.x")).exits(0);
    let handoff = planned.outputs["handoff"].as_str();
    let inputs = [("handoff", handoff), ("lanes", "a"), ("keep", ".github")];
    step(&sandbox, "checkout", &inputs).exits(0);
    assert_eq!(sandbox.read("src/app.txt"), "fix\n");
    assert!(!sandbox.path(".github/note").exists());
    let fetched = sandbox.read("../lfs");
    assert!(fetched.starts_with(&format!("fetch origin {}", planned.outputs["commit"])));
    assert!(fetched.contains("Authorization: Basic"), "{fetched}");
}

#[test]
fn an_attestation_may_be_for_a_maintenance_branch() {
    let sandbox = with_maintenance_branch("gates.a.checklist = ['It installs']");
    let inputs = [("at", "maint/1.x"), ("lanes", "a"), ("attest", "pass")];
    let planned = step(&sandbox, "plan", &inputs).exits(0);
    let receipts = sandbox.path("pretag-receipts");
    let inputs = [
        ("handoff", planned.outputs["handoff"].as_str()),
        ("lanes", "a"),
        ("attest", "pass"),
        ("receipts", receipts.to_str().unwrap()),
    ];
    step(&sandbox, "run", &inputs).exits(0);
    assert_eq!(sandbox.receipt("a")["commit"], planned.outputs["commit"]);
    assert_ne!(
        planned.outputs["commit"],
        sandbox.git(&["rev-parse", "HEAD"])
    );
}

#[test]
fn a_backports_checklist_is_attested_with_todays_prepare_and_then_sealed() {
    let config = "gates.unit.run = 'true'\n[gates.look]\nneeds = ['unit']\nchecklist = ['Fine']\n\
                  steps = [{ run = 'grep fix src/app.txt && test -e ~/prepared' }]\n";
    let sandbox = with_maintenance_branch(config);
    sandbox.write(
        "pretag.toml",
        format!("{config}prepare = 'touch ~/prepared'"),
    );
    sandbox.commit();
    let hub = crate::standin::StandIn::start(&sandbox);
    let sandbox = hub.connect(sandbox);
    for (lane, attest) in [("unit", "none"), ("look", "pass")] {
        let choice = [("lanes", lane), ("attest", attest)];
        let rest = [("at", "maint/1.x"), ("base", "main"), ("tag", "v1.0.1")];
        let planned = step(&sandbox, "plan", &[&choice[..], &rest].concat()).exits(0);
        let handoff = ("handoff", planned.outputs["handoff"].as_str());
        step(
            &sandbox,
            "checkout",
            &[handoff, ("keep", ".github .pretag")],
        )
        .exits(0);
        let rest = [handoff, ("needs-from", "../needs")];
        step(&sandbox, "run", &[&choice[..], &rest].concat()).exits(0);
        sandbox.git(&["reset", "-q", "--hard"]);
        step(&sandbox, "record", &[handoff, ("base", "main")]).exits(0);
        sandbox.shell("rm -rf pretag-receipts .git/pretag");
    }
    let inputs = [("tag", "v1.0.1"), ("commit", "side"), ("base", "main")];
    step(&sandbox, "seal", &inputs).exits(0);
}
