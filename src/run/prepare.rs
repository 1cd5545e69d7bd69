//! Gives a private checkout what git does not hold, such as installed packages.

use std::fs;
use std::path::Path;

use super::launcher::Launcher;
use super::problem::Problem;
use crate::config::{CommandLine, RECEIPTS_FOLDER, ShortOrLong, Workdir};
use crate::evidence::receipt::{Outcome, ReceiptFolder};
use crate::fingerprint::Project;
use crate::lanes::{Lane, env_name};
use crate::support::error::Result;
use crate::support::template;
use crate::support::text::Sample;
use crate::sys::process::{Ending, Limit, Stop};

/// How many of the ignored paths a message names.
const MAX_NAMED_PATHS: usize = 3;

/// Runs the lane's `prepare`, if it has one and runs in a checkout of its own. Whatever goes wrong
/// here blocks the lane, because the product has not been tried yet.
pub fn prepare_checkout(launcher: &Launcher) -> Result<(), Problem> {
    let has_private_checkout = launcher.workspace.repo != launcher.machine.project.repo.root();
    let Some(command) = &launcher.lane.settings.prepare else {
        return Ok(());
    };
    if !has_private_checkout {
        return Ok(());
    }
    run_command(command, launcher).map_err(|problem| {
        if problem.outcome() == Outcome::Fail {
            Problem::environment(format!("`prepare`: {}", problem.message))
        } else {
            problem
        }
    })
}

fn run_command(command: &CommandLine, launcher: &Launcher) -> Result<(), Problem> {
    let launch = launcher.probe_launch(command, None)?;
    let mut process = launcher.spawn_silent(&launch, "prepare")?;
    let limit = Limit::new(&launcher.machine.cancel, "lane", launcher.lane.timeout());
    let failure = match process.wait(&limit) {
        Ok(Ending::Code(0)) => return Ok(()),
        Ok(ending) => format!("gave {ending}"),
        Err(Stop::Timeout(_)) => "outlasted the lane's `timeout`".to_owned(),
        Err(stop) => return Err(stop.into()),
    };
    let output = process.stdout_then_stderr();
    let message = format!("`prepare` {failure}, so correct it for this commit");
    Err(Problem::environment(message).with_sample(output.sample_tail().and_then(Sample::detached)))
}

/// The ignored files of the user's checkout, which a checkout of another commit lacks.
#[derive(Default)]
pub struct MissingFiles {
    /// The first few of them. A folder that is ignored as a whole is one path.
    paths: Vec<String>,
}

impl MissingFiles {
    pub fn find(project: &Project, lanes: &[&Lane]) -> Result<Self> {
        if project.snapshot.is_work_tree || !lanes.iter().any(|lane| may_rely_on_ignored(lane)) {
            return Ok(Self::default());
        }
        let listing = project.repo.run_for_text(&[
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
            "--no-empty-directory",
        ])?;
        let paths = listing
            .split_terminator('\0')
            .filter(|path| !is_among_receipts(path, project.repo.root()))
            .take(MAX_NAMED_PATHS)
            .map(String::from)
            .collect();
        Ok(Self { paths })
    }

    /// Turns a fail into a block if the lack of these files may have caused it. A false fail would
    /// replace the true pass of a shipped release.
    pub fn excuse(&self, lane: &Lane, problem: Problem) -> Problem {
        if problem.outcome() != Outcome::Fail || self.paths.is_empty() || !may_rely_on_ignored(lane)
        {
            return problem;
        }
        let message = format!(
            "{}, but this commit's checkout lacks your ignored files, such as {}; give the gate a `prepare` that makes them, as in `prepare = \"npm ci\"`, or `prepare = \"true\"` if it needs none",
            problem.message,
            self.paths.join(", ")
        );
        Problem::environment(message).with_sample(problem.sample)
    }
}

/// Whether the path is a folder of receipts, wherever `--out` has put that, or lies in one.
fn is_among_receipts(path: &str, root: &Path) -> bool {
    Path::new(path)
        .ancestors()
        .filter(|folder| folder.file_name().is_some())
        .any(|folder| folder == Path::new(RECEIPTS_FOLDER) || holds_receipt(&root.join(folder)))
}

fn holds_receipt(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| ReceiptFolder::is_receipt_name(&entry.file_name().to_string_lossy()))
}

/// Whether the lane usually sees the user's checkout, and nothing prepares another for it.
fn may_rely_on_ignored(lane: &Lane) -> bool {
    if lane.settings.prepare.is_some() {
        return false;
    }
    match lane.settings.workdir.unwrap_or_default() {
        Workdir::Repo => true,
        Workdir::Checkout => false,
        Workdir::Scratch => names_repository(lane),
    }
}

fn names_repository(lane: &Lane) -> bool {
    let variable = env_name("repo");
    let in_script = lane.steps.iter().any(|step| match &step.run {
        Some(ShortOrLong::Short(script)) => script.contains(&variable),
        _ => false,
    });
    in_script
        || lane
            .templates()
            .any(|text| template::names(text).is_ok_and(|names| names.contains("repo")))
}
