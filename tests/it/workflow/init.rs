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
    said.says("gh secret set API_KEY").says("create \"paid\"");
    assert!(sandbox.read(WORKFLOW).contains("secrets.API_KEY"));

    sandbox.write(WORKFLOW, "mine");
    let again = sandbox.pretag(&["init", "--action", ACTION, "--format", "json"]);
    let again = again.exits(0).json();
    assert_eq!(again["written"], serde_json::json!([]));
    assert_eq!(again["secrets"][0], "API_KEY");
    assert_eq!(sandbox.read(WORKFLOW), "mine");
    assert_eq!(sandbox.read(".github/pretag.toml"), config);
    assert!(!sandbox.path("pretag.toml").exists());
}

/// Each ecosystem's test command and files. OWN is the project's version and DEP a dependency's.
const ECOSYSTEMS: [(&str, &[(&str, &str)]); 4] = [
    (
        "cargo test",
        &[
            (
                "Cargo.toml",
                "[package]\nname = \"w\"\nedition = \"2024\"\nversion = \"OWN\"\n\n[dependencies.d]\nversion = \"DEP\"\n",
            ),
            (
                "Cargo.lock",
                "[[package]]\nname = \"d\"\nversion = \"DEP\"\nsource = \"s\"\n\n[[package]]\nname = \"w\"\nversion = \"OWN\"\ndependencies = [\n \"d\",\n]\n",
            ),
        ],
    ),
    (
        "npm ci && npm test",
        &[
            (
                "package.json",
                "{\r\n  \"version\": \"OWN\",\r\n  \"dependencies\": {\"d\": \"DEP\"}\r\n}\r\n",
            ),
            (
                "package-lock.json",
                "{\n  \"name\": \"w\",\n  \"version\": \"OWN\",\n  \"packages\": {\n    \"\": {\n      \"name\": \"w\",\n      \"version\": \"OWN\"\n    },\n    \"node_modules/d\": {\n      \"version\": \"DEP\"\n    }\n  }\n}\n",
            ),
        ],
    ),
    (
        "uv run pytest",
        &[
            (
                "pyproject.toml",
                "\u{feff}[project]\r\nversion='OWN'\r\n\r\n[tool.d]\r\nversion = \"DEP\"\r\n",
            ),
            (
                "uv.lock",
                "[[package]]\nversion = \"DEP\"\nsource = { registry = \"r\" }\n\n[[package]]\nversion = \"OWN\"\nsource = { editable = \".\" }\n",
            ),
        ],
    ),
    ("go test ./...", &[("go.mod", "module w\nrequire d vDEP\n")]),
];

#[test]
fn a_version_bump_keeps_the_evidence_and_a_dependency_bump_does_not() {
    for (test, files) in ECOSYSTEMS {
        let sandbox = Sandbox::empty();
        let write = |(name, text): &(&str, &str), own, dep| {
            sandbox.write(name, text.replace("OWN", own).replace("DEP", dep));
        };
        files.iter().for_each(|file| write(file, "1.0.0", "7.0.0"));
        init(&sandbox).exits(0);
        assert!(sandbox.read("pretag.toml").contains(test), "{test}");
        sandbox.commit();
        sandbox
            .pretag(&["attest", "tests", "--waive", "--note", "no toolchain"])
            .exits(0);
        sandbox.pretag(&["record"]).exits(0);

        files.iter().for_each(|file| write(file, "1.1.0", "7.0.0"));
        sandbox.write("CHANGELOG.md", "1.1.0\n");
        sandbox.commit();
        sandbox.pretag(&["check"]).exits(0);
        for file in files {
            write(file, "1.1.0", "8.0.0");
            sandbox.pretag(&["check"]).exits(1).says("stale");
            write(file, "1.1.0", "7.0.0");
        }
    }
}
