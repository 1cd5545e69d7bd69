//! `doctor`, against the stand-in.

use crate::standin::{Fault, StandIn, TOKEN};
use crate::support::Sandbox;
use crate::workflow::{ACTION, with_workflow};

const CONFIG: &str = r#"
[secrets.SPARE_KEY]
optional = true

[gates.unit]
secrets = ["Plain_Key", "SPARE_KEY"]
run = "true"

[gates.live]
secrets = ["LIVE_KEY"]
environment = "Live models"
run = "true"
"#;

/// With the workflow pushed, and all that `CONFIG` needs.
fn set_up(config: &str) -> (Sandbox, StandIn) {
    let sandbox = Sandbox::new(config);
    sandbox.pretag(&["workflow", "--action", "./tool"]).exits(0);
    sandbox.commit();
    let hub = StandIn::start(&sandbox);
    // The one that counts is on the second page.
    let others = (0..100).map(|n| format!("KEY_{n}"));
    hub.state().settings.secrets = others.chain(["PLAIN_KEY".into()]).collect();
    hub.state().settings.environments = vec![("live models", vec!["LIVE_KEY".into()])];
    (hub.connect(sandbox), hub)
}

/// What is not ok, as `STATUS CHECK [NAME]`.
#[track_caller]
fn complaints(sandbox: &Sandbox, exit: i32) -> Vec<String> {
    let report = sandbox
        .pretag(&["doctor", "--format=json"])
        .exits(exit)
        .json();
    let checks = report["checks"].as_array().unwrap().iter();
    let line = |check: &serde_json::Value| {
        assert!(check["remedy"].is_string(), "{check}");
        let words = ["status", "check", "name"].map(|key| check[key].as_str());
        let words = words
            .into_iter()
            .flatten()
            .filter(|it| !it.ends_with(".yml"));
        Vec::from_iter(words).join(" ")
    };
    checks.filter(|it| it["status"] != "ok").map(line).collect()
}

#[test]
fn a_repository_that_is_set_up_passes_and_nothing_is_written() {
    let (sandbox, hub) = set_up(CONFIG);
    sandbox
        .pretag(&["doctor", "-v"])
        .exits(0)
        .says("the secret LIVE_KEY for `Live models` is set in that environment")
        .says("acme/widget: 10 ok, 0 problems, 0 unknown.")
        .never_says(TOKEN);
    assert!(hub.requests().iter().all(|it| it.method == "GET"));
    assert_eq!(sandbox.git(&["status", "-s"]), "");
}

#[test]
fn a_new_repository_gets_every_remedy_at_once() {
    let sandbox = Sandbox::new(&format!("[record]\nauto-merge = true\n{CONFIG}"));
    let hub = StandIn::start(&sandbox);
    hub.state().forbids_pulls = true;
    hub.state().settings.is_actions_off = true;
    hub.git(&["branch", "pretag-records", "main"]);
    hub.connect(sandbox)
        .pretag(&["doctor"])
        .exits(1)
        .says("run `pretag workflow`")
        .says("not on the default branch, main")
        .says("Actions is off")
        .says("Allow GitHub Actions to create and approve pull requests")
        .says("rename or delete `pretag-records`")
        .says("Allow auto-merge")
        .says("no environment `Live models`")
        .says("gh secret set LIVE_KEY --env 'Live models'")
        .says("gh secret set Plain_Key")
        .says("1 ok, 9 problems, 0 unknown");
}

#[test]
fn the_workflow_must_be_current_here_and_on_the_default_branch_and_enabled() {
    let (sandbox, hub) = set_up(&format!(
        "[workflow]\nfile = '.github/workflows/gates.yml'\n{CONFIG}"
    ));
    sandbox.edit("pretag.toml", "[gates.live]", "[gates.renamed]");
    assert_eq!(
        complaints(&sandbox, 1),
        ["problem workflow", "problem default-branch"]
    );
    sandbox.pretag(&["workflow"]).exits(0);
    sandbox.commit();
    sandbox.git(&["push", "-q", "origin", "main:feature"]);
    assert_eq!(complaints(&sandbox, 1), ["problem default-branch"]);
    sandbox.git(&["push", "-q", "origin", "main"]);
    assert!(complaints(&sandbox, 0).is_empty());
    hub.state().settings.workflow_state = Some("disabled_inactivity");
    hub.state().settings.allowed_actions = Some("selected");
    assert_eq!(
        complaints(&sandbox, 1),
        ["problem workflow-enabled", "unknown actions"]
    );
}

