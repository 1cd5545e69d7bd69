//! Chooses the starter's gate for each ecosystem, so that it works on a bare runner too.

use serde::Serialize;

use super::repo_files::RepoFiles;

const REQUIREMENT_FILES: [&str; 3] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
];

/// A gate that runs one ecosystem's tests. The config's template reads these fields by name.
#[derive(Default, Serialize)]
pub struct TestGate {
    ecosystem: &'static str,
    run: &'static str,
    /// A command that fails if a tool is missing that GitHub's runners do not come with.
    probe: Option<&'static str>,
    /// The commands that install on a runner what a developer's machine has already.
    setup: Vec<String>,
    /// What a fresh checkout of another commit needs. It is `true` if `run` installs that itself.
    prepare: Option<&'static str>,
}

pub fn test_gates(files: &RepoFiles) -> Vec<TestGate> {
    let mut gates = Vec::new();
    if files.has("Cargo.toml") {
        gates.push(TestGate::new("cargo", "cargo test --workspace"));
    }
    if files.has("package.json") {
        gates.push(npm_gate(files));
    }
    if files.has("pyproject.toml") || files.has("setup.py") {
        gates.push(python_gate(files));
    }
    if files.has("go.mod") {
        gates.push(TestGate::new("go", "go test ./..."));
    }
    gates
}

impl TestGate {
    fn new(ecosystem: &'static str, run: &'static str) -> Self {
        Self {
            ecosystem,
            run,
            prepare: Some("true"),
            ..Self::default()
        }
    }
}

/// Installs and tests with the package manager whose lock file is there.
fn npm_gate(files: &RepoFiles) -> TestGate {
    if files.has("pnpm-lock.yaml") {
        TestGate {
            probe: Some("pnpm --version"),
            setup: vec!["npm install --global pnpm".to_owned()],
            ..TestGate::new("npm", "pnpm install --frozen-lockfile && pnpm test")
        }
    } else if files.has("yarn.lock") {
        TestGate {
            probe: Some("yarn --version"),
            ..TestGate::new("npm", "yarn install --frozen-lockfile && yarn test")
        }
    } else if files.has("package-lock.json") {
        TestGate::new("npm", "npm ci && npm test")
    } else {
        TestGate {
            setup: vec!["npm install --no-package-lock".to_owned()],
            prepare: Some("npm install --no-package-lock"),
            ..TestGate::new("npm", "npm test")
        }
    }
}

fn python_gate(files: &RepoFiles) -> TestGate {
    if files.has("uv.lock") {
        return TestGate {
            probe: Some("uv run pytest --version"),
            setup: vec!["pipx install uv".to_owned()],
            ..TestGate::new("python", "uv run pytest")
        };
    }
    let mut install = "pip install pytest".to_owned();
    for file in REQUIREMENT_FILES.into_iter().filter(|file| files.has(file)) {
        install += &format!(" -r {file}");
    }
    let mut setup = vec![
        r#"python3 -m venv "$RUNNER_TEMP/venv" && echo "$RUNNER_TEMP/venv/bin" >>"$GITHUB_PATH""#
            .to_owned(),
        install,
    ];
    if is_python_package(files) {
        // Building leaves files behind, which would make the lane dirty, so a copy is built.
        setup.push(r#"cp -R . "$RUNNER_TEMP/project" && pip install "$RUNNER_TEMP/project[test,tests,dev]""#.to_owned());
    }
    TestGate {
        probe: Some("python3 -m pytest --version"),
        setup,
        // The active environment may hold today's code, so a fail of an older commit proves nothing.
        prepare: None,
        ..TestGate::new("python", "python3 -m pytest")
    }
}

/// A `pyproject.toml` may hold nothing but the settings of tools.
fn is_python_package(files: &RepoFiles) -> bool {
    let manifest = files.parse("pyproject.toml");
    files.has("setup.py")
        || manifest.leaf_at(&["project", "name"]).is_some()
        || manifest
            .leaf_at(&["build-system", "build-backend"])
            .is_some()
}
