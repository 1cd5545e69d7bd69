//! Which file `workflow` writes, and what it keeps of the one that is there.

use super::{ACTION, WORKFLOW, with_workflow};
use crate::support::{Sandbox, project_path};

const CHECKOUT: &str = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1";

fn replace_all(sandbox: &Sandbox, old: &str, new: &str) {
    let workflow = sandbox.read(WORKFLOW);
    assert!(workflow.contains(old), "{old}");
    sandbox.write(WORKFLOW, workflow.replace(old, new));
}

#[test]
fn a_second_config_needs_a_file_of_its_own() {
    let sandbox = with_workflow("gates.first.run = 'true'");
    let first = sandbox.read(WORKFLOW);
    let write = |keys: &str| {
        sandbox.write(
            "b/pretag.toml",
            format!("gates.second.run = 'true'\n{keys}"),
        );
        sandbox.pretag(&["workflow", "--config", "b/pretag.toml", "--action", ACTION])
    };
    write("").exits(2).says("the workflow of pretag.toml");
    sandbox.write(".github/workflows/ci.yml", "on: push");
    write("workflow.file = '.github/workflows/ci.yml'")
        .exits(2)
        .says("did not write");
    for file in [
        "b.yml",
        ".github/workflows/b/b.yml",
        ".github/workflows/../../b.yml",
        ".github/workflows/b",
    ] {
        write(&format!("workflow.file = '{file}'"))
            .exits(2)
            .says("would not find");
    }
    let fingerprint = || {
        sandbox
            .pretag(&["plan", "--config", "b/pretag.toml", "--format", "json"])
            .lane("second")["fingerprint"]
            .clone()
    };
    write("workflow.file = '.github/workflows/b.yml'")
        .exits(0)
        .says("Wrote .github/workflows/b.yml");
    assert!(
        sandbox
            .read(".github/workflows/b.yml")
            .contains("config: b/pretag.toml")
    );
    assert_eq!(sandbox.read(WORKFLOW), first);

    sandbox.commit();
    let before = fingerprint();
    sandbox.edit(".github/workflows/b.yml", "name: b\n", "name: c\n");
    assert_eq!(fingerprint(), before);

    // A config that has moved takes its workflow along.
    sandbox.git(&["mv", "pretag.toml", "moved.toml"]);
    sandbox
        .pretag(&["workflow", "--config", "moved.toml"])
        .exits(0);
}

#[test]
fn an_updated_pin_is_kept_until_the_config_names_another() {
    let config = format!(
        "workflow.action = '{ACTION}'\ngates.a = {{ run = 'true', setup = [{{ uses = 'acme/tool@v6' }}] }}"
    );
    let sandbox = with_workflow(&config);
    let updates = [
        (
            CHECKOUT,
            format!("actions/checkout@{} # v8.0.0", "a".repeat(40)),
        ),
        (ACTION, format!("acme/pretag@{}", "b".repeat(40))),
        ("acme/tool@v6", "acme/tool@v7".to_owned()),
    ];
    for (old, new) in &updates {
        replace_all(&sandbox, old, new);
        sandbox.pretag(&["workflow", "--check"]).exits(0);
    }
    sandbox.write("pretag.toml", format!("{config}\ngates.b.run = 'true'"));
    sandbox.pretag(&["workflow"]).exits(0).says("Wrote");
    let workflow = sandbox.read(WORKFLOW);
    assert!(
        updates
            .iter()
            .all(|(old, new)| workflow.contains(new) && !workflow.contains(old))
    );

    sandbox.edit("pretag.toml", "tool@v6", "tool@v5");
    sandbox.pretag(&["workflow"]).exits(0);
    assert!(sandbox.read(WORKFLOW).contains("acme/tool@v5"));

    for other in ["actions/checkout@main", "evil/checkout@v8"] {
        replace_all(&sandbox, "actions/checkout@", &format!("{other} # "));
        sandbox.pretag(&["workflow", "--check"]).exits(1);
        sandbox.pretag(&["workflow"]).exits(0);
    }
}

#[test]
fn the_pin_of_an_action_that_only_the_workflow_names_can_move_too() {
    let sandbox = with_workflow("gates.a.run = 'true'");
    replace_all(
        &sandbox,
        ACTION,
        &format!("acme/pretag@{} # v2", "b".repeat(40)),
    );
    sandbox.pretag(&["workflow", "--check"]).exits(0);
    sandbox.pretag(&["workflow", "--action", ACTION]).exits(0);
    assert!(sandbox.read(WORKFLOW).contains(ACTION));
}

#[test]
fn the_first_releases_workflow_has_drifted_until_it_is_written_anew() {
    let sandbox = Sandbox::empty();
    for file in ["pretag.toml", WORKFLOW] {
        let released = project_path("fixtures/released/017f70f/tested").join(file);
        sandbox.write(file, std::fs::read(released).unwrap());
    }
    sandbox
        .pretag(&["workflow", "--check"])
        .exits(1)
        .says("has drifted");
    sandbox.pretag(&["workflow"]).exits(0);
    sandbox.pretag(&["workflow", "--check"]).exits(0);
}

#[test]
fn a_schedule_that_github_or_pretag_could_not_follow_is_refused() {
    for (schedule, why) in [
        ("{ cron = '@daily' }", "minute, hour"),
        ("{ cron = '0 24 * * *' }", "minute, hour"),
        ("{ cron = '*/0 * * * *' }", "minute, hour"),
        (r#"{ cron = "0 0 * * 1'||secrets.X||'" }"#, "minute, hour"),
        (
            "{ cron = '0 0 * * *' }, { cron = '0  0 * * *' }",
            "two schedules",
        ),
        (
            "{ cron = '0 0 * * *', profile = 'night' }",
            "unknown profile",
        ),
    ] {
        let sandbox = Sandbox::new(&format!(
            "gates.a.run = 'true'\nworkflow.schedule = [{schedule}]"
        ));
        sandbox
            .pretag(&["plan"])
            .exits(2)
            .says(why)
            .says("pretag.toml:2");
    }
}

#[test]
fn the_status_workflow_follows_the_main_ones_pins_and_goes_with_its_key() {
    const STATUS: &str = ".github/workflows/pretag-status.yml";
    let gate = "gates.a.run = 'true'\n";
    let sandbox = with_workflow(&format!("{gate}workflow.status = ['main', '1.*']"));
    assert!(sandbox.read(STATUS).contains(r#"branches: [main, "1.*"]"#));
    let newer = format!("actions/checkout@{} # v8.0.0", "a".repeat(40));
    replace_all(&sandbox, CHECKOUT, &newer);
    sandbox
        .pretag(&["workflow", "--check"])
        .exits(1)
        .says(STATUS);
    sandbox.pretag(&["workflow"]).exits(0);
    assert!(sandbox.read(STATUS).contains(&newer));

    sandbox.write("pretag.toml", gate);
    sandbox.pretag(&["workflow"]).exits(0).says("Removed");
    assert!(!sandbox.path(STATUS).exists());

    sandbox.write(STATUS, "on: push");
    sandbox.pretag(&["workflow"]).exits(0);
    sandbox.write("pretag.toml", format!("{gate}workflow.status = ['main']"));
    sandbox.pretag(&["workflow"]).exits(2).says("rename it");
    assert_eq!(sandbox.read(STATUS), "on: push");
}
