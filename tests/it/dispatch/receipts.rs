use super::{CONFIG, count, project, project_at, uploads, zip_of};
use crate::standin::{Artifact, Fault, Run};
use crate::support::files_under;

#[test]
fn the_exit_code_is_that_of_run_unless_the_workflow_itself_broke() {
    let blocked = "[gates.keyless]\nrun = 'true'\nsecrets = ['UNSET_KEY']";
    let (sandbox, hub) = project_at(&format!("{CONFIG}{blocked}"), "");
    let pass = uploads(&sandbox, &["unit"]);
    let fail = uploads(&sandbox, &["live", "--set", "model=broken"]);
    let blocked = uploads(&sandbox, &["keyless"]);
    for (artifacts, conclusion, failed_job, code) in [
        (&fail, "failure", "live", 1),
        (&blocked, "failure", "keyless", 3),
        (&blocked, "failure", "record", 4),
        (&pass, "failure", "live", 4),
        (&vec![], "failure", "plan", 4),
        (&vec![], "success", "", 3),
        (&pass, "cancelled", "live", 130),
    ] {
        hub.state().actions.next = Run {
            stages: vec![(conclusion, vec![(failed_job, conclusion)])],
            artifacts: artifacts.clone(),
            ..Run::default()
        };
        sandbox.pretag(&["dispatch"]).exits(code).says(failed_job);
    }
}

#[test]
fn all_of_150_artifacts_come_through_the_store_that_refuses_a_token() {
    let values: Vec<_> = (1..150).collect();
    let config =
        format!("gates.unit.run = 'true'\ngates.many = {{ run = 'true', lanes.n = {values:?} }}");
    let (sandbox, hub) = project_at(&config, "/api/v3");
    let mut artifacts = uploads(&sandbox, &["--jobs", "4"]);
    artifacts.push(Artifact::new("coverage", b"not ours".to_vec()));
    hub.state().actions.next.artifacts = artifacts;
    let ran = sandbox.pretag(&["dispatch", "--format", "json"]).exits(0);
    assert_eq!(ran.json()["lanes"].as_array().unwrap().len(), 150);
    assert_eq!(count(&hub, "/zip"), 150);

    sandbox
        .pretag(&["show", "--run", "1"])
        .exits(0)
        .says("many/149");
    assert_eq!(
        count(&hub, "/zip"),
        150,
        "what is here already is not fetched again"
    );
    std::fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    let shown = sandbox
        .pretag(&["show", "--run", "1", "--format", "json"])
        .exits(0);
    assert_eq!(shown.json()["lanes"].as_array().unwrap().len(), 150);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.pretag(&["check"]).exits(0);
}

#[test]
fn after_a_re_run_the_newer_attempt_decides_whatever_its_id_and_name() {
    let (sandbox, hub) = project();
    let first = uploads(&sandbox, &["live/alpha", "--set", "model=broken"]).remove(0);
    let second = uploads(&sandbox, &["live/alpha"]).remove(0);
    let second = Artifact::new(&first.name, second.zip);
    hub.state().actions.next = Run {
        reruns: 1,
        artifacts: vec![second, first],
        ..Run::default()
    };
    let ran = sandbox.pretag(&["dispatch", "--format", "json"]).exits(0);
    assert_eq!(ran.json()["lanes"].as_array().unwrap().len(), 1);
    assert_eq!(ran.lane("live/alpha")["outcome"], "pass");
    sandbox
        .pretag(&["show", "--run", "1"])
        .exits(0)
        .says("pass");
    sandbox.pretag(&["record"]).exits(0);
    assert_eq!(
        files_under(&sandbox.path(".pretag/records")).len(),
        2,
        "the failure stays on record"
    );
}

#[test]
fn an_expired_or_altered_artifact_is_named_and_costs_none_of_the_others() {
    let (sandbox, hub) = project();
    let mut artifacts = uploads(&sandbox, &[]);
    let [unit, expired, altered] = [0, 1, 2].map(|place| artifacts[place].name.clone());
    artifacts[1].expired = true;
    artifacts[2].zip.push(0);
    hub.state().actions.next.artifacts = artifacts;
    for (args, code) in [(&["dispatch"][..], 4), (&["show", "--run", "1"], 4)] {
        let ran = sandbox.pretag(args).exits(code).never_says(&unit);
        let ran = ran.says(&format!("{expired}: it has expired"));
        let ran = ran.says(&format!("{altered}: the download does not match"));
        assert!(
            ran.stdout.contains("unit")
                && !ran.stdout.replace("missing live/", "").contains("live/"),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn an_error_body_is_never_taken_for_a_download() {
    let (sandbox, hub) = project();
    hub.fault_on("GET", "/zip", Fault::Refuse(410, "Gone"));
    sandbox.pretag(&["dispatch"]).exits(4).says("has expired");
    hub.fault_on("GET", "/zip", Fault::Refuse(404, "Not Found"));
    sandbox.pretag(&["show", "--run", "1"]).exits(4).says("404");
    assert_eq!(
        files_under(&sandbox.path("pretag-receipts")).len(),
        1,
        "only .gitignore"
    );
    sandbox
        .pretag(&["show", "--run", "77"])
        .exits(4)
        .says("actions/runs/77");
}

#[test]
fn receipts_are_found_under_any_name_that_another_workflow_gave_them() {
    let (sandbox, hub) = project();
    let mut artifacts = uploads(&sandbox, &["unit"]);
    (artifacts[0].name, artifacts[0].digest) = ("../evidence".into(), None);
    artifacts.push(Artifact::new("sources", zip_of(&sandbox.path("src"))));
    hub.state().actions.runs.push(Run {
        artifacts,
        ..Run::default()
    });
    sandbox
        .pretag(&["show", "--run", "1"])
        .exits(0)
        .says("unit");
    sandbox.pretag(&["record"]).exits(0);
}

#[test]
fn each_version_and_release_keeps_its_own_result() {
    let config = r#"
        releases.supported = 2
        tools.cli = { install = 'echo "$TOOL_VERSION" >"$TOOL_DIR/number"', version = 'cat "$LANE_TOOLS_CLI/number"', latest = "echo 2.0.0" }
        gates.unit = { tools = ["cli"], run = 'grep -q 2.0.0 "$LANE_TOOLS_CLI/number"' }
    "#;
    let (sandbox, hub) = project_at(config, "");
    for tag in ["v1.0.0", "v1.1.0"] {
        sandbox
            .pretag(&["seal", tag, "HEAD", "--unready=For the test"])
            .exits(0);
        sandbox.commit();
    }
    let selection = ["--supported", "--with=cli@1.0.0", "--with=cli@2.0.0"];
    hub.state().actions.next = Run {
        stages: vec![("failure", vec![("unit", "failure")])],
        artifacts: uploads(&sandbox, &selection),
        ..Run::default()
    };
    let ran = sandbox.pretag(&[&["dispatch", "--format=json"], &selection[..]].concat());
    let json = ran.exits(1).json();
    let lanes = json["lanes"].as_array().unwrap().iter();
    let releases: Vec<_> = lanes.map(|lane| lane["release"].clone()).collect();
    assert_eq!(releases, ["v1.1.0", "v1.1.0", "v1.0.0", "v1.0.0"]);
    let inputs = hub.state().actions.runs[0].inputs.clone();
    assert_eq!(
        [&inputs["supported"], &inputs["with"]],
        ["true", "cli@1.0.0 cli@2.0.0"]
    );
}
