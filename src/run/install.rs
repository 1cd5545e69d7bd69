//! Installs the versions that a run is planned on, and puts them first on the lane's PATH.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::machine::Machine;
use super::problem::Problem;
use super::slug::slug;
use super::tool_cache::{CacheEntry, ToolCopy};
use super::tool_command::ToolCommand;
use crate::config::{CommandLine, Config, stays_inside};
use crate::evidence::receipt::digest;
use crate::fingerprint::Project;
use crate::lanes::{Lane, PlannedLane, folder_variable};
use crate::support::environment::Environment;
use crate::support::template::Variables;
use crate::support::{console, files};
use crate::sys::process::{Limit, TICK};

const INSTALL_TIMEOUT: Duration = Duration::from_hours(1);

/// Where an installed tool has its programs. Only on Windows do package managers disagree.
const PROGRAM_FOLDERS: &[&str] = if cfg!(windows) {
    &["bin", "Scripts", "Library/bin", ""]
} else {
    &["bin"]
};

/// The tools that pretag has installed for one trial, by name.
#[derive(Default)]
pub struct InstalledTools(Vec<(String, ToolCopy)>);

impl InstalledTools {
    /// Installs what the machine does not have yet. A tool that a step installs is left to it.
    pub fn provide(machine: &Machine, planned: &PlannedLane) -> Result<Self, Problem> {
        let mut tools = Vec::new();
        for (name, version) in &planned.versions {
            if !planned.lane.has_step_that_installs(name)
                && let Some(command) = machine.config().tools[name].install_command()
            {
                let copy = install(machine, planned.lane, name, version, &command)?;
                tools.push((name.clone(), copy));
            }
        }
        Ok(Self(tools))
    }

    pub fn folders(&self) -> impl Iterator<Item = (&String, &PathBuf)> {
        self.0.iter().map(|(name, copy)| (name, &copy.folder))
    }

    pub fn folder_of(&self, tool: &str) -> Option<&Path> {
        let (_, folder) = self.folders().find(|(name, _)| *name == tool)?;
        Some(folder)
    }

    /// `tools.NAME` for each tool.
    pub fn variables(&self) -> Variables {
        self.folders()
            .map(|(name, folder)| (folder_variable(name), files::slashed(folder)))
            .collect()
    }

    /// Puts the tools' programs and libraries before all others, the first tool's first.
    pub fn add_to(&self, environment: &mut Environment, config: &Config) -> Result<(), Problem> {
        for (name, copy) in self.0.iter().rev() {
            for below in PROGRAM_FOLDERS.iter().rev() {
                prepend(environment, "PATH", copy.folder.join(below))?;
            }
            if let Some(package) = config.tools[name].upstream_package() {
                for (variable, below) in &package.manager.search_paths {
                    prepend(environment, variable, copy.folder.join(below))?;
                }
            }
        }
        Ok(())
    }
}

fn prepend(environment: &mut Environment, variable: &str, folder: PathBuf) -> Result<(), Problem> {
    let mut folders = vec![folder];
    folders.extend(
        environment
            .get(variable)
            .into_iter()
            .flat_map(std::env::split_paths),
    );
    let value: OsString = std::env::join_paths(folders).map_err(|error| {
        Problem::environment(format!(
            "the folder of installed tools cannot go into {variable}: {error}; set XDG_CACHE_HOME to another"
        ))
    })?;
    environment.insert(variable.to_owned(), value);
    Ok(())
}

fn install(
    machine: &Machine,
    lane: &Lane,
    name: &str,
    version: &str,
    command: &CommandLine,
) -> Result<ToolCopy, Problem> {
    let recipe = recipe_digest(machine, name, version, command);
    let folder =
        cache_folder(machine)?.join(format!("{}-{}-{recipe:.12}", slug(name), slug(version)));
    let cannot_install = |error: std::io::Error| {
        Problem::environment(format!(
            "cannot install {name} {version} in {}: {error}; set XDG_CACHE_HOME to a folder with room",
            folder.display()
        ))
    };
    let entry = CacheEntry::open(&folder).map_err(cannot_install)?;
    let limit = Limit::new(&machine.cancel, "wait", INSTALL_TIMEOUT * 2);
    while !entry.try_lock().map_err(cannot_install)? {
        if let Err(stop) = limit.sleep(TICK) {
            return Err(match limit.cancel.reason_to_stop() {
                Some(cancelled) => cancelled.into(),
                None => {
                    Problem::environment(format!("another run is still installing {name}: {stop}"))
                }
            });
        }
    }
    if let Some(copy) = entry.ready_copy() {
        return Ok(copy);
    }

    console::note(format!("installing {name} {version}"));
    let copy = entry.new_copy().map_err(cannot_install)?;
    let installer = ToolCommand {
        tool: name,
        key: "install",
        command,
        target: Some((version, &copy.folder)),
    };
    let limit = Limit::new(&machine.cancel, "install", INSTALL_TIMEOUT);
    let problem = match installer.run(machine, lane, &limit) {
        Ok(_) if copy.has_files() => {
            entry.mark_ready(&copy).map_err(cannot_install)?;
            return Ok(copy);
        }
        Ok(_) => installer.problem("put nothing into $TOOL_DIR"),
        Err(problem) => problem,
    };
    drop(copy);
    entry.remove_unused_copies();
    Err(problem)
}

/// Tells apart the installs that may give other files. All projects share a package's, while a
/// project's own `install` may depend on anything in its repository.
fn recipe_digest(machine: &Machine, name: &str, version: &str, command: &CommandLine) -> String {
    let tool = &machine.config().tools[name];
    let system = (std::env::consts::OS, std::env::consts::ARCH);
    let mut recipe =
        serde_json::json!([name, version, tool.package, command.items(), system]).to_string();
    if tool.install.is_some() {
        let project = machine.project;
        let first_commit = ["rev-list", "--first-parent", "--max-parents=0", "HEAD"];
        recipe += &project.repo.run_for_text(&first_commit).unwrap_or_default();
        for file in files_named_by(command, project) {
            recipe += &digest(&std::fs::read(file).unwrap_or_default());
        }
    }
    digest(recipe.as_bytes())
}

/// The repository's files that the command names, apart from those that it redirects output to.
fn files_named_by(command: &CommandLine, project: &Project) -> Vec<PathBuf> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?<redirection>>[\s"']*)?(?:\./)?(?<path>[^\s"';&|()<>=]+)"#)
            .expect("a valid pattern")
    });
    let snapshot = &project.snapshot;
    let mut files = Vec::new();
    for word in command
        .items()
        .iter()
        .flat_map(|item| WORD.captures_iter(item))
    {
        let path = &word["path"];
        // Under `--at` the command is today's, and may name a file that the tested commit lacks.
        let is_own =
            !snapshot.is_work_tree || snapshot.get(path).is_some_and(|entry| entry.is_tracked());
        if is_own && stays_inside(path) && word.name("redirection").is_none() {
            files.push(project.repo.root().join(path));
        }
    }
    files.retain(|file| file.is_file());
    files
}

fn cache_folder(machine: &Machine) -> Result<PathBuf, Problem> {
    let places = [
        ("XDG_CACHE_HOME", ""),
        ("LOCALAPPDATA", ""),
        ("HOME", ".cache"),
    ];
    for (variable, below) in places {
        if let Some(base) = machine.parent_environment.get(variable).map(PathBuf::from)
            && base.is_absolute()
        {
            return Ok(base.join(below).join("pretag").join("tools"));
        }
    }
    Err(Problem::environment(
        "there is no folder for installed tools; set HOME or XDG_CACHE_HOME",
    ))
}
