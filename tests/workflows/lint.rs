//! actionlint, zizmor and GitHub's own parser on generated workflows. `.ci/lint` covers the project's own.

use crate::act::{ACTION, Act, WORKFLOW};
use crate::conditions::play;
use crate::generated::publish;
use crate::support::{Ran, Sandbox, project_path};

const EVERY_OPTION: &str = r#"
[gates.unit]
run = "true"

[gates."live.v2"]
needs = ["unit", "look"]
cost = "paid"
lanes = { backend = ["alpha", "beta"] }
secrets = ["SHARED_KEY"]
produces = ["{{ scratch }}/*.tgz"]
max-parallel = 1
run = "true"

[gates.windows]
platform = "windows"
shell = "pwsh"
run = "exit 0"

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

[gates.db]
lanes = { version = ["16", "17"] }
permissions = { id-token = "write", packages = "read" }
exclusive = true
environment = "database"
secrets = ["DB_PASSWORD"]
container = "node:22@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
run = "true"

[gates.db.services.postgres]
image = "postgres:{{ version }}@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
ports = ["5432:5432"]
env = { POSTGRES_PASSWORD = "${{ secrets.DB_PASSWORD }}" }

[[gates.db.setup]]
uses = "acme/login@0123456789abcdef0123456789abcdef01234567"
with = { role = "${{ secrets.ROLE }}", audience = "db-{{ version }}" }

[[gates.db.setup]]
if = "runner.os == 'Linux'"
run = """
echo one
echo two
"""

[record]
reviewers = ["acme/release"]
regenerate = { run = "true", writes = ["generated/**"] }

[workflow]
setup = "./.github/actions/setup"
schedule = [{ cron = "17 6 * * *", allow-paid = true }, { cron = "0 0 * * MON" }]
"#;

const SIGNING: &str = "sign-key-secret = 'SIGNING'\n\
    [trust]\nworkflow = { repository = 'acme/widget', repository-id = 42, refs = ['refs/heads/main'] }";

#[track_caller]
fn lint(sandbox: &Sandbox) {
    lint_file(sandbox, WORKFLOW);
}

#[track_caller]
pub fn lint_file(sandbox: &Sandbox, file: &str) {
    play(sandbox, &[file]).exits(0);
    Ran::of(sandbox.command("actionlint").arg(file)).exits(0);
    let zizmor = ["--offline", "--strict-collection", file];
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
fn a_canary_with_lfs_and_submodules_is_clean_with_nothing_silenced() {
    let sandbox = Sandbox::new(
        "gates.live = { cost = 'paid', secrets = ['KEY'], environment = 'live', run = 'true' }\n\
         workflow.schedule = [{ cron = '17 6 * * *', allow-paid = true }]",
    );
    sandbox.add_submodule("lib", "file");
    sandbox.write("src/.gitattributes", "*.txt filter=lfs");
    sandbox.commit();
    sandbox.pretag(&["workflow", "--action", ACTION]).exits(0);
    assert!(!sandbox.read(WORKFLOW).contains("zizmor"));
    lint(&sandbox);
    let strictest = ["--offline", "--persona", "auditor", WORKFLOW];
    Ran::of(sandbox.command("zizmor").args(strictest)).exits(0);
}

#[test]
fn the_status_workflow_is_clean_and_gives_the_verdict_on_a_push() {
    const STATUS: &str = ".github/workflows/pretag-status.yml";
    let sandbox = Sandbox::new("gates.a.run = 'true'\nworkflow.status = ['main', 'release/*']");
    let hub = publish(&sandbox);
    lint_file(&sandbox, STATUS);
    Act::new(&sandbox, &hub, 1).start("push", STATUS).exits(1);
    assert_eq!(hub.statuses()[0]["state"], "failure");
}

#[test]
fn the_guides_workflow_for_the_site_is_clean() {
    const SITE: &str = ".github/workflows/site.yml";
    let guide = std::fs::read_to_string(project_path("docs/guides/pages.md")).unwrap();
    let mut blocks = guide.split("```");
    let workflow = blocks
        .find_map(|block| block.strip_prefix("yaml\n"))
        .unwrap();
    let sandbox = Sandbox::empty();
    sandbox.write(SITE, workflow.replace("OWNER/pretag@COMMIT", ACTION));
    lint_file(&sandbox, SITE);
}

#[test]
fn workflows_with_every_option_are_clean() {
    for writer in [
        "",
        "token-secret = 'BOT'\nretention-days = 7\nissues = true",
        SIGNING,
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
    let sandbox = Sandbox::new(&format!("{EVERY_OPTION}token-secret = 'BOT'\n{SIGNING}"));
    let action = std::fs::read(crate::support::project_path("action.yml")).unwrap();
    sandbox.write("pretag/action.yml", action);
    sandbox
        .pretag(&["workflow", "--action", "./pretag"])
        .exits(0);
    lint(&sandbox);
}

#[test]
fn githubs_parser_can_object() {
    let sandbox = Sandbox::new("gates.a.run = 'true'");
    sandbox.pretag(&["workflow", "--action", ACTION]).exits(0);
    sandbox.edit(WORKFLOW, "needs: build", "neds: build");
    play(&sandbox, &[WORKFLOW]).exits(1).says("neds");
}
