//! What `[trust]` and `sign-key-secret` add to the workflow.

use super::{WORKFLOW, with_workflow};

const GATE: &str = "[gates.live]\nrun = 'true'\nsecrets = ['API_KEY']\n";
const TRUST: &str = "[trust]\nworkflow = { repository = 'acme/widget', repository-id = 42, refs = ['refs/heads/main'] }\n";

#[test]
fn only_the_record_job_can_sign() {
    let sandbox = with_workflow(GATE);
    let wiring = || {
        sandbox
            .read(WORKFLOW)
            .lines()
            .find(|line| line.contains("wiring:"))
            .unwrap()
            .to_owned()
    };
    for (config, added) in [
        (TRUST, "id-token: write"),
        (
            "[workflow]\nsign-key-secret = 'SIGNING'\n",
            "secrets.SIGNING",
        ),
    ] {
        let before = wiring();
        sandbox.write("pretag.toml", format!("{config}{GATE}"));
        sandbox.pretag(&["workflow"]).exits(0).never_says("warning");
        assert_ne!(
            wiring(),
            before,
            "so that no run pays for results that it cannot sign"
        );
        let text = sandbox.read(WORKFLOW);
        let (_, record) = text.split_once("\n  record:\n").unwrap();
        assert_eq!(
            (text.matches(added).count(), record.matches(added).count()),
            (1, 1)
        );
    }
}

#[test]
fn what_would_spoil_a_signature_is_pointed_out() {
    let sandbox = with_workflow(GATE);
    for (config, exit, said) in [
        (
            format!("[workflow]\nsign-key-secret = 'api_key'\n{GATE}"),
            2,
            "could then sign any record",
        ),
        (
            format!("{TRUST}{GATE}permissions = {{ id-token = 'write' }}"),
            0,
            "can attest any record",
        ),
        (
            format!("[trust]\nsigners = 'keys'\n{GATE}evidence = 'signed'"),
            0,
            "signs nothing",
        ),
    ] {
        sandbox.write("pretag.toml", config);
        sandbox.pretag(&["workflow"]).exits(exit).says(said);
    }
}
