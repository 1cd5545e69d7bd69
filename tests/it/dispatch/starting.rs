use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{count, project, runs, uploads};
use crate::standin::{Fault, Run, TOKEN};
use crate::support::{PRETAG, Ran, eventually};
use crate::workflow::WORKFLOW;

#[test]
fn a_run_is_started_followed_and_summed_up_with_its_pull_request() {
    let (sandbox, hub) = project();
    sandbox.pretag(&["run", "unit"]).exits(0);
    sandbox.pretag(&["record", "--pr"]).exits(0);
    hub.state().actions.next = Run {
        stages: vec![
            ("queued", vec![("plan", "queued")]),
            ("waiting", vec![("plan", "success"), ("live", "waiting")]),
            (
                "in_progress",
                vec![("plan", "success"), ("live", "in_progress")],
            ),
            (
                "success",
                vec![
                    ("plan", "success"),
                    ("live", "success"),
                    ("settle", "skipped"),
                ],
            ),
        ],
        artifacts: uploads(&sandbox, &["live/beta one"]),
        ..Run::default()
    };
    let args = [
        "dispatch",
        "live/beta one",
        "--allow-paid",
        "--set",
        "model=it's $big",
    ];
    let ran = sandbox
        .pretag(&args)
        .exits(0)
        .never_says("warning")
        .never_says("settle");
    let ran = ran
        .says("Waiting for a reviewer's approval")
        .says("running   live");
    assert_eq!(ran.stderr.matches("done      plan").count(), 1);
    assert!(ran.stdout.contains("live/beta one") && ran.stdout.contains("/acme/widget/pull/1"));

    let inputs = hub.state().actions.runs[0].inputs.clone();
    let words = |name: &str| shell_words::split(inputs[name].as_str().unwrap()).unwrap();
    assert_eq!(words("lanes"), ["live/beta one"]);
    assert_eq!(words("variables"), ["model=it's $big"]);
    assert_eq!(inputs["allow-paid"], "true");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");

    sandbox.git(&["tag", "-a", "-m", "candidate", "v1-rc"]);
    sandbox.git(&["push", "-q", "origin", "v1-rc"]);
    let tagged = sandbox.pretag(&["dispatch", "--ref", "v1-rc", "--format", "json"]);
    assert_eq!(
        tagged.exits(0).never_says("warning").json()["pull_request"]["number"],
        1
    );
}

#[test]
fn the_run_is_found_among_others_when_github_does_not_name_it() {
    let (sandbox, hub) = project();
    let unknown = "\"return_run_details\" is not a permitted key.";
    hub.fault_on("POST", "/dispatches", Fault::Refuse(422, unknown));
    hub.state().actions.hides_run_id = true;
    for id in [1, 2] {
        let ran = sandbox.pretag(&["dispatch", "--format", "json"]).exits(0);
        assert_eq!(ran.json()["run"]["id"], id);
        assert_eq!(ran.lane("unit")["outcome"], "pass");
    }
    assert_eq!(runs(&hub), 2);
}

#[test]
fn a_dispatch_that_may_have_happened_is_never_sent_again() {
    for fault in [Fault::LoseReply, Fault::FailAfter(502)] {
        let (sandbox, hub) = project();
        hub.fault_on("POST", "/dispatches", fault);
        sandbox
            .pretag(&["dispatch"])
            .exits(0)
            .says("not starting another");
        assert_eq!((count(&hub, "/dispatches"), runs(&hub)), (1, 1));
    }
}

#[test]
fn someone_elses_run_is_not_taken_for_one_that_never_started() {
    let (sandbox, hub) = project();
    hub.state().actions.runs.push(Run::default());
    hub.fault_on("POST", "/dispatches", Fault::Refuse(500, "Server Error"));
    let sandbox = sandbox.with_env("PRETAG_GITHUB_TIMEOUT", "1500ms");
    sandbox
        .pretag(&["dispatch"])
        .exits(4)
        .says("Server Error")
        .says("before you dispatch again");
    assert_eq!(count(&hub, "/dispatches"), 1);
}

#[test]
fn a_mistake_is_caught_before_anything_starts() {
    let (sandbox, hub) = project();
    sandbox
        .pretag(&["dispatch", "lvie"])
        .exits(2)
        .says("did you mean `live`");
    sandbox.pretag(&["dispatch", "--set", "mdoel=big"]).exits(2);
    let leak = format!("model={TOKEN}");
    sandbox
        .pretag(&["dispatch", "--set", &leak])
        .exits(2)
        .says("holds a secret")
        .never_says(TOKEN);
    sandbox.git(&["checkout", "-q", "--detach"]);
    sandbox.pretag(&["dispatch"]).exits(2).says("--ref");
    assert!(hub.requests().is_empty());
}

#[test]
fn each_refusal_names_what_to_change() {
    let (sandbox, hub) = project();
    sandbox.git(&["checkout", "-q", "-b", "fix#1"]);
    sandbox
        .pretag(&["dispatch"])
        .exits(4)
        .says("push `fix#1` first");

    sandbox.write(WORKFLOW, "on: workflow_dispatch\n");
    sandbox.commit();
    sandbox.git(&["push", "-q", "origin", "HEAD"]);
    sandbox
        .pretag(&["dispatch"])
        .exits(4)
        .says("Unexpected inputs")
        .says("pretag workflow");

    sandbox.git(&["rm", "-q", WORKFLOW]);
    sandbox.commit();
    sandbox.git(&["push", "-q", "origin", "HEAD:main"]);
    sandbox
        .pretag(&["dispatch"])
        .exits(4)
        .says("default branch");

    hub.deny("actions");
    sandbox
        .pretag(&["dispatch"])
        .exits(4)
        .says("`actions: write`");
    assert_eq!(runs(&hub), 0);
}