#[test]
fn what_the_token_cannot_see_is_unknown_whether_or_not_it_is_there() {
    let (sandbox, hub) = set_up(CONFIG);
    for (hidden, expected) in [
        (
            "administration",
            &["unknown actions", "unknown pull-requests"][..],
        ),
        ("secrets", &["unknown secret Plain_Key"]),
        ("environments", &["unknown secret LIVE_KEY"]),
        (
            "actions",
            &[
                "unknown workflow-enabled",
                "unknown environment Live models",
            ],
        ),
    ] {
        hub.state().settings.hidden = vec![hidden];
        assert_eq!(complaints(&sandbox, 3), expected, "{hidden}");
    }
    hub.state().settings.hidden = vec!["secrets"];
    hub.state().settings.environments[0].1.clear();
    assert_eq!(
        complaints(&sandbox, 3),
        ["unknown secret LIVE_KEY", "unknown secret Plain_Key"]
    );
    hub.fault_at(1, Fault::Refuse(401, "Bad credentials"));
    sandbox.pretag(&["doctor"]).exits(4).says("still valid");
}

#[test]
fn a_secret_counts_only_where_its_job_can_read_it() {
    let options = "[workflow]\ntoken-secret = 'BOT_TOKEN'\nrecord-environment = 'bot'\n";
    let (sandbox, hub) = set_up(&format!("{options}{CONFIG}"));
    hub.state().forbids_pulls = true;
    hub.state().settings.secrets.clear();
    hub.state().settings.organisation_secrets = Some(vec!["LIVE_KEY".into()]);
    hub.state().settings.environments = vec![
        ("live models", vec!["PLAIN_KEY".into(), "BOT_TOKEN".into()]),
        ("bot", Vec::new()),
    ];
    assert_eq!(
        complaints(&sandbox, 1),
        [
            "problem secret BOT_TOKEN",
            "problem secret LIVE_KEY",
            "problem secret Plain_Key"
        ]
    );
}

#[test]
fn a_setups_secret_is_wanted_and_one_that_it_may_export_is_unknown() {
    let (sandbox, _hub) = set_up(
        r#"
[gates.cloud]
secrets = ["EXPORTED"]
setup = [{ run = "python secrets.py", env = { A = "${{ secrets.LOGIN }}", B = "${{ secrets.GITHUB_TOKEN }}" } }]
run = "true"
"#,
    );
    assert_eq!(
        complaints(&sandbox, 1),
        ["unknown secret EXPORTED", "problem secret LOGIN"]
    );
}

#[test]
fn a_secret_that_any_branch_can_read_does_not_do_for_a_job_with_an_environment() {
    let (sandbox, hub) = set_up(CONFIG);
    hub.state().settings.environments[0].1.clear();
    hub.state().settings.secrets.push("LIVE_KEY".into());
    let said = sandbox.pretag(&["doctor"]).exits(1);
    said.says("only in the repository, where any branch can read it")
        .says("gh secret set LIVE_KEY --env 'Live models'");
    hub.state().settings.hidden = vec!["environments"];
    assert_eq!(complaints(&sandbox, 3), ["unknown secret LIVE_KEY"]);
}

