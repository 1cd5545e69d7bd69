use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Context;
use crate::config::DEFAULT_MATRIX;
use crate::evidence::receipt::random_id;
use crate::support::console::{self, STRONG, paint};
use crate::support::environment::{self, is_needed_by_system, key};
use crate::support::error::{Cause, Error, Exit, Remedy, Result};
use crate::sys::git::Repo;
use crate::sys::process::helper;

const FILES: [(&str, &str); 3] = [
    (
        "pretag.toml",
        include_str!("../../fixtures/examples/demo/pretag.toml"),
    ),
    ("greet", include_str!("../../fixtures/examples/demo/greet")),
    ("lingo", include_str!("../../fixtures/examples/demo/lingo")),
];

/// Take the tour: really plan, run, record, check and seal in a small new repository
///
/// Needs no network and no credential.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A new or empty folder for the repository [default: a temporary one]
    dir: Option<PathBuf>,
}

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    context.text_only("demo")?;
    if context.config.is_some() {
        return Err(Error::usage("the demo brings its own config").remedy("leave out --config"));
    }
    let mut tour = Tour {
        repo: Repo::at(folder(args.dir)?),
        lingo: "2.3.0",
        key: format!("made-up-{}{}", random_id(), random_id()),
    };
    let root = tour.repo.root().to_owned();
    for (name, content) in FILES {
        crate::support::files::write(&root.join(name), content.as_bytes())?;
    }
    tour.git(&["init", "-q", "-b", "main"])?;
    tour.commit("Add the program and its gates")?;

    tour.pretag("Which lanes would run?", "plan", Exit::Done)?;
    tour.pretag(
        "Run them. The program prints its made-up key, twice; one gate fails, and one has no key.",
        "run",
        Exit::Failed,
    )?;
    tour.pretag(
        "Write the results down, and commit them.",
        "record",
        Exit::Done,
    )?;
    tour.commit("Record the gates")?;
    tour.pretag("May this commit be tagged?", "check HEAD", Exit::Done)?;
    tour.git(&["tag", "v1.0.0"])?;
    tour.pretag(
        "It may. Tag it, and seal its verdict.",
        "seal v1.0.0",
        Exit::Done,
    )?;
    tour.commit("Seal v1.0.0")?;

    let greet = FILES[1].1.replace("--to", "--language");
    crate::support::files::write(&root.join("greet"), greet.as_bytes())?;
    tour.commit("Use lingo's newer option")?;
    tour.lingo = "2.4.0";
    tour.pretag(
        "Work goes on, and lingo 2.4.0 comes out. The main branch works with it.",
        "run greeting",
        Exit::Done,
    )?;
    tour.pretag(
        "Does the release that people have installed?",
        "run greeting --at v1.0.0",
        Exit::Failed,
    )?;
    tour.pretag("It does not. Write that down too.", "record", Exit::Done)?;
    tour.commit("Record the gates on lingo 2.4.0")?;
    heading("The matrix tells them:", &format!("cat {DEFAULT_MATRIX}"))?;
    let matrix = fs::read_to_string(root.join(DEFAULT_MATRIX));
    console::out(matrix.or_internal(|| DEFAULT_MATRIX)?.trim_end())?;
    console::out(format!(
        "\nThe repository is in {}. `pretag check` there says what the next release still needs.",
        root.display()
    ))?;
    Ok(Exit::Done)
}

fn folder(wanted: Option<PathBuf>) -> Result<PathBuf> {
    let Some(folder) = wanted else {
        let made = tempfile::Builder::new().prefix("pretag-demo-").tempdir();
        return Ok(made
            .or_internal(|| "cannot make a temporary folder")?
            .keep());
    };
    let entries = fs::create_dir_all(&folder).and_then(|()| fs::read_dir(&folder));
    let remedy = "name a new or empty folder";
    match entries.or_usage(|| folder.display()).remedy(remedy)?.next() {
        None => Ok(folder),
        Some(_) => Err(Error::usage("this folder is not empty")
            .at(folder.display())
            .remedy(remedy)),
    }
}

fn heading(story: &str, command: &str) -> Result<()> {
    console::out(format!("\n{}\n$ {command}", paint(STRONG, story)))
}

struct Tour {
    repo: Repo,
    key: String,
    /// The installed version of the upstream tool.
    lingo: &'static str,
}

impl Tour {
    fn git(&self, args: &[&str]) -> Result<()> {
        Repo::finish(isolate(&mut self.repo.command(args), self.repo.root()), &[]).map(drop)
    }

    fn commit(&self, message: &str) -> Result<()> {
        self.git(&["add", "-A"])?;
        let author = [
            "-c",
            "user.name=demo",
            "-c",
            "user.email=demo@example.invalid",
        ];
        self.git(&[&author[..], &["commit", "-q", "-m", message]].concat())
    }

    fn pretag(&self, story: &str, line: &str, wanted: Exit) -> Result<()> {
        heading(story, &format!("pretag {line}"))?;
        let mut words = line.split(' ');
        let name = words.next().unwrap_or_default();
        let mut command = helper::command(name).or_internal(|| "cannot run pretag")?;
        command.args(words);
        let command = isolate(&mut command, self.repo.root()).envs([
            ("DEMO_API_KEY", self.key.as_str()),
            ("LINGO_VERSION", self.lingo),
        ]);
        // The gates' own output is half of the show, so it goes where the rest of the tour does.
        let status = command.stderr(std::io::stdout()).status();
        match status.or_internal(|| "cannot run pretag")? {
            status if status.code() == Some(wanted.code().into()) => Ok(()),
            status => Err(Error::internal(format!(
                "the tour stopped: `pretag {name}` gave {status}"
            ))
            .remedy("it needs git and bash on PATH; see what it printed above")),
        }
    }
}

/// The user's own git settings, hooks and CI variables have no part in the tour.
fn isolate<'a>(command: &'a mut Command, root: &Path) -> &'a mut Command {
    let kept = ["PATH", "TMPDIR", "TERM", "NO_COLOR"];
    let is_kept = |name: &str| kept.contains(&key(name).as_str()) || is_needed_by_system(name);
    let kept = environment::all()
        .into_iter()
        .filter(|(name, _)| is_kept(name));
    command
        .env_clear()
        .envs(kept)
        .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("USER", "demo")])
        // On Windows git finds a home without `HOME`.
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .current_dir(root)
}
