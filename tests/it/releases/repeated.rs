//! What a second `seal` says, before and after the tag, and what `check TAG` says then.

use crate::standin::StandIn;
use crate::support::Sandbox;

const SEAL: &str = ".pretag/releases/v1.0.0.json";

/// `live` fails while the file `outage` exists beside the repository.
const CONFIG: &str = "
[profiles]
smoke = ['unit']
[gates.unit]
run = 'true'
[gates.live]
run = 'test ! -e ../outage'
";

impl Sandbox {
    fn seal_again(&self, options: &[&str]) -> crate::support::Ran {
        self.pretag(&[&["seal", "v1.0.0"], options].concat())
    }

    fn record_outage(&self) {
        self.shell("touch ../outage; pretag run live || true; rm ../outage; pretag record");
    }
}

fn tested() -> Sandbox {
    let sandbox = Sandbox::new(CONFIG);
    sandbox.run_and_commit(&[]);
    sandbox
}

#[test]
fn until_the_tag_exists_the_commit_is_judged_again() {
    let sandbox = tested();
    sandbox
        .seal_again(&[])
        .exits(0)
        .says("Next: git tag v1.0.0 ");
    let first = sandbox.read(SEAL);
    sandbox.shell("pretag run; pretag record");
    sandbox.seal_again(&[]).exits(0).says("sealed already");
    assert_eq!(sandbox.read(SEAL), first);

    sandbox.shell("touch ../outage; pretag run live || true; rm ../outage");
    sandbox
        .seal_again(&[])
        .exits(1)
        .says("An earlier seal is there");
    sandbox.seal_again(&["--zip", "../v1.zip"]).exits(1);
    assert_eq!(sandbox.read(SEAL), first);

    sandbox.shell("pretag run live; pretag record");
    sandbox
        .seal_again(&[])
        .exits(0)
        .says("the seal is replaced");
    sandbox
        .seal_again(&["--notes"])
        .says("after it had failed once");
    sandbox.has_released(&["v1.0.0"]);
}

#[test]
fn success_is_never_for_options_that_were_not_judged() {
    let sandbox = tested();
    sandbox.record_outage();
    sandbox.seal_again(&["--profile=smoke"]).exits(0);
    sandbox.seal_again(&[]).exits(1);
    sandbox.seal_again(&["--unready=late"]).exits(0);
    assert_eq!(sandbox.seals()[0]["profile"], serde_json::Value::Null);
    sandbox.seal_again(&[]).exits(1);

    sandbox.git(&["tag", "v1.0.0"]);
    let shipped = sandbox.read(SEAL);
    sandbox.seal_again(&[]).exits(1);
    sandbox.seal_again(&["--unready=late"]).exits(0);
    sandbox
        .seal_again(&["--profile=smoke"])
        .exits(0)
        .says("keeps the options");
    sandbox.seal_again(&["--zip", "../v1.zip"]).exits(0);
    assert_eq!(sandbox.read(SEAL), shipped);
    sandbox
        .pretag(&["check", "v1.0.0"])
        .exits(1)
        .says("as not ready");
}

#[test]
fn a_release_that_may_have_shipped_keeps_its_seal() {
    let sandbox = tested();
    let released = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.seal_again(&[]).exits(0);
    sandbox.commit();
    sandbox.shell("pretag seal v1.1.0");
    sandbox
        .seal_again(&[&released, "--profile=smoke"])
        .exits(2)
        .says("a later release builds on it");
    sandbox.shell("git clone -q --depth 2 file://$PWD ../shallow");
    sandbox
        .pretag(&[
            "-C",
            "../shallow",
            "seal",
            "v1.0.0",
            &released,
            "--profile=smoke",
        ])
        .exits(2)
        .says("shallow clone");
}

#[test]
fn a_seal_in_the_bot_pr_is_replaced_only_until_origin_has_the_tag() {
    let sandbox = tested();
    let hub = StandIn::start(&sandbox);
    let sandbox = hub.connect(sandbox);
    let proposed = || hub.git(&["show", &format!("pretag-records/main:{SEAL}")]);
    sandbox.seal_again(&["--pr", "--profile=smoke"]).exits(0);
    sandbox.seal_again(&["--pr"]).exits(0).says("replaced");
    let shipped = proposed();
    assert!(!shipped.contains("smoke"), "{shipped}");

    sandbox.shell("touch ../outage; pretag run live || true; pretag record --pr");
    sandbox.seal_again(&["--pr"]).exits(1);
    sandbox.git(&["push", "-q", "origin", "HEAD:refs/tags/v1.0.0"]);
    sandbox.seal_again(&["--pr"]).exits(0);
    assert_eq!(proposed(), shipped);
}

#[test]
fn after_a_local_seal_the_suggested_commands_mend_the_bot_pr() {
    let sandbox = tested();
    let hub = StandIn::start(&sandbox);
    let sandbox = hub.connect(sandbox);
    sandbox.shell("pretag run --out ../receipts; pretag record --pr ../receipts");
    sandbox.shell("git fetch -q origin; git branch -q -u origin/main");
    let sealed = sandbox.seal_again(&[]).exits(0).says("pretag record --pr");
    for line in sealed.stdout.lines() {
        if let Some(command) = line.strip_prefix("Next: ") {
            sandbox.shell(command);
        }
    }
    hub.merge(1);
    sandbox.git(&["pull", "-q", "--ff-only"]);
    sandbox.has_released(&["v1.0.0"]);
}

#[test]
fn check_of_a_sealed_tag_gives_the_sealed_verdict_and_what_came_later() {
    let sandbox = Sandbox::new(CONFIG);
    sandbox.shell("pretag run; pretag record; pretag seal v1.0.0; git tag v1.0.0");
    let check = |options: &[&str]| sandbox.pretag(&[&["check", "v1.0.0"], options].concat());
    check(&[])
        .exits(0)
        .says("was sealed at")
        .never_says("Learned later");
    sandbox.commit();

    sandbox.record_outage();
    sandbox.shell(r#"pretag retract "$(ls .pretag/records/unit-*)" --note 'A stub answered'"#);
    check(&[])
        .exits(0)
        .says("Learned later:\n- unit: its pass of")
        .says("- live: fail on");
    let json = check(&["--format=json"]).json();
    assert_eq!(json["sealed"]["learned_later"][1]["outcome"], "fail");
    sandbox.seal_again(&[]).exits(0);
    // Other options, or the commit's id, ask another question.
    check(&["--require=live"]).exits(1);
    sandbox.pretag(&["check", "v1.0.0^{}"]).exits(1);

    sandbox.edit(SEAL, "\"state\": \"pass\"", "\"state\": \"waived\"");
    check(&[]).exits(1).says("does not hold");
}

#[test]
fn a_name_that_contradicts_the_commits_version_is_pointed_out() {
    let sandbox = Sandbox::new(&format!("vars.release = '1.0.0'\n{CONFIG}"));
    sandbox.run_and_commit(&[]);
    sandbox.seal_again(&[]).exits(0).never_says("warning");
    sandbox.pretag(&["seal", "v7.0.0"]).says("is version 1.0.0");
}
