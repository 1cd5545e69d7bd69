//! Runs a sandbox's workflow under act: on this machine, on loopback, with a clean environment.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::standin::{REPOSITORY, StandIn, TOKEN};
use crate::support::{PRETAG, Ran, Sandbox, files_under, project_path};

/// Where the tests pretend that pretag's action is published.
pub const ACTION: &str = "acme/pretag@0123456789abcdef0123456789abcdef01234567";

pub const WORKFLOW: &str = ".github/workflows/pretag.yml";

pub struct Act<'a> {
    sandbox: &'a Sandbox,
    hub: &'a StandIn,
    run_id: u32,
    args: Vec<String>,
}

impl<'a> Act<'a> {
    pub fn new(sandbox: &'a Sandbox, hub: &'a StandIn, run_id: u32) -> Self {
        Self {
            sandbox,
            hub,
            run_id,
            args: Vec::new(),
        }
    }

    pub fn secret(self, name: &str, value: &str) -> Self {
        self.option("--secret", name, value)
    }

    pub fn input(self, name: &str, value: &str) -> Self {
        self.option("--input", name, value)
    }

    pub fn env(self, name: &str, value: &str) -> Self {
        self.option("--env", name, value)
    }

    /// Puts a script on the PATH of every job.
    pub fn program(self, name: &str, body: &str) -> Self {
        let path = self.folder("bin").join(name);
        fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// The ids of the jobs in which pretag was started.
    pub fn jobs(&self) -> BTreeSet<String> {
        let all = self.environments().concat();
        let jobs = all
            .lines()
            .filter_map(|line| line.strip_prefix("GITHUB_JOB="));
        jobs.map(str::to_owned).collect()
    }

    fn option(mut self, flag: &str, name: &str, value: &str) -> Self {
        self.args
            .extend([flag.to_owned(), format!("{name}={value}")]);
        self
    }

    fn folder(&self, name: &str) -> PathBuf {
        let folder = self.sandbox.outside(&format!("act-{}/{name}", self.run_id));
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    pub fn dispatch(&self, workflow: &str) -> Ran {
        self.start("workflow_dispatch", workflow)
    }

    pub fn schedule(mut self, cron: &str) -> (Ran, BTreeSet<String>) {
        let event = self.folder("event").join("event.json");
        fs::write(&event, serde_json::json!({ "schedule": cron }).to_string()).unwrap();
        self.args
            .extend(["--eventpath".to_owned(), event.display().to_string()]);
        (self.start("schedule", WORKFLOW), self.jobs())
    }

    pub fn start(&self, event: &str, workflow: &str) -> Ran {
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let library = project_path("fixtures/act/node_modules/@actions/artifact/lib/artifact.js");
        let env = [
            format!("ARTIFACT_LIB={}", library.display()),
            format!("GITHUB_API_URL={}", self.hub.api_url()),
            // The artifact client refuses 127.0.0.1 here.
            "GITHUB_SERVER_URL=http://github.localhost:1".to_owned(),
            format!("GITHUB_REPOSITORY={REPOSITORY}"),
            format!("GITHUB_RUN_ID={}", self.run_id),
        ];
        let mut act = self.sandbox.command("env");
        act.arg("-i")
            .arg(format!(
                "PATH={}:{}",
                self.spy().display(),
                std::env::var("PATH").unwrap()
            ))
            .arg(format!("HOME={}", self.folder("home").display()))
            .args(["ACT_DISABLE_VERSION_CHECK=1", "act", event])
            .args([
                "--workflows",
                workflow,
                "--platform",
                "ubuntu-latest=-self-hosted",
            ])
            .args([
                "--action-offline-mode",
                "--no-cache-server",
                "--container-daemon-socket",
                "-",
            ])
            .args([
                "--cache-server-addr",
                "127.0.0.1",
                "--artifact-server-addr",
                "127.0.0.1",
            ])
            .args(["--artifact-server-port", &port.to_string()])
            .arg("--artifact-server-path")
            .arg(self.folder("artifacts"))
            .arg("--action-cache-path")
            .arg(self.folder("cache"))
            .args(["--actor", "release-manager", "--defaultbranch", "main"])
            // The stand-in's token can write, so a job that is handed it has the write token.
            .args(["--secret", &format!("GITHUB_TOKEN={TOKEN}")])
            .args(env.iter().flat_map(|pair| ["--env", pair]))
            .args(&self.args);
        for (action, folder) in self.actions() {
            act.args([
                "--local-repository",
                &format!("{action}={}", folder.display()),
            ]);
        }
        Ran::of(&mut act)
    }

    /// A folder for every remote action, without which act would try to clone it.
    fn actions(&self) -> Vec<(String, PathBuf)> {
        let ours = self.folder("action");
        for file in ["action.yml", "Cargo.toml", ".github/action/install.sh"] {
            fs::create_dir_all(ours.join(file).parent().unwrap()).unwrap();
            fs::copy(project_path(file), ours.join(file)).unwrap();
        }
        let text =
            self.sandbox.read(WORKFLOW) + &fs::read_to_string(ours.join("action.yml")).unwrap();
        let shims = regex::Regex::new(r"actions/(\w+-artifact|attest)@\w+").unwrap();
        let shims = shims.captures_iter(&text).map(|found| {
            (
                found[0].to_owned(),
                project_path("fixtures/act").join(&found[1]),
            )
        });
        shims.chain([(ACTION.to_owned(), ours)]).collect()
    }

    /// A folder with a `pretag` that notes its environment and then becomes the real one.
    fn spy(&self) -> PathBuf {
        let bin = self.folder("bin");
        let starts = self.folder("starts");
        let script = format!(
            "#!/bin/sh\nenv >'{}'/$$\nexec '{PRETAG}' \"$@\"\n",
            starts.display()
        );
        fs::write(bin.join("pretag"), script).unwrap();
        fs::set_permissions(bin.join("pretag"), fs::Permissions::from_mode(0o755)).unwrap();
        bin
    }

    /// The whole environment of every start of the binary, one variable to a line.
    pub fn environments(&self) -> Vec<String> {
        let files = files_under(&self.folder("starts")).into_iter();
        files
            .map(|file| fs::read_to_string(file).unwrap())
            .collect()
    }

    /// The uploaded zips of receipts.
    pub fn artifacts(&self) -> Vec<PathBuf> {
        let mut zips = files_under(&self.folder("artifacts"));
        zips.retain(|zip| zip.to_string_lossy().contains("pretag-receipts-"));
        zips
    }

    /// The names and contents of everything in every uploaded zip.
    pub fn uploaded_text(&self) -> String {
        let mut bytes = Vec::new();
        for artifact in self.artifacts() {
            let mut zip = zip::ZipArchive::new(fs::File::open(artifact).unwrap()).unwrap();
            for index in 0..zip.len() {
                let mut entry = zip.by_index(index).unwrap();
                bytes.extend(entry.name_raw());
                entry.read_to_end(&mut bytes).unwrap();
            }
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
