use super::{ACTION, WORKFLOW, with_workflow};
use crate::support::{Sandbox, project_path};

const TWO_BACKENDS: &str = r#"
[gates.unit]
run = "true"

[gates.live]
needs = ["unit"]
lanes = { backend = ["alpha", "beta"], mode = ["short", "long"] }
run = "true"

[[overrides]]
where = { backend = "alpha" }
secrets = ["ALPHA_KEY"]

[[overrides]]
where = { backend = "beta" }
secrets = ["BETA_KEY"]
"#;

/// The lines of one job, without comments.
#[track_caller]
pub fn job(sandbox: &Sandbox, id: &str) -> String {
    let workflow = sandbox.read(WORKFLOW);
    let (_, after) = workflow.split_once(&format!("\n  {id}:\n")).expect(id);
    let lines = after.lines().take_while(|line| line.starts_with("    "));
    lines
        .map(|line| line.split(" #").next().unwrap().to_owned() + "\n")
        .collect()
}

fn secrets(job: &str) -> Vec<&str> {
    let mentions = job.split("secrets.").skip(1);
    mentions
        .map(|rest| rest.split(' ').next().unwrap())
        .collect()
}

#[test]
fn each_job_names_only_its_own_secrets_and_only_record_can_write() {
    let sandbox = with_workflow(TWO_BACKENDS);
    for (id, own) in [
        ("build", vec![]),
        ("plan", vec![]),
        ("settle", vec![]),
        ("gate-unit", vec![]),
        ("gate-live", vec!["ALPHA_KEY"]),
        ("gate-live-2", vec!["BETA_KEY"]),
        ("record", vec![]),
    ] {
        let job = job(&sandbox, id);
        assert_eq!(secrets(&job), own, "{id}");
        assert_eq!(job.contains(": write"), id == "record", "{id}");
    }
    let live = job(&sandbox, "gate-live-2");
    assert!(
        live.contains("needs: [plan, settle, gate-unit, build]"),
        "{live}"
    );
    let (install, run) = live.split_once("- name: Run").unwrap();
    assert!(install.contains("command: install") && run.contains("BETA_KEY"));
}

#[test]
fn the_judges_key_goes_only_to_a_job_with_a_rubric() {
    let sandbox = with_workflow(
        r#"
        judge = { provider = "openai", model = "any", secret = "JUDGE_KEY", base-url = "http://127.0.0.1:1" }
        gates.unit.run = "true"
        gates.prose.steps = [{ run = "true", expect = [{ rubric = ["It is polite"] }] }]
        "#,
    );
    assert_eq!(secrets(&job(&sandbox, "gate-prose")), ["JUDGE_KEY"]);
    assert!(secrets(&job(&sandbox, "gate-unit")).is_empty());
}

#[test]
fn runner_environment_limit_and_setup_are_honoured() {
    let options = r#"
        [[overrides]]
        gate = "live"
        runs-on = ["self-hosted", "gpu: large"]
        environment = "no"
        max-parallel = 1
        timeout = "7h"

        [gates.mac]
        platform = "macos"
        run = "true"

        [workflow]
        setup = ".github/actions/tools"
        runs-on = "ubuntu-24.04"
    "#;
    let sandbox = with_workflow(&format!("{TWO_BACKENDS}{options}"));
    let live = job(&sandbox, "gate-live-2");
    for line in [
        r#"runs-on: [self-hosted, "gpu: large"]"#,
        r#"environment: "no""#,
        "max-parallel: 1",
        "timeout-minutes: 450",
        "uses: ./.github/actions/tools",
        // The limit is the gate's, so its two jobs take turns.
        "needs: [plan, settle, gate-unit, gate-live, build-2]",
    ] {
        assert!(live.contains(line), "{line} in\n{live}");
    }
    assert!(job(&sandbox, "gate-mac").contains("runs-on: macos-latest"));
    let record = job(&sandbox, "record");
    assert!(record.contains("runs-on: ubuntu-24.04") && !record.contains("actions/tools"));
}

