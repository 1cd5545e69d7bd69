//! actionlint and zizmor on generated workflows. `.ci/lint` covers the project's own.

use crate::act::{ACTION, WORKFLOW};
use crate::support::{Ran, Sandbox};

const EVERY_OPTION: &str = r#"
[gates.unit]
run = "true"

[gates."live.v2"]
needs = ["unit", "look"]
cost = "paid"
lanes = { backend = ["alpha", "beta"] }
secrets = ["SHARED_KEY"]
max-parallel = 1
run = "true"

[gates.look]
checklist = ["It looks right"]

[gates.look-closer]
platform = "macos"
secrets = ["SHARED_KEY"]
checklist = ["It still looks right"]
steps = [{ run = "true" }]

[[overrides]]
where = { backend = "beta" }
secrets = ["BETA_KEY"]
environment = "paid calls"
runs-on = ["self-hosted", "linux"]

[record]
regenerate = { run = "true", writes = ["generated/**"] }

[workflow]
setup = "./.github/actions/setup"
"#;

#[track_caller]
fn lint(sandbox: &Sandbox) {
    Ran::of(sandbox.command("actionlint").arg(WORKFLOW)).exits(0);
    let zizmor = ["--offline", "--strict-collection", WORKFLOW];
    Ran::of(sandbox.command("zizmor").args(zizmor))
        .exits(0)
        .says("No findings");
}

#[test]
fn the_starter_workflow_is_clean() {
    let sandbox = Sandbox::empty();
    sandbox.pretag(&["init", "--action", ACTION]).exits(0);
    lint(&sandbox);
}

#[test]
fn workflows_with_every_option_are_clean() {
    for writer in [
        "",
        "token-secret = 'BOT'",
        "app = { client-id = 'Iv23x', key-secret = 'BOT' }",
        "token-secret = 'BOT'\nrecord-environment = 'records'",
    ] {
        let sandbox = Sandbox::new(&format!("{EVERY_OPTION}{writer}"));
        sandbox.pretag(&["workflow", "--action", ACTION]).exits(0);
        lint(&sandbox);
    }
}

/// The action's inputs are checked only when it is a local one.
#[test]
fn the_workflow_passes_only_inputs_that_the_action_has() {
    let sandbox = Sandbox::new(&format!("{EVERY_OPTION}token-secret = 'BOT'"));
    let action = std::fs::read(crate::support::project_path("action.yml")).unwrap();
    sandbox.write("pretag/action.yml", action);
    sandbox
        .pretag(&["workflow", "--action", "./pretag"])
        .exits(0);
    lint(&sandbox);
}
