//! `evidence` and `waivers`.

use serde_json::Value;

use super::{ALICE, LIVE, MATRIX, TRUST, project, signed_live};
use crate::support::Sandbox;

const WORKFLOW: &str =
    "workflow = { repository = 'acme/widget', repository-id = 42, refs = ['refs/heads/main'] }\n";

#[test]
fn an_untrusted_pass_is_absent_and_any_fail_counts() {
    let sandbox = signed_live();
    sandbox.run_as(None);
    assert_eq!(
        sandbox.live_is("untrusted").exits(1).lane("live")["signer"],
        Value::Null
    );
    let page = sandbox.read(MATRIX);
    assert!(
        page.contains("untrusted") && !page.contains("pass"),
        "{page}"
    );

    // It hides no older pass, and clears no fail.
    sandbox.run_as(Some("alice"));
    sandbox.run_as(Some("mallory"));
    assert_eq!(
        sandbox.live_is("pass").exits(0).lane("live")["signer"],
        ALICE
    );
    sandbox.write("../fails", "");
    sandbox.run_as(None);
    std::fs::remove_file(sandbox.outside("fails")).unwrap();
    sandbox.run_as(Some("mallory"));
    sandbox.live_is("fail").exits(1);
    assert_eq!(
        sandbox.read(MATRIX).matches("✅").count(),
        1,
        "only Alice's, in the history"
    );
}

#[test]
fn only_an_advisory_lane_may_be_untrusted() {
    let sandbox = signed_live();
    sandbox.run_as(None);
    let config = sandbox.read("pretag.toml");
    for (policy, exit) in [("must-record", 1), ("advisory", 0)] {
        sandbox.write("pretag.toml", format!("{config}policy = '{policy}'\n"));
        sandbox.commit();
        sandbox.live_is("untrusted").exits(exit);
    }
    // The rule is in no fingerprint.
    sandbox.write("pretag.toml", LIVE);
    sandbox.live_is("pass").exits(0);
}

#[test]
fn a_need_is_not_met_by_an_untrusted_pass() {
    let sandbox = project(&format!(
        "{LIVE}evidence = 'signed'\n[gates.after]\nneeds = ['live']\nwatch = ['src']\nrun = 'true'\n"
    ));
    sandbox.run(&["live"]).exits(0);
    sandbox.record_as(None);
    assert_ne!(
        sandbox
            .run(&["after", "--exact", "--out", "../a"])
            .lane("after")["outcome"],
        "pass"
    );
    // A later job of the same run is not kept waiting for the signature.
    sandbox.run(&["live", "--out", "../earlier"]).exits(0);
    sandbox
        .run(&[
            "after",
            "--exact",
            "--needs-from",
            "../earlier",
            "--out",
            "../b",
        ])
        .exits(0);
    sandbox.run(&["live"]).exits(0);
    sandbox.record_as(Some("alice"));
    sandbox.run(&["after", "--exact"]).exits(0);
}

#[test]
fn an_untrusted_pass_on_a_newer_version_outranks_nothing() {
    let sandbox = project(&format!(
        "[tools.cli]\nversion = 'cat ../version'\ntrack = 'minor'\n\
         [[targets]]\nkind = 'matrix'\nfile = 'docs/compatibility.md'\n\
         [[targets]]\nkind = 'block'\nfile = 'list.md'\nname = 'all'\n\
         template = '{{% for it in records + lanes %}}{{{{ it.tools.cli }}}} {{{{ it.signer }}}};{{% endfor %}}'\n\
         {LIVE}evidence = 'signed'\ntools = ['cli']\n"
    ));
    sandbox.write("list.md", "<!-- pretag:all -->\n<!-- /pretag:all -->\n");
    sandbox.write("../version", "9.9.0");
    sandbox.run_as(Some("mallory"));
    // A waiver takes the highest version before it, and would hide every later fail below that.
    sandbox
        .pretag(&["attest", "live", "--waive", "--note", "down"])
        .exits(0);
    sandbox.record_as(Some("alice"));
    sandbox.write("../version", "2.1.0");
    sandbox.write("../fails", "");
    sandbox.run_as(None);
    sandbox.live_is("fail").exits(1);
    for page in [MATRIX, "list.md"].map(|path| sandbox.read(path)) {
        assert!(
            page.contains("2.1.0") && page.contains("alice") && !page.contains("9.9"),
            "{page}"
        );
    }
}