#[test]
fn a_token_or_an_app_replaces_the_workflows_own_write_access() {
    for (option, token) in [
        (r#"token-secret = "BOT""#, "${{ secrets.BOT }}"),
        (
            r#"app = { client-id = "Iv23x", key-secret = "BOT" }"#,
            "${{ steps.app.outputs.token }}",
        ),
    ] {
        let sandbox = with_workflow(&format!("{TWO_BACKENDS}[workflow]\n{option}"));
        let record = job(&sandbox, "record");
        assert!(secrets(&record).iter().all(|name| *name == "BOT"));
        assert!(record.contains(&format!("token: {token}\n")), "{record}");
        assert!(record.contains("actions: read\n      contents: read\n    outputs:"));
    }
}

#[test]
fn gates_whose_names_differ_only_in_what_an_id_cannot_hold_get_their_own_jobs() {
    let sandbox = with_workflow("[gates]\n'a.b'.run = 'true'\na-b.run = 'true'\nA-B.run = 'true'");
    assert!(job(&sandbox, "gate-a-b").contains("name: a.b"));
    assert!(job(&sandbox, "gate-a-b-3").contains("name: A-B"));
}

#[test]
fn what_a_workflow_cannot_hold_is_refused_at_its_place() {
    let cycle = r#"
        gates.a = { run = "true", lanes = { n = [1, 2] } }
        gates.b = { run = "true", lanes = { n = [1, 2] } }
        overrides = [
          { gate = "a", where = { n = 1 }, needs = ["b"] },
          { gate = "b", where = { n = 2 }, needs = ["a"] },
        ]"#;
    let gate = "[gates.a]\nrun = 'true'\n";
    for (config, why) in [
        (
            format!("{gate}environment = '${{{{ \"${{{{\" }}}} secrets.X }}}}'"),
            "plain name",
        ),
        (format!("{gate}runs-on = []"), "is empty"),
        (
            format!("{gate}secrets = ['GITHUB_PAT']"),
            "cannot store a secret",
        ),
        (
            format!("{gate}[workflow]\nruns-on = '${{{{ secrets.X }}}}'"),
            "plain name",
        ),
        (
            format!("{gate}[workflow]\nsetup = \"./x\\n- run: id\""),
            "./FOLDER",
        ),
        (
            format!("{gate}[workflow]\ntoken-secret = 'A || secrets.B'"),
            "cannot store a secret",
        ),
        (
            format!("{gate}secrets = ['BOT']\n[workflow]\ntoken-secret = 'BOT'"),
            "a gate has this secret",
        ),
        (cycle.to_owned(), "need one another"),
    ] {
        let sandbox = Sandbox::new(&config);
        let refused = sandbox.pretag(&["workflow", "--action", ACTION]);
        refused.exits(2).says(why).says("pretag.toml:");
        assert!(!sandbox.path(WORKFLOW).exists());
    }
}

#[test]
fn drift_is_shown_and_mended_and_line_ends_are_no_drift() {
    let sandbox = with_workflow(TWO_BACKENDS);
    sandbox.write(WORKFLOW, sandbox.read(WORKFLOW).replace('\n', "\r\n"));
    sandbox.write(
        "pretag.toml",
        TWO_BACKENDS.replace(r#""long""#, r#""long", "longer""#),
    );
    sandbox.pretag(&["workflow", "--check"]).exits(0);

    sandbox.write("pretag.toml", TWO_BACKENDS.replace("BETA_KEY", "GAMMA_KEY"));
    let drift = sandbox.pretag(&["workflow", "--check"]).exits(1);
    drift
        .says("+          GAMMA_KEY")
        .says("run `pretag workflow`");
    assert!(!sandbox.read(WORKFLOW).contains("GAMMA_KEY"));

    let mended = sandbox.pretag(&["workflow", "--format", "json"]).exits(0);
    assert_eq!(mended.json()["written"], true);
    assert!(sandbox.read(WORKFLOW).contains(ACTION));
    sandbox.pretag(&["workflow", "--check"]).exits(0);
}

/// Workflows that users have committed hold this digest.
#[test]
fn the_wiring_digest_never_changes() {
    let plan = job(&with_workflow(TWO_BACKENDS), "plan");
    assert!(plan.contains(r#"wiring: "e7835eecf069347b""#), "{plan}");
}

#[test]
fn this_projects_workflow_is_the_generated_one() {
    let sandbox = Sandbox::empty();
    for file in [".github/pretag.toml", "Cargo.toml", WORKFLOW] {
        sandbox.write(file, std::fs::read(project_path(file)).unwrap());
    }
    sandbox.pretag(&["workflow", "--check"]).exits(0);
}

#[test]
fn only_a_job_on_a_mac_installs_a_current_bash() {
    let sandbox = crate::support::Sandbox::new(
        "[gates.a]\nlanes = { os = ['linux', 'macos'] }\nplatform = '{{ os }}'\nrun = 'true'",
    );
    sandbox.pretag(&["workflow", "--action=./"]).exits(0);
    let workflow = sandbox.read(".github/workflows/pretag.yml");
    let (before, after) = workflow.split_once("runs-on: macos-latest").unwrap();
    assert!(!before.contains("brew"));

    // This machine's bash is current, so the step must leave it alone, and must not fail.
    let step = after.lines().find(|line| line.contains("brew install"));
    let script = step.unwrap().trim_start().strip_prefix("run: ").unwrap();
    sandbox.shell(&format!("brew() {{ exit 9; }}; {script}"));
    let old_bash = script.replace("BASH_VERSINFO[0]", "3");
    sandbox.shell(&format!("(PATH=/nowhere; {old_bash})"));
    sandbox.shell(&format!("brew() {{ echo \"$*\" >brewed; }}; {old_bash}"));
    assert_eq!(sandbox.read("brewed"), "install bash\n");
}

#[test]
fn a_gates_job_fetches_submodules_and_lfs_content_where_the_repository_has_them() {
    let sandbox = with_workflow(TWO_BACKENDS);
    let fetches =
        |id| ["submodules: recursive", "lfs: true"].map(|it| job(&sandbox, id).contains(it));
    let regenerate = || {
        sandbox.pretag(&["workflow", "--check"]).exits(1);
        sandbox.pretag(&["workflow"]).exits(0);
    };
    assert_eq!(fetches("gate-unit"), [false, false]);
    sandbox.add_submodule("lib", "file");
    regenerate();
    assert_eq!(fetches("gate-unit"), [true, false]);
    sandbox.write("src/.gitattributes", "*.txt filter=lfs");
    sandbox.commit();
    regenerate();
    assert_eq!(fetches("gate-live-2"), [true, true]);
    assert_eq!([fetches("plan"), fetches("record")], [[false; 2]; 2]);
}

#[test]
fn a_lane_gets_a_runner_of_its_platform() {
    let gates = ["linux", "macos", "windows"]
        .map(|os| format!("[gates.{os}]\nplatform = '{os}'\nrun = 'true'\n"));
    for (usual, expected) in [
        (
            "'ubuntu-24.04'",
            ["ubuntu-24.04", "macos-latest", "windows-latest"],
        ),
        ("'big'", ["big", "macos-latest", "windows-latest"]),
        (
            "['self-hosted', 'Windows']",
            ["ubuntu-latest", "macos-latest", "[self-hosted, Windows]"],
        ),
    ] {
        let sandbox = with_workflow(&format!(
            "{}[workflow]\nsetup = '.github/setup'\nruns-on = {usual}",
            gates.concat()
        ));
        for (id, labels) in ["gate-linux", "gate-macos", "gate-windows"]
            .into_iter()
            .zip(expected)
        {
            assert!(
                job(&sandbox, id).contains(&format!("runs-on: {labels}\n")),
                "{usual}: {id}"
            );
        }
        // Windows would give a `run` to PowerShell.
        assert!(!job(&sandbox, "gate-windows").contains(" run: "));
    }
    with_workflow("[gates.a]\nplatform = 'windows'\nruns-on = 'ubuntu-latest'\nrun = 'true'")
        .pretag(&["workflow"])
        .says("a is for windows and gets a linux runner");
}

#[test]
fn the_workflow_of_one_gate_is_short_enough_to_review() {
    let sandbox = with_workflow(
        "workflow = { issues = true, schedule = [{ cron = '17 6 * * *', allow-paid = true }] }\n\
         [gates.live]\ncost = 'paid'\nsecrets = ['KEY']\nenvironment = 'live'\nrun = 'true'\n\
         produces = ['{{ scratch }}/*.tgz']\nsetup = [{ run = 'npm ci' }]",
    );
    let workflow = sandbox.read(WORKFLOW);
    assert!(workflow.lines().count() <= 250, "{workflow}");
    assert!(!workflow.contains("zizmor"));
}

#[test]
fn the_shared_binary_is_kept_for_two_days_unless_the_config_says_otherwise() {
    let gate = "gates.a.run = 'true'\n";
    let usual = with_workflow(gate);
    assert!(job(&usual, "build").contains("retention-days: 2 "));
    assert!(!job(&usual, "gate-a").contains("retention-days"));

    let chosen = with_workflow(&format!(
        "{gate}workflow = {{ retention-days = 14, binary-retention-days = 7 }}"
    ));
    assert!(job(&chosen, "build").contains("retention-days: 7 "));
    for id in ["gate-a", "settle"] {
        assert!(job(&chosen, id).contains("retention-days: 14\n"));
    }
}

#[test]
fn an_apps_token_may_read_members_only_if_a_team_is_to_review() {
    for (reviewer, reads_members) in [("ana", false), ("acme/release", true)] {
        let sandbox = with_workflow(&format!(
            "gates.a.run = 'true'\nrecord.reviewers = ['{reviewer}']\n\
             workflow.app = {{ client-id = 'Iv23x', key-secret = 'BOT' }}"
        ));
        let record = job(&sandbox, "record");
        assert_eq!(record.contains("permission-members: read"), reads_members);
    }
}

#[test]
fn a_caller_that_grants_too_little_is_named() {
    let sandbox = with_workflow("gates.a.run = 'true'");
    let caller = "jobs:\n  gates:\n    uses: ./.github/workflows/pretag.yml\n    permissions:\n";
    sandbox.write(".github/workflows/ship.yml", caller);
    let ran = sandbox.pretag(&["workflow"]).exits(0);
    ran.says("ship.yml calls this workflow");
    let granted = format!("{caller}      actions: read\n");
    sandbox.write(".github/workflows/ship.yml", granted);
    sandbox.pretag(&["workflow"]).never_says("ship.yml");
}

#[test]
fn the_manuals_placeholder_for_the_action_is_pointed_out() {
    let sandbox = with_workflow("gates.a.run = 'true'");
    let ran = sandbox.pretag(&["workflow", "--action", "OWNER/pretag@COMMIT"]);
    ran.says("is a placeholder").says("pretag doctor");
}
