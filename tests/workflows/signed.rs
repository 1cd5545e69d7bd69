//! The generated workflow signs what it records.

use serde_json::Value;

use crate::act::{Act, WORKFLOW};
use crate::generated::{merge, publish, states};
use crate::sigstore::Sigstore;
use crate::standin::{REPOSITORY, StandIn};
use crate::support::Sandbox;

fn attesting(gate: &str) -> (Sandbox, Sigstore, StandIn) {
    let sandbox = Sandbox::new(&format!(
        "[trust]\nroot = 'trusted_root.jsonl'\n\
         workflow = {{ repository = '{REPOSITORY}', repository-id = 42, refs = ['refs/heads/main'] }}\n\
         [gates.live]\nevidence = 'workflow'\n{gate}"
    ));
    let sigstore = Sigstore::start(&sandbox);
    sandbox.write("trusted_root.jsonl", sigstore.root(&sandbox));
    let hub = publish(&sandbox);
    (sandbox, sigstore, hub)
}

fn signer(sandbox: &Sandbox) -> Value {
    sandbox
        .pretag(&["check", "HEAD", "--format", "json"])
        .exits(0)
        .lane("live")["signer"]
        .take()
}

#[test]
fn the_workflows_pass_counts_and_a_laptops_does_not() {
    let (sandbox, sigstore, hub) = attesting("run = 'true'");
    Act::new(&sandbox, &hub, 1)
        .env("SIGSTORE_URL", &sigstore.url)
        .env("SIGSTORE_REPOSITORY_ID", "42")
        .env("SIGSTORE_WORKFLOW", WORKFLOW)
        .dispatch(WORKFLOW)
        .exits(0);
    merge(&sandbox, &hub);
    assert_eq!(
        signer(&sandbox),
        format!("{REPOSITORY}/{WORKFLOW}@refs/heads/main")
    );
    sandbox.pretag(&["record", "--check"]).exits(0);

    sandbox.write("src/app.txt", "two\n");
    sandbox.commit();
    sandbox.run(&[]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    assert_eq!(states(&sandbox), ["live untrusted"]);
}

#[test]
fn a_failed_attestation_costs_no_record() {
    let (sandbox, _, hub) = attesting("lanes = { exit = [0, 1] }\nrun = 'exit $LANE_EXIT'");
    let act = Act::new(&sandbox, &hub, 1).env("SIGSTORE_URL", "http://127.0.0.1:1");
    act.dispatch(WORKFLOW).exits(1).never_says("No such file");
    merge(&sandbox, &hub);
    assert_eq!(states(&sandbox), ["live/0 untrusted", "live/1 fail"]);
}

#[test]
fn the_record_job_signs_with_its_key_but_no_waiver() {
    let sandbox = Sandbox::new(
        "[trust]\nsigners = 'signers'\n[workflow]\nsign-key-secret = 'SIGNING'\n\
         [gates.live]\nevidence = 'signed'\nrun = 'true'\n\
         [gates.rare]\nevidence = 'signed'\nwhen = 'requested'\nrun = 'true'",
    );
    sandbox.make_key("job");
    sandbox.write(
        "signers",
        format!("record-job {}", sandbox.read("../job.pub")),
    );
    let hub = publish(&sandbox);
    let key = sandbox.read("../job");
    let private = key.lines().nth(4).unwrap();
    let act = Act::new(&sandbox, &hub, 1).secret("SIGNING", key.trim());
    act.dispatch(WORKFLOW).exits(0).never_says(private);
    let holders = act
        .environments()
        .into_iter()
        .filter(|env| env.contains(private));
    assert_eq!(
        holders
            .map(|env| env.contains("GITHUB_JOB=record\n"))
            .collect::<Vec<_>>(),
        [true]
    );

    let act = Act::new(&sandbox, &hub, 2).secret("SIGNING", key.trim());
    let waive = act
        .input("lanes", "rare")
        .input("attest", "waive")
        .input("note", "down");
    waive.dispatch(WORKFLOW).exits(0).says("does not count");
    merge(&sandbox, &hub);
    assert_eq!(signer(&sandbox), "record-job");
    let required = sandbox.pretag(&["check", "--require", "rare", "--format", "json"]);
    assert_eq!(required.exits(1).lane("rare")["state"], "untrusted");
}
