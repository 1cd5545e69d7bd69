//! `pretag demo`: runs the real commands in a small new repository, and explains each one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::context::Context;
use crate::config::DEFAULT_MATRIX;
use crate::evidence::receipt::random_id;
use crate::support::console::{self, STRONG, paint};
use crate::support::environment::{self, is_needed_by_system, key};
use crate::support::error::{Error, ErrorContext, Exit, Remedy, Result};
use crate::support::files;
use crate::sys::git::Repo;
use crate::sys::process::helper;

const CONFIG: &str = include_str!("../../fixtures/examples/demo/pretag.toml");
/// The program that the demo releases.
const GREET: &str = include_str!("../../fixtures/examples/demo/greet");
/// The upstream tool that the program depends on.
const LINGO: &str = include_str!("../../fixtures/examples/demo/lingo");

/// Gives the tour in `folder`, or in a temporary one. Unlike other commands it prints as it goes,
/// because the tour is its result.
pub fn demo(folder: Option<PathBuf>, context: &Context) -> Result<()> {
    if context.config.is_some() {
        return Err(Error::usage("the demo brings its own config").remedy("leave out --config"));
    }
    let mut tour = Tour {
        repo: Repo::at(empty_folder(folder)?),
        lingo_version: "2.3.0",
        api_key: format!("made-up-{}{}", random_id(), random_id()),
    };
    tour.create_repository()?;
    tour.make_first_release()?;
    tour.meet_new_upstream_version()?;
    tour.show_matrix()
}

fn empty_folder(wanted: Option<PathBuf>) -> Result<PathBuf> {
    const REMEDY: &str = "name a new or empty folder";

    let Some(folder) = wanted else {
        let temporary = tempfile::Builder::new()
            .prefix("pretag-demo-")
            .tempdir()
            .or_internal(|| "cannot make a temporary folder")?;
        return Ok(temporary.keep());
    };
    let mut entries = fs::create_dir_all(&folder)
        .and_then(|()| fs::read_dir(&folder))
        .or_usage(|| folder.display())
        .remedy(REMEDY)?;
    if entries.next().is_some() {
        let error = Error::usage("this folder is not empty").at(folder.display());
        return Err(error.remedy(REMEDY));
    }
    Ok(folder)
}

struct Tour {
    repo: Repo,
    api_key: String,
    /// The version of the upstream tool that is installed at this point of the story.
    lingo_version: &'static str,
}

impl Tour {
    fn create_repository(&self) -> Result<()> {
        self.write("pretag.toml", CONFIG)?;
        self.write("greet", GREET)?;
        self.write("lingo", LINGO)?;
        self.git(&["init", "-q", "-b", "main"])?;
        self.commit("Add the program and its gates")
    }

    fn make_first_release(&self) -> Result<()> {
        self.pretag("Which lanes would run?", "plan", Exit::Done)?;
        let story = "Run them. The program prints its made-up key, twice; one gate fails, and one has no key.";
        self.pretag(story, "run", Exit::Failed)?;
        let story = "Write the results down, and commit them.";
        self.pretag(story, "record", Exit::Done)?;
        self.commit("Record the gates")?;
        self.pretag("May this commit be tagged?", "check HEAD", Exit::Done)?;
        self.git(&["tag", "v1.0.0"])?;
        let story = "It may. Tag it, and seal its verdict.";
        self.pretag(story, "seal v1.0.0", Exit::Done)?;
        self.commit("Seal v1.0.0")
    }

    fn meet_new_upstream_version(&mut self) -> Result<()> {
        self.write("greet", &GREET.replace("--to", "--language"))?;
        self.commit("Use lingo's newer option")?;
        self.lingo_version = "2.4.0";
        let story = "Work goes on, and lingo 2.4.0 comes out. The main branch works with it.";
        self.pretag(story, "run greeting", Exit::Done)?;
        let story = "Does the release that people have installed?";
        self.pretag(story, "run greeting --at v1.0.0", Exit::Failed)?;
        self.pretag("It does not. Write that down too.", "record", Exit::Done)?;
        self.commit("Record the gates on lingo 2.4.0")
    }

    fn show_matrix(&self) -> Result<()> {
        let root = self.repo.root();
        announce("The matrix tells them:", &format!("cat {DEFAULT_MATRIX}"))?;
        let matrix =
            fs::read_to_string(root.join(DEFAULT_MATRIX)).or_internal(|| DEFAULT_MATRIX)?;
        console::out(matrix.trim_end())?;
        console::out(format!(
            "\nThe repository is in {}. `pretag check` there says what the next release still needs.",
            root.display()
        ))
    }

    fn write(&self, name: &str, content: &str) -> Result<()> {
        files::write(&self.repo.root().join(name), content.as_bytes())
    }

    fn git(&self, args: &[&str]) -> Result<()> {
        let mut command = self.repo.command(args);
        isolate(&mut command, self.repo.root());
        Repo::run_command(&mut command, &[])?;
        Ok(())
    }

    fn commit(&self, message: &str) -> Result<()> {
        self.git(&["add", "-A"])?;
        let name = "user.name=demo";
        let email = "user.email=demo@example.invalid";
        self.git(&["-c", name, "-c", email, "commit", "-q", "-m", message])
    }

    /// Tells one step of the story, runs pretag with `arguments`, and insists on its exit code.
    fn pretag(&self, story: &str, arguments: &str, wanted: Exit) -> Result<()> {
        announce(story, &format!("pretag {arguments}"))?;
        let mut words = arguments.split(' ');
        let name = words.next().unwrap_or_default();
        let mut command = helper::command(name).or_internal(|| "cannot run pretag")?;
        isolate(&mut command, self.repo.root());
        let status = command
            .args(words)
            .env("DEMO_API_KEY", &self.api_key)
            .env("LINGO_VERSION", self.lingo_version)
            // The gates' own output is part of the tour, so it goes where the rest does.
            .stderr(std::io::stdout())
            .status()
            .or_internal(|| "cannot run pretag")?;
        if status.code() == Some(wanted.code().into()) {
            return Ok(());
        }
        let error = Error::internal(format!("the tour stopped: `pretag {name}` gave {status}"));
        Err(error.remedy("it needs git and bash on PATH; see what it printed above"))
    }
}

fn announce(story: &str, command: &str) -> Result<()> {
    console::out(format!("\n{}\n$ {command}", paint(STRONG, story)))
}

/// Keeps the user's own git settings, hooks and CI variables out of the tour.
fn isolate(command: &mut Command, root: &Path) {
    const KEPT: [&str; 4] = ["PATH", "TMPDIR", "TERM", "NO_COLOR"];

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
        .current_dir(root);
}
