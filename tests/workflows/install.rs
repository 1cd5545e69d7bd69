//! How the action comes by its binary, with releases on a loopback server.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{StatusCode, Uri};
use sha2::{Digest, Sha256};
use tokio::runtime::Runtime;

use crate::support::{KEY, PRETAG, Ran, Sandbox, project_path};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Writes a binary where cargo would, and keeps the environment that it was given.
const FAKE_CARGO: &str = r#"
env >>"$HOME/build-env"
echo "arguments: $*" >>"$HOME/build-env"
mkdir -p "$8/$3"
program=$8/$3/pretag${SYSTEMROOT:+.exe}
printf '#!/bin/sh\necho pretag built here\n' >"$program"
chmod +x "$program""#;
/// Puts the whole file system on drive D.
const FAKE_CYGPATH: &str = r#"
case $1 in
  -u) path=${2#D:}; echo "${path//\\//}" ;;
  -w) echo "D:${2//\//\\}" ;;
esac"#;

struct Runner {
    sandbox: Sandbox,
    files: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    _runtime: Runtime,
}

impl Runner {
    fn new() -> Self {
        let runtime = Runtime::new().unwrap();
        let files: Arc<Mutex<HashMap<String, Vec<u8>>>> = Arc::default();
        let served = files.clone();
        let router = Router::new().fallback(async move |uri: Uri| {
            let file = served.lock().unwrap().get(uri.path()).cloned();
            file.ok_or(StatusCode::NOT_FOUND)
        });
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"));
        let listener = listener.unwrap();
        let server = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, router).into_future());

        let sandbox = Sandbox::empty();
        sandbox.write_script("bin/cargo", FAKE_CARGO);
        let path = |name| sandbox.outside(name).display().to_string();
        let env = [
            ("PATH", format!("{}:/usr/bin:/bin", path("repo/bin"))),
            ("RUNNER_TEMP", path("tmp")),
            ("RUNNER_TOOL_CACHE", path("tool-cache")),
            ("GITHUB_PATH", path("repo/path")),
            ("GITHUB_OUTPUT", path("repo/output")),
            ("GITHUB_SERVER_URL", server),
            ("PRETAG_REPOSITORY", "acme/pretag".into()),
            ("API_KEY", KEY.into()),
        ];
        let sandbox = env.iter().fold(sandbox, |sandbox, (name, value)| {
            sandbox.with_env(name, value)
        });
        Self {
            sandbox,
            files,
            _runtime: runtime,
        }
    }

    /// Publishes this version, and returns its archive's checksum.
    fn release(&self) -> String {
        self.release_of(&archive_name(), "pretag")
    }

    fn release_of(&self, name: &str, program: &str) -> String {
        self.sandbox
            .write_script(&format!("dist/{program}"), "echo pretag as released");
        let mut tar = self.sandbox.command("tar");
        let archive = tar
            .args(["-cz", "-C", "dist", program])
            .output()
            .unwrap()
            .stdout;
        let sum = hex::encode(Sha256::digest(&archive));
        let other = "0".repeat(64);
        let sums = format!("{other}  pretag-other.tar.gz\n{sum}  {name}\n");
        self.publish("SHA256SUMS", sums.into_bytes());
        self.publish(name, archive);
        sum
    }

    fn publish(&self, name: &str, content: Vec<u8>) {
        let path = format!("/acme/pretag/releases/download/v{VERSION}/{name}");
        self.files.lock().unwrap().insert(path, content);
    }

    fn install(&self, inputs: &[(&str, &str)]) -> Ran {
        let mut bash = self.sandbox.command("bash");
        Ran::of(
            bash.arg(project_path(".github/action/install.sh"))
                .envs(inputs.iter().copied()),
        )
    }

    /// What `pretag` is for the job's later steps.
    fn installed(&self) -> String {
        let folder = self.sandbox.read("path");
        let binary = format!("{}/pretag", folder.lines().last().unwrap());
        assert!(
            self.sandbox
                .read("output")
                .ends_with(&format!("binary={binary}\n"))
        );
        Ran::of(self.sandbox.command(binary).arg("--version")).stdout
    }

    fn pose_as(&self, system: &str, machine: &str) {
        let says = format!("if [[ $1 == -s ]]; then echo {system}; else echo {machine}; fi");
        self.sandbox.write_script("bin/uname", &says);
    }

    /// The last value of an output.
    fn output(&self, name: &str) -> String {
        let outputs = self.sandbox.read("output");
        let mut lines = outputs.lines().rev();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        value.unwrap().to_owned()
    }

    fn builds(&self) -> String {
        fs::read_to_string(self.sandbox.outside("home/build-env")).unwrap_or_default()
    }
}