#[test]
fn attestations_need_the_right_id_and_in_private_an_enterprise_and_a_recent_root() {
    let trust = "[trust]\nworkflow = { repository = 'acme/widget', repository-id = 1, refs = ['refs/heads/main'] }\n";
    let (sandbox, hub) = set_up(&format!("{trust}[gates.a]\nrun = 'true'"));
    assert!(complaints(&sandbox, 0).is_empty());
    sandbox.edit("pretag.toml", "id = 1", "id = 2");
    let said = sandbox.pretag(&["doctor"]).exits(1);
    said.says("write `repository-id = 1`");
    sandbox.edit("pretag.toml", "id = 2", "id = 1");

    // The built-in root, with every authority beginning on the given day.
    let begin_roots = |day: &str| {
        let root =
            sigstore_verify::trust_root::SigstoreInstance::GitHub.embedded_trusted_root_json();
        let periods = regex::Regex::new(r#""validFor": \{[^}]*"#).unwrap();
        let period = format!(r#""validFor": {{ "start": "{day}T00:00:00Z""#);
        sandbox.write("root.json", &*periods.replace_all(root, period));
    };
    sandbox.edit("pretag.toml", "[trust]", "[trust]\nroot = 'root.json'");
    begin_roots(&chrono::Utc::now().date_naive().to_string());
    hub.state().settings.is_private = true;
    assert_eq!(complaints(&sandbox, 1), ["problem attestations"]);
    hub.state().settings.organisation_secrets = Some(Vec::new());
    assert_eq!(complaints(&sandbox, 3), ["unknown attestations"]);
    hub.state().settings.plan = Some("team");
    assert_eq!(complaints(&sandbox, 1), ["problem attestations"]);
    hub.state().settings.plan = Some("enterprise");
    assert!(complaints(&sandbox, 0).is_empty());
    begin_roots("2026-01-01");
    let said = sandbox.pretag(&["doctor"]).exits(3);
    said.says("gh attestation trusted-root");
}

#[test]
fn on_the_free_plan_a_private_repository_has_no_environment_and_no_secret_of_its_organisation() {
    let (sandbox, hub) = set_up(CONFIG);
    hub.state().settings.secrets.clear();
    hub.state().settings.organisation_secrets = Some(vec!["PLAIN_KEY".into()]);
    assert!(complaints(&sandbox, 0).is_empty());
    hub.state().settings.is_private = true;
    assert_eq!(complaints(&sandbox, 3), ["unknown secret Plain_Key"]);
    hub.state().settings.plan = Some("free");
    assert_eq!(
        complaints(&sandbox, 1),
        [
            "problem environment Live models",
            "problem secret Plain_Key"
        ]
    );
    hub.state().settings.plan = Some("team");
    assert!(complaints(&sandbox, 0).is_empty());
}

#[test]
fn a_policy_of_pinned_actions_refuses_a_setup_that_names_a_tag() {
    let (sandbox, hub) = set_up("gates.a = { run = 'true', setup = [{ uses = 'acme/tool@v6' }] }");
    assert!(complaints(&sandbox, 0).is_empty());
    hub.state().settings.requires_pins = true;
    sandbox
        .pretag(&["doctor"])
        .exits(1)
        .says("unlike acme/tool");
    let (pinned, hub) = set_up(CONFIG);
    hub.state().settings.requires_pins = true;
    assert!(complaints(&pinned, 0).is_empty());
}

#[test]
fn the_action_must_exist_and_a_private_one_must_be_shared_with_a_private_repository() {
    let sandbox = with_workflow("gates.a.run = 'true'");
    let hub = StandIn::start(&sandbox);
    let sandbox = hub.connect(sandbox);
    let doctor = |exit, said| sandbox.pretag(&["doctor"]).exits(exit).says(said);
    doctor(0, "may use it");
    hub.state().settings.action_access = Some("user");
    doctor(1, "no public repository can use it");
    hub.state().settings.is_private = true;
    doctor(0, "may use it");
    hub.state().settings.action_access = Some("none");
    doctor(1, "shared with no other repository");

    for (old, new, exit, said) in [
        ("@0123", "@9999", 1, "no such commit"),
        ("/pretag", "/pertag", 3, "cannot find"),
    ] {
        let action = ACTION.replace(old, new);
        sandbox.pretag(&["workflow", "--action", &action]).exits(0);
        sandbox.commit();
        sandbox.git(&["push", "-q", "origin", "main"]);
        doctor(exit, said);
    }
}

#[test]
fn auto_merge_needs_a_token_that_starts_workflows() {
    let (sandbox, hub) = set_up("record.auto-merge = true\ngates.a.run = 'true'");
    hub.state().auto_merges = vec!["SQUASH"];
    sandbox
        .pretag(&["workflow"])
        .exits(0)
        .says("set `app` or `token-secret`");
    assert_eq!(complaints(&sandbox, 1), ["problem auto-merge"]);

    let (sandbox, hub) = set_up(
        "record.auto-merge = true\nworkflow.token-secret = 'PLAIN_KEY'\ngates.a.run = 'true'",
    );
    hub.state().auto_merges = vec!["SQUASH"];
    sandbox.pretag(&["workflow"]).exits(0).never_says("warning");
    assert!(complaints(&sandbox, 0).is_empty());
}