#[test]
fn work_that_github_does_not_have_gets_a_warning() {
    let (sandbox, hub) = project();
    let pushed = hub.git(&["rev-parse", "--short=12", "main"]);
    sandbox.write("src/app.txt", "two\n");
    sandbox
        .pretag(&["dispatch"])
        .exits(0)
        .says("uncommitted changes");
    hub.fault_on(
        "GET",
        "/git/ref/",
        Fault::Refuse(403, "Resource not accessible"),
    );
    sandbox
        .pretag(&["dispatch"])
        .exits(0)
        .says("cannot see which commit");
    let local = sandbox.commit();
    sandbox
        .pretag(&["dispatch"])
        .exits(0)
        .says("warning")
        .says(&pushed)
        .says(&local[..12]);
}

#[test]
fn a_dry_run_and_no_wait_download_nothing() {
    let (sandbox, hub) = project();
    let started = sandbox
        .pretag(&["dispatch", "--no-wait", "--format", "json"])
        .exits(0);
    assert_eq!(started.json()["run"]["id"], 1);
    assert_eq!(started.json()["lanes"], json!([]));
    sandbox.pretag(&["dispatch", "--dry-run"]).exits(0);
    assert_eq!(hub.state().actions.runs[1].inputs["dry-run"], "true");
    assert_eq!(count(&hub, "/artifacts"), 0);
}

#[test]
fn an_interrupt_leaves_the_run_going_and_says_how_to_get_back_to_it() {
    let (sandbox, hub) = project();
    hub.state().actions.next.stages = vec![("in_progress", vec![])];
    let mut command = sandbox.command(PRETAG);
    let child = command
        .arg("dispatch")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("the run is followed", || count(&hub, "/jobs") > 0);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Ran::from(child.wait_with_output().unwrap())
        .exits(130)
        .says("pretag show --run 1");
}

#[test]
fn another_commit_is_named_so_that_github_means_the_same_and_the_configs_file_is_started() {
    let (sandbox, hub) = project();
    let first = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.git(&["tag", "v1"]);
    let config = sandbox.read("pretag.toml") + "[workflow]\nfile = '.github/workflows/gates.yml'";
    sandbox.write("pretag.toml", config);
    sandbox.git(&["mv", WORKFLOW, ".github/workflows/gates.yml"]);
    sandbox.commit();
    sandbox.git(&["push", "-q", "origin", "main"]);
    for (run, (rev, sent)) in [("v1", "v1"), ("HEAD~1", &first)].into_iter().enumerate() {
        sandbox
            .pretag(&["dispatch", "--at", rev, "--budget=2.5", "--no-wait"])
            .exits(0);
        let inputs = hub.state().actions.runs[run].inputs.clone();
        assert_eq!([&inputs["at"], &inputs["budget"]], [sent, "2.50"]);
    }
    assert_eq!(count(&hub, "/gates.yml/dispatches"), 2);
}

#[test]
fn a_disabled_workflow_is_to_be_enabled_and_not_written_anew() {
    let (sandbox, hub) = project();
    hub.state().settings.workflow_state = Some("disabled_inactivity");
    let refused = sandbox.pretag(&["dispatch"]).exits(4);
    let refused = refused
        .says("gh workflow enable pretag.yml")
        .says("60 days");
    refused.never_says("pretag workflow");
}

#[test]
fn a_dispatch_with_a_tag_exits_by_whether_the_release_was_sealed() {
    let (sandbox, hub) = project();
    let fail = uploads(&sandbox, &["live", "--set", "model=broken"]);
    for (run, seal, artifacts, exit, said) in [
        ("success", "success", vec![], 0, "Sealed v1.2.0"),
        ("failure", "failure", vec![], 1, "v1.2.0 was not sealed"),
        (
            "failure",
            "skipped",
            vec![],
            4,
            "ended as failure, in record",
        ),
        // A lane that only has to be recorded may fail, and leave the commit ready.
        ("failure", "success", fail, 0, "Sealed v1.2.0"),
    ] {
        let record = if seal == "success" { seal } else { "failure" };
        hub.state().actions.next = Run {
            stages: vec![(run, vec![("record", record)])],
            steps: vec![("Seal", seal)],
            artifacts,
            ..Run::default()
        };
        let args = ["dispatch", "--pending", "--tag", "v1.2.0"];
        sandbox.pretag(&args).exits(exit).says(said);
    }
    assert_eq!(hub.state().actions.runs[0].inputs["tag"], "v1.2.0");
}

#[test]
fn a_run_that_was_cancelled_while_it_waited_is_to_be_started_again() {
    let (sandbox, hub) = project();
    hub.state().actions.next.stages = vec![("cancelled", Vec::new())];
    sandbox
        .pretag(&["dispatch"])
        .exits(130)
        .says("start it again");
}

#[test]
fn a_checklist_is_attested_through_the_workflow() {
    let (sandbox, hub) = super::project_at(
        "gates.unit.run = 'true'\ngates.look.checklist = ['Fine']",
        "",
    );
    let waive = ["dispatch", "look", "--no-wait", "--attest", "waive"];
    sandbox.pretag(&waive).exits(2).says("--note");
    sandbox.pretag(&["dispatch", "--attest", "pass"]).exits(2);
    let with_note = [&waive[..], &["--note", "no screen", "--at", "main"]].concat();
    sandbox.pretag(&with_note).exits(0);
    let inputs = hub.state().actions.runs[0].inputs.clone();
    assert_eq!([&inputs["attest"], &inputs["note"]], ["waive", "no screen"]);
    assert_eq!(inputs["at"], sandbox.git(&["rev-parse", "main"]));
}