fn archive_name() -> String {
    let system = match std::env::consts::OS {
        "macos" => "apple-darwin",
        _ => "unknown-linux-musl",
    };
    format!("pretag-{}-{system}.tar.gz", std::env::consts::ARCH)
}

#[test]
fn the_release_of_the_actions_version_is_downloaded_once() {
    let runner = Runner::new();
    let sum = runner.release();
    runner.install(&[]).exits(0);
    assert_eq!(runner.installed(), "pretag as released\n");

    runner.files.lock().unwrap().clear();
    runner.install(&[("PRETAG_SHA256", &sum)]).exits(0);
    assert_eq!(runner.installed(), "pretag as released\n");
    assert_eq!(runner.builds(), "");
}

#[test]
fn a_wrong_checksum_installs_nothing_and_builds_nothing() {
    let runner = Runner::new();
    runner.release();
    let pinned = "1".repeat(64);
    let refused = runner.install(&[("PRETAG_SHA256", &pinned)]);
    refused
        .exits(2)
        .says(&format!("wrong checksum: wanted {pinned}"));

    runner.publish(&archive_name(), b"damaged on the way".to_vec());
    runner.install(&[]).exits(2).says("wrong checksum");
    assert!(!runner.sandbox.path("path").exists());
    assert!(!runner.sandbox.outside("tool-cache").exists());
    assert_eq!(runner.builds(), "");
}

#[test]
fn without_a_release_it_is_built_once_and_without_secrets() {
    let runner = Runner::new();
    runner.install(&[]).exits(0).says("comes from source");
    assert_eq!(runner.installed(), "pretag built here\n");
    let environment = runner.builds();
    assert!(
        environment.contains("HOME=") && !environment.contains(KEY),
        "{environment}"
    );

    runner.release();
    runner.install(&[("PRETAG_FROM_SOURCE", "true")]).exits(0);
    assert_eq!(runner.installed(), "pretag built here\n");
    assert_eq!(runner.builds(), environment);
}

#[test]
fn a_binary_that_is_named_or_on_the_path_comes_first() {
    let runner = Runner::new();
    runner.release();
    symlink(PRETAG, runner.sandbox.path("bin/pretag")).unwrap();
    runner.install(&[]).exits(0);
    assert_eq!(runner.installed(), format!("pretag {VERSION}\n"));

    runner
        .sandbox
        .write_script("my tools/gate", "echo pretag as named");
    runner
        .install(&[("PRETAG_BINARY", "my tools/gate")])
        .exits(0);
    assert_eq!(runner.installed(), "pretag as named\n");
    let absent = runner.install(&[("PRETAG_BINARY", "absent")]);
    absent.exits(2).says("does not name an executable file");
}

#[test]
fn a_shared_binary_is_used_only_if_it_has_the_digest_that_its_job_gave() {
    let runner = Runner::new();
    runner.install(&[("PRETAG_SHARE", "static")]).exits(0);
    let builds = runner.builds();
    assert!(
        builds.contains("-- -C target-feature=+crt-static"),
        "{builds}"
    );
    let outputs = runner.sandbox.read("output");
    let output = |name: &str| {
        outputs
            .lines()
            .find_map(|line| line.strip_prefix(name))
            .unwrap()
    };
    assert!(output("artifact-name=").starts_with("pretag-binary-"));
    let shared = fs::read(format!("{}/pretag", output("shared="))).unwrap();
    let inputs = [
        ("PRETAG_BINARY", "got/pretag"),
        ("PRETAG_BINARY_SHA256", output("binary-sha256=")),
    ];

    runner.install(&inputs).exits(2).says("names no file");
    runner
        .sandbox
        .write("got/pretag", "#!/bin/sh\ntouch started\n");
    runner.install(&inputs).exits(2).says("wrong checksum");
    // A job's output that has gone missing is an empty input.
    runner.install(&inputs[..1]).exits(2);
    assert!(!runner.sandbox.path("started").exists());

    runner.sandbox.write("got/pretag", shared);
    runner.install(&inputs).exits(0);
    assert_eq!(runner.installed(), "pretag built here\n");
    assert_eq!(runner.builds(), builds);
}

