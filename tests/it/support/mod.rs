//! A throwaway git repository, and the real binary run in it with a clean environment.

mod lanes;

#[cfg(unix)]
pub use lanes::signal;
pub use lanes::step_cases;

use std::ffi::OsStr;
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const PRETAG: &str = env!("CARGO_BIN_EXE_pretag");

/// A made-up secret with no provider's shape, so only knowing its value can mask it.
pub const KEY: &str = "CANARYq7Zp4kW9xVb3Tm8wLd2Hs6Jf5Rn1Yc0Gu";

pub struct Sandbox {
    dir: TempDir,
    env: Vec<(String, String)>,
}

impl Sandbox {
    /// An empty repository on branch `main`, with no commit.
    pub fn empty() -> Self {
        Self::empty_in(&std::env::temp_dir())
    }

    pub fn empty_in(folder: &Path) -> Self {
        let sandbox = Self {
            dir: TempDir::new_in(folder).unwrap(),
            env: Vec::new(),
        };
        for folder in ["repo", "home", "tmp"] {
            fs::create_dir(sandbox.outside(folder)).unwrap();
        }
        let identity = "[user]\nname = Test Maintainer\nemail = maintainer@example.invalid\n";
        fs::write(sandbox.outside("home/.gitconfig"), identity).unwrap();
        sandbox.git(&["init", "-q", "-b", "main"]);
        sandbox
    }

    /// A repository with this `pretag.toml` and `src/app.txt`, committed.
    pub fn new(config: &str) -> Self {
        let sandbox = Self::empty();
        sandbox.write("pretag.toml", config);
        sandbox.write("src/app.txt", "one\n");
        sandbox.commit();
        sandbox
    }

    /// Sets a variable for every later command.
    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// A path in the repository.
    pub fn path(&self, path: &str) -> PathBuf {
        self.outside("repo").join(path)
    }

    /// A path beside the repository.
    pub fn outside(&self, path: &str) -> PathBuf {
        let real = self.dir.path().canonicalize().unwrap();
        // git does not understand that start of a Windows path.
        let plain = real.to_str().and_then(|real| real.strip_prefix(r"\\?\"));
        plain.map_or(real.as_path(), Path::new).join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_script(&self, path: &str, body: &str) {
        self.write(path, format!("#!/usr/bin/env bash\n{body}\n"));
        #[cfg(unix)]
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Any program, in the repository, with nothing inherited but `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.outside("home"))
            .env("TMPDIR", self.outside("tmp"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            // A closed loopback port, so that no default address can reach out.
            .env("GITHUB_API_URL", "http://127.0.0.1:1")
            .envs(self.env.iter().cloned());
        if cfg!(windows) {
            let needed = [
                "ComSpec",
                "PATHEXT",
                "ProgramFiles",
                "SystemDrive",
                "SystemRoot",
            ];
            command
                .envs(needed.map(|name| (name, std::env::var_os(name).unwrap())))
                .env("USERPROFILE", self.outside("home"))
                .env("TMP", self.outside("tmp"));
        }
        command
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        Ran::of(self.command("git").args(args))
            .exits(0)
            .stdout
            .trim()
            .to_owned()
    }

    /// Runs a bash script in which `pretag` is the binary, and stops at its first failure.
    #[track_caller]
    pub fn shell(&self, script: &str) -> Ran {
        let script = format!("pretag() {{ '{PRETAG}' \"$@\"; }}\n{script}");
        Ran::of(self.command("bash").args(["-ec", &script])).exits(0)
    }

    /// Commits everything and returns the commit id.
    pub fn commit(&self) -> String {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Commits a submodule at `path` that holds one `file`. Its origin lies beside the repository.
    pub fn add_submodule(&self, path: &str, file: &str) {
        let origin = format!("../{}.origin", path.replace('/', "-"));
        self.git(&["config", "--global", "protocol.file.allow", "always"]);
        self.git(&["init", "-q", "-b", "main", &origin]);
        self.write(&format!("{origin}/{file}"), "one\n");
        self.commit_in(&origin);
        let origin = self.path(&origin).canonicalize().unwrap();
        self.git(&["submodule", "-q", "add", origin.to_str().unwrap(), path]);
        self.commit();
    }

    /// Commits everything in another repository, such as a submodule.
    pub fn commit_in(&self, folder: &str) {
        self.git(&["-C", folder, "add", "-A"]);
        self.git(&["-C", folder, "commit", "-q", "-m", "change"]);
    }

    /// Makes the SSH key `NAME`, and `NAME.pub`, beside the repository.
    pub fn make_key(&self, name: &str) {
        let args = ["-q", "-t", "ed25519", "-N", "", "-C", "", "-f"];
        Ran::of(
            self.command("ssh-keygen")
                .args(args)
                .arg(self.outside(name)),
        )
        .exits(0);
    }

    /// Replaces text that a file must hold.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "wanted `{old}` in:\n{text}");
        self.write(path, text.replace(old, new));
    }

    pub fn pretag(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(PRETAG).args(args))
    }

    /// Leaves only the receipts, as if they had been made on another machine.
    pub fn forget_journal(&self) {
        fs::remove_dir_all(self.path(".git/pretag/journal")).unwrap();
    }

    /// The receipt folders in `pretag-receipts`, oldest first.
    pub fn receipt_folders(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("pretag-receipts"))
            .into_iter()
            .flatten();
        let mut folders: Vec<_> = entries
            .map(|entry| entry.unwrap().path())
            .filter(|folder| folder.join("receipt.json").exists())
            .collect();
        folders
            .sort_by_key(|folder| read_json(&folder.join("receipt.json"))["finished"].to_string());
        folders
    }

    /// The folder of the lane's newest receipt.
    #[track_caller]
    pub fn receipt_folder(&self, lane: &str) -> PathBuf {
        let mut folders = self.receipt_folders().into_iter();
        folders
            .rfind(|folder| read_json(&folder.join("receipt.json"))["lane"] == lane)
            .unwrap_or_else(|| panic!("no receipt for {lane}"))
    }

    #[track_caller]
    pub fn receipt(&self, lane: &str) -> Value {
        read_json(&self.receipt_folder(lane).join("receipt.json"))
    }
}

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}", self.output());
        self
    }

    /// Asserts that stdout or stderr holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.output().contains(text),
            "wanted `{text}` in:\n{}",
            self.output()
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.output().contains(text),
            "found `{text}` in:\n{}",
            self.output()
        );
        self
    }

    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.output()))
    }

    /// This lane's entry in the `lanes` of a JSON result.
    #[track_caller]
    pub fn lane(&self, id: &str) -> Value {
        let json = self.json();
        let entry = json["lanes"]
            .as_array()
            .unwrap()
            .iter()
            .find(|lane| lane["lane"] == id);
        entry
            .unwrap_or_else(|| panic!("no lane {id} in {json:#}"))
            .clone()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

#[track_caller]
pub fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Every file below a folder.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
        .collect()
}

/// A path in this project's own checkout.
pub fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Waits for a condition. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let limit = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < limit, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
