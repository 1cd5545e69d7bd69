//! The world that the demo plays in: a repository, a package registry and a model's provider, all
//! kept apart from the user's own.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use super::provider::DemoProvider;
use crate::evidence::receipt::random_id;
use crate::support::console::{self, BAD, FAINT, GOOD, paint};
use crate::support::environment::{self, is_needed_by_system, key};
use crate::support::error::{Error, ErrorContext, Exit, Remedy, Result};
use crate::support::files;
use crate::sys::git::Repo;
use crate::sys::process::helper;

/// The upstream tool that the program depends on.
const LINGO: &str = include_str!("../../../fixtures/examples/demo/lingo");
const REGISTRY: &str = include_str!("../../../fixtures/examples/demo/lingo-registry");

/// The file with the whole output of every command, of which the story shows only a few lines.
pub const LOG: &str = "demo.log";
/// What stands for the outside world lies in git's folder, so that it is no part of the project.
const WORLD: &str = ".git/demo";

pub struct DemoStage {
    repo: Repo,
    api_key: String,
    provider: DemoProvider,
}

/// What one of the demo's commands printed.
pub struct DemoOutput {
    results: String,
    progress: String,
}

impl DemoStage {
    pub async fn set_up(folder: PathBuf) -> Result<Self> {
        let api_key = format!("sk-demo-{}{}", random_id(), random_id());
        let provider = DemoProvider::start(api_key.clone())
            .await
            .or_internal(|| "the demo cannot listen on loopback")?;
        let stage = Self {
            repo: Repo::at(folder),
            api_key,
            provider,
        };
        stage.git(&["init", "-q", "-b", "main"])?;
        fs::create_dir(stage.path(WORLD)).or_internal(|| WORLD)?;
        stage.write(&format!("{WORLD}/lingo-registry"), REGISTRY)?;
        stage.write(&format!("{WORLD}/lingo.template"), LINGO)?;
        stage.write(&format!("{WORLD}/authority.pem"), &stage.provider.authority)?;
        Ok(stage)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.repo.root().join(name)
    }

    pub fn write(&self, name: &str, content: &str) -> Result<()> {
        files::write(&self.path(name), content.as_bytes())
    }

    /// Has the registry list every version of lingo from 2.0 to this minor version.
    pub fn publish_lingo_up_to(&self, newest_minor: u32) -> Result<()> {
        let versions: Vec<_> = (0..=newest_minor)
            .map(|minor| format!("2.{minor}.0\n"))
            .collect();
        self.write(&format!("{WORLD}/versions"), &versions.concat())
    }

    pub fn git(&self, args: &[&str]) -> Result<()> {
        let mut command = self.repo.command(args);
        self.isolate(&mut command);
        Repo::run_command(&mut command, &[])?;
        Ok(())
    }

    pub fn commit(&self, message: &str) -> Result<()> {
        self.git(&["add", "-A"])?;
        let name = "user.name=demo";
        let email = "user.email=demo@example.invalid";
        self.git(&["-c", name, "-c", email, "commit", "-q", "-m", message])
    }

    /// Shows a command and runs it.
    pub fn pretag(&self, arguments: &str, wanted: Exit) -> Result<DemoOutput> {
        console::out(format!("$ pretag {arguments}"))?;
        self.pretag_unseen(arguments, wanted)
    }

    /// Runs pretag, logs what it prints, and insists on its exit code.
    pub fn pretag_unseen(&self, arguments: &str, wanted: Exit) -> Result<DemoOutput> {
        let mut words = arguments.split(' ');
        let name = words.next().unwrap_or_default();
        let mut command = helper::command(name).or_internal(|| "cannot run pretag")?;
        self.isolate(&mut command);
        let world = self.path(WORLD);
        let ended = command
            .args(words)
            .env("DEMO_API_KEY", &self.api_key)
            .env("HTTPS_PROXY", format!("http://{}", self.provider.address))
            .env("SSL_CERT_FILE", world.join("authority.pem"))
            .env("XDG_CACHE_HOME", world.join("cache"))
            .env("PATH", path_starting_with(world)?)
            .output()
            .or_internal(|| "cannot run pretag")?;

        let output = DemoOutput {
            results: String::from_utf8_lossy(&ended.stdout).into_owned(),
            progress: String::from_utf8_lossy(&ended.stderr).into_owned(),
        };
        let printed = format!("{}{}", output.progress, output.results);
        let log = OpenOptions::new()
            .create(true)
            .append(true)
            .open(self.path(LOG));
        log.and_then(|mut log| writeln!(log, "$ pretag {arguments}\n{printed}"))
            .or_internal(|| LOG)?;
        if ended.status.code() == Some(wanted.code().into()) {
            return Ok(output);
        }
        console::note(printed);
        let cause = format!("the demo stopped: `pretag {name}` gave {}", ended.status);
        Err(Error::internal(cause).remedy("check that git, bash and curl are on the PATH"))
    }

    /// Keeps the user's own git settings, hooks, proxies and CI variables out of the demo.
    fn isolate(&self, command: &mut Command) {
        const KEPT: [&str; 2] = ["PATH", "TMPDIR"];

        let kept_variables = environment::all()
            .into_iter()
            .filter(|(name, _)| KEPT.contains(&key(name).as_str()) || is_needed_by_system(name));
        command
            .env_clear()
            .envs(kept_variables)
            .env("USER", "demo")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            // On Windows, git finds the user's config even without `HOME`.
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .current_dir(self.repo.root());
    }
}

impl DemoOutput {
    /// Prints the lines of the result that start with one of these words.
    pub fn show(&self, first_words: &[&str]) -> Result<()> {
        for line in self.results.lines() {
            if let Some((word, rest)) = line.split_once(' ')
                && first_words.contains(&word)
            {
                let word = match word {
                    "pass" => paint(GOOD, word),
                    "fail" => paint(BAD, word),
                    _ => word.to_owned(),
                };
                console::out(format!("  {word} {}", rest.trim_start()))?;
            }
        }
        Ok(())
    }

    /// Prints the first line of a gate's own output that holds this text.
    pub fn show_first_of_gate(&self, text: &str) -> Result<()> {
        match self.progress.lines().find(|line| line.contains(text)) {
            Some(line) => console::out(paint(FAINT, line)),
            None => Ok(()),
        }
    }
}

fn path_starting_with(folder: PathBuf) -> Result<OsString> {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::iter::once(folder).chain(std::env::split_paths(&inherited));
    std::env::join_paths(folders)
        .or_usage(|| "the demo's folder cannot go on the PATH")
        .remedy("name a folder with a plainer path")
}