#[test]
fn windows_gets_its_exe_and_paths_in_its_own_form() {
    let runner = Runner::new();
    runner.pose_as("MINGW64_NT-10.0-26100", "x86_64");
    runner.sandbox.write_script("bin/cygpath", FAKE_CYGPATH);
    let on_drive =
        |path| format!("D:{}", runner.sandbox.outside(path).display()).replace('/', "\\");
    let here = |path: &str| path.strip_prefix("D:").unwrap().replace('\\', "/");
    let temp = on_drive("tmp");
    let cache = on_drive("tool-cache");
    let install = |inputs: &[(&str, &str)]| {
        let given = [
            ("RUNNER_TEMP", &*temp),
            ("RUNNER_TOOL_CACHE", &*cache),
            ("SYSTEMROOT", r"C:\Windows"),
            ("ProgramFiles(x86)", r"C:\Program Files (x86)"),
        ];
        runner.install(&[&given, inputs].concat())
    };
    let installed = || {
        let binary = runner.output("binary");
        let path = runner.sandbox.read("path");
        assert_eq!(
            binary,
            format!(r"{}\pretag.exe", path.lines().last().unwrap())
        );
        Ran::of(&mut runner.sandbox.command(here(&binary))).stdout
    };
    install(&[]).exits(0);
    assert_eq!(installed(), "pretag built here\n");
    let builds = runner.builds();
    assert!(builds.contains(r"ProgramFiles(x86)=C:\Program Files") && !builds.contains(KEY));

    runner.release_of("pretag-x86_64-pc-windows-msvc.tar.gz", "pretag.exe");
    install(&[("PRETAG_SHARE", "true")]).exits(0);
    assert_eq!(installed(), "pretag as released\n");

    // As the generated workflow names it, on every system.
    let shared = runner.output("shared");
    let digest = runner.output("binary-sha256");
    let named = format!("{shared}/pretag");
    let inputs = [
        ("PRETAG_BINARY", &*named),
        ("PRETAG_BINARY_SHA256", &*digest),
    ];
    install(&inputs).exits(0);
    assert_eq!(installed(), "pretag as released\n");
    fs::write(here(&named) + ".exe", "#!/bin/sh\n").unwrap();
    install(&inputs).exits(2).says("wrong checksum");
}

#[test]
fn a_mac_needs_only_its_own_tools() {
    let runner = Runner::new();
    runner.pose_as("Darwin", "arm64");
    let tools = "awk basename bash cat chmod cp curl cut dirname env find gzip ln mkdir mktemp mv printenv rm sed shasum sort tar tr";
    for tool in tools.split(' ') {
        let found = Ran::of(runner.sandbox.command("which").arg(tool)).exits(0);
        symlink(found.stdout.trim(), runner.sandbox.path("bin").join(tool)).unwrap();
    }
    let path = runner.sandbox.path("bin").display().to_string();
    let inputs = [
        ("PATH", &*path),
        ("BASH_COMPAT", "32"),
        ("PRETAG_SHARE", "true"),
    ];
    runner.install(&inputs).exits(0);
    assert_eq!(runner.installed(), "pretag built here\n");
    runner.release_of("pretag-aarch64-apple-darwin.tar.gz", "pretag");
    runner.install(&inputs).exits(0);
    assert_eq!(runner.installed(), "pretag as released\n");
}

#[test]
fn a_release_has_every_archive_that_the_action_asks_for() {
    let config = fs::read_to_string(project_path(".github/pretag.toml")).unwrap();
    let config: toml::Table = config.parse().unwrap();
    let targets = config["gates"]["binary"]["lanes"]["target"]
        .as_array()
        .unwrap();
    let runner = Runner::new();
    runner.sandbox.write_script("bin/cygpath", "echo \"$2\"");
    for (system, machine) in [
        ("Linux", "x86_64"),
        ("Linux", "aarch64"),
        ("Darwin", "x86_64"),
        ("Darwin", "arm64"),
        ("MINGW64_NT", "x86_64"),
        ("MINGW64_NT", "aarch64"),
    ] {
        runner.pose_as(system, machine);
        let said = runner.install(&[]).stdout;
        let target = said
            .split(" for ")
            .nth(1)
            .unwrap()
            .split(' ')
            .next()
            .unwrap();
        assert!(targets.contains(&target.into()), "{target}");
    }
}

#[test]
fn a_copy_inside_a_users_cargo_workspace_is_a_workspace_of_its_own() {
    let sandbox = Sandbox::empty();
    sandbox.write("Cargo.toml", "[workspace]\nmembers = []");
    let copy = sandbox.path("tools/pretag");
    sandbox.shell(&format!(
        "mkdir -p tools/pretag; cd '{}'; cp -R Cargo.toml src benches tests '{}'",
        project_path("").display(),
        copy.display()
    ));
    let mut cargo = sandbox.command(env!("CARGO"));
    cargo
        .current_dir(copy)
        .args(["locate-project", "--workspace"]);
    Ran::of(&mut cargo).exits(0).says("tools/pretag/Cargo.toml");
}