#[test]
fn each_rule_takes_its_own_waivers() {
    let sandbox = project(LIVE);
    let waive = |key, by| {
        sandbox
            .pretag(&["attest", "live", "--waive", "--note", "down", "--by", by])
            .exits(0);
        sandbox.record_as(key);
    };
    let states = |wanted: [&str; 5]| {
        let rules = [
            "",
            "evidence = 'signed'",
            "waivers = 'signed'",
            "evidence = 'signed'\nwaivers = 'any'",
            "waivers = 'never'",
        ];
        for (rule, state) in rules.into_iter().zip(wanted) {
            sandbox.write("pretag.toml", format!("{TRUST}{LIVE}{rule}\n"));
            sandbox.live_is(state).exits((state == "untrusted").into());
        }
        sandbox.git(&["checkout", "-q", "."]);
    };
    waive(None, "Bob");
    states(["waived", "untrusted", "untrusted", "waived", "untrusted"]);
    waive(Some("alice"), "Bob");
    states(["waived", "waived", "waived", "waived", "untrusted"]);
    sandbox
        .pretag(&["check"])
        .says("claimed to be attested by Bob")
        .says("who claims it is Bob's waiver");
    waive(Some("alice"), ALICE);
    sandbox
        .pretag(&["check"])
        .exits(0)
        .never_says("claim ")
        .never_says("claims")
        .never_says("claimed");
}

#[test]
fn a_person_cannot_sign_for_the_workflow() {
    let sandbox = project(&format!("{WORKFLOW}{LIVE}evidence = 'workflow'\n"));
    sandbox.run(&[]).exits(0);
    sandbox.live_is("missing").says("pretag dispatch live");
    sandbox
        .record_as(Some("alice"))
        .says("must be signed by the workflow");
    sandbox.live_is("untrusted").exits(1);
}

#[test]
fn a_rule_that_nobody_could_meet_is_refused() {
    let workflow = |old, new| format!("[trust]\n{}{LIVE}", WORKFLOW.replace(old, new));
    let sandbox = Sandbox::new(LIVE);
    for (config, message) in [
        (format!("{LIVE}evidence = 'signed'"), "no pass could count"),
        (
            format!("{TRUST}{LIVE}evidence = 'workflow'"),
            "add `workflow`",
        ),
        (format!("{LIVE}waivers = 'signed'"), "no waiver could count"),
        (
            format!("{TRUST}root = 'root.json'\n{LIVE}"),
            "means nothing without",
        ),
        (
            format!("[trust]\nsigners = '../keys'\n{LIVE}"),
            "inside the repository",
        ),
        (
            workflow("refs/heads/main", "main"),
            "neither a branch nor a tag",
        ),
        (workflow("'refs/heads/main'", ""), "no run could count"),
        (workflow("acme/", ""), "OWNER/REPO"),
        (
            format!("[trust]\nroot = 'src/app.txt'\n{WORKFLOW}{LIVE}"),
            "not JSON",
        ),
    ] {
        sandbox.write("pretag.toml", config);
        sandbox.pretag(&["check"]).exits(2).says(message);
    }
}

#[test]
fn a_branch_cannot_change_the_rules_that_judge_it() {
    let sandbox = signed_live();
    sandbox.git(&["checkout", "-q", "-b", "topic"]);
    let protected =
        || sandbox.pretag(&["check", "HEAD", "--config-from", "main", "--format", "json"]);
    sandbox.write(
        ".github/allowed_signers",
        format!("{ALICE} {}", sandbox.read("../mallory.pub")),
    );
    sandbox.commit();
    sandbox.run_as(Some("mallory"));
    sandbox.judged().exits(0);
    assert_eq!(protected().exits(1).lane("live")["state"], "untrusted");

    // The content is still the judged commit's, and that needs no config of its own.
    sandbox.run_as(Some("alice"));
    sandbox.git(&["rm", "-q", "pretag.toml"]);
    sandbox.commit();
    assert_eq!(protected().exits(0).lane("live")["signer"], ALICE);
    sandbox.write("src/app.txt", "two\n");
    sandbox.commit();
    assert_eq!(protected().exits(1).lane("live")["state"], "stale");
    sandbox
        .pretag(&["check", "--config-from", "nowhere"])
        .exits(2);
}
