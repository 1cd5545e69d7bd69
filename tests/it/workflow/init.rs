use super::{ACTION, WORKFLOW};
use crate::support::{Ran, Sandbox};

fn init(sandbox: &Sandbox) -> Ran {
    sandbox.pretag(&["init", "--action", ACTION])
}

#[test]
fn an_empty_repository_gets_a_gate_that_really_checks_something() {
    let sandbox = Sandbox::empty();
    let said = init(&sandbox).exits(0);
    said.says("Allow GitHub Actions to create and approve pull requests");
    sandbox.pretag(&["workflow", "--check"]).exits(0);
    sandbox.commit();
    sandbox.pretag(&["run"]).exits(0);
    sandbox.write("notes.txt", format!("{} ours\n", "<".repeat(7)));
    sandbox.commit();
    sandbox.pretag(&["run"]).exits(1);
}

#[test]
fn the_commented_gates_are_valid_too() {
    let sandbox = Sandbox::empty();
    init(&sandbox).exits(0);
    let setting = regex::Regex::new(r"(?m)^# (\[|[\w-]+ = )").unwrap();
    sandbox.write(
        "pretag.toml",
        &*setting.replace_all(&sandbox.read("pretag.toml"), "$1"),
    );
    sandbox.write("src/app.txt", "");
    sandbox.commit();
    sandbox
        .pretag(&["plan"])
        .exits(0)
        .says("live/beta")
        .says("by-hand");
    sandbox.pretag(&["workflow"]).exits(0);
}

#[test]
fn a_source_build_asks_where_its_action_is_and_writes_nothing() {
    let sandbox = Sandbox::empty();
    sandbox.pretag(&["init"]).exits(2).says("--action");
    sandbox
        .pretag(&["init", "--action", "acme/pretag"])
        .exits(2)
        .says("@COMMIT");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    sandbox.pretag(&["init", "--no-workflow"]).exits(0);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "?? pretag.toml");
    sandbox.pretag(&["workflow"]).exits(2).says("--action");
}

#[test]
fn nothing_is_overwritten_and_what_github_needs_is_listed() {
    let sandbox = Sandbox::empty();
    let config = "[gates.live]\nrun = 'true'\nsecrets = ['API_KEY']\nenvironment = 'paid'\n";
    sandbox.write(".github/pretag.toml", config);
    let said = init(&sandbox).exits(0).says("Kept .github/pretag.toml");
    said.says("gh secret set API_KEY --env paid`")
        .says("create \"paid\"");
    assert!(sandbox.read(WORKFLOW).contains("secrets.API_KEY"));
    let again = init(&sandbox).exits(0).never_says("Describe your gates");
    again.never_says("Releases are made");

    sandbox.write(WORKFLOW, "mine");
    let again = sandbox.pretag(&["init", "--action", ACTION, "--format", "json"]);
    let again = again.exits(0).json();
    assert_eq!(again["written"], serde_json::json!([]));
    assert_eq!(again["secrets"][0], "API_KEY");
    assert_eq!(sandbox.read(WORKFLOW), "mine");
    assert_eq!(sandbox.read(".github/pretag.toml"), config);
    assert!(!sandbox.path("pretag.toml").exists());
}

#[test]
fn each_secret_goes_to_its_jobs_environment_and_a_job_without_one_gets_a_suggestion() {
    let gates = "gates.free.run = 'true'\ngates.live = { run = 'true', secrets = ['KEY'] }\n";
    let exposed = Sandbox::new(&format!("{gates}workflow.sign-key-secret = 'SIGNING'"));
    init(&exposed)
        .exits(0)
        .says("`gh secret set KEY`")
        .says("Give the gate live `environment = \"live\"`")
        .says("`record-environment = \"records\"`")
        .never_says("gate free");

    let guarded = Sandbox::new(
        "gates.live = { run = 'true', secrets = ['KEY'], environment = 'Live models' }\n\
         workflow = { sign-key-secret = 'SIGNING', token-secret = 'BOT', record-environment = 'records' }",
    );
    init(&guarded)
        .exits(0)
        .says("`gh secret set KEY --env 'Live models'`")
        .says("`gh secret set SIGNING --env records`")
        .says("`gh secret set BOT --env records`")
        .never_says("Any branch");
}

#[test]
fn the_starters_tool_is_installed_on_a_runner_and_its_absence_is_no_fail() {
    for (files, tool, installer) in [
        (
            ["package.json", "pnpm-lock.yaml"],
            "pnpm",
            "npm install --global pnpm",
        ),
        (["pyproject.toml", "uv.lock"], "uv", "pipx install uv"),
        (
            ["setup.py", "requirements.txt"],
            "python3",
            "pip install pytest -r requirements.txt",
        ),
    ] {
        let sandbox = Sandbox::empty();
        for file in files {
            sandbox.write(file, if file == "package.json" { "{}" } else { "" });
        }
        sandbox.commit();
        init(&sandbox).exits(0);
        sandbox.commit();
        assert!(sandbox.read(WORKFLOW).contains(installer), "{installer}");

        let bin = sandbox.outside("bin").display().to_string();
        let path = format!("{bin}:{}", std::env::var("PATH").unwrap());
        let sandbox = sandbox.with_env("PATH", &path);
        for (script, outcome) in [
            ("exit 127", "blocked"),
            ("case $* in *--version) ;; *) exit 1 ;; esac", "fail"),
            ("true", "pass"),
        ] {
            sandbox.write_script(&format!("../bin/{tool}"), script);
            assert_eq!(sandbox.run(&[]).lane("tests")["outcome"], outcome, "{tool}");
        }
    }
}

#[test]
fn the_starters_gate_can_fail_an_older_commit() {
    let sandbox = Sandbox::empty();
    sandbox.write("package.json", "{}");
    sandbox.write(".gitignore", "node_modules\n");
    sandbox.write("node_modules/left-pad", "");
    sandbox.commit();
    init(&sandbox).exits(0);
    sandbox.commit();
    sandbox.write_script("../bin/npm", "test $1 = install");
    let bin = sandbox.outside("bin").display().to_string();
    let path = format!("{bin}:{}", std::env::var("PATH").unwrap());
    let sandbox = sandbox.with_env("PATH", &path);
    assert_eq!(
        sandbox.run(&["--at", "HEAD"]).lane("tests")["outcome"],
        "fail"
    );
}
