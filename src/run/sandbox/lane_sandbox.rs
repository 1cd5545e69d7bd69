//! Works out the confinement of each command of a trial.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::git_logins::{files_with_logins, remove_logins};
use super::openings::Openings;
use super::programs::open_programs;
use crate::config::SandboxPaths;
use crate::run::machine::Machine;
use crate::run::problem::Problem;
use crate::run::workspace::Workspace;
use crate::support::files;
use crate::sys::process::{Confinement, Launch};

/// What every command may read. The resolver's file is often a link that leads out of `/etc`.
const SYSTEM_PATHS: [&str; 16] = [
    "/bin",
    "/etc",
    "/etc/resolv.conf",
    "/gnu/store",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/opt",
    "/proc",
    "/run/systemd/resolve",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/lib/ca-certificates",
];
const DEVICES: [&str; 8] = [
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
];
/// The variables that name the authorities which a program trusts.
const AUTHORITY_VARIABLES: [&str; 6] = [
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

/// The sandbox of one trial. Its paths are resolved before the first step, so that no link which a
/// step makes can widen it.
pub struct Sandbox {
    openings: Openings,
    listable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
}

impl Sandbox {
    /// Fails where the system cannot confine a command.
    pub fn new(
        paths: &SandboxPaths,
        machine: &Machine,
        workspace: &Workspace,
    ) -> Result<Self, Problem> {
        Confinement::require_support().map_err(|cause| {
            Problem::environment(format!(
                "the lane's sandbox cannot be set up here: {cause}; run the lane on another machine, or remove `sandbox`"
            ))
        })?;
        let home = std::env::home_dir().and_then(|home| files::real(home).ok());
        let mut sandbox = Self::around_repository(machine, home.as_deref())?;
        for path in SYSTEM_PATHS {
            sandbox.openings.open_around_closed(Path::new(path));
        }
        sandbox.open_workspace(workspace)?;

        for path in &paths.read {
            let path = resolve(path, home.as_deref(), &workspace.repo)?;
            sandbox.openings.readable.extend(files::real(path));
        }
        for written in &paths.write {
            let path = resolve(written, home.as_deref(), &workspace.repo)?;
            sandbox.writable.push(create_if_missing(&path).map_err(|error| {
                Problem::environment(format!(
                    "cannot make `{written}` of the sandbox's `write`: {error}; make it yourself, or correct the path"
                ))
            })?);
        }
        Ok(sandbox)
    }

    /// `folder` must be a real path, which no step can have made.
    pub fn open_for_reading(&mut self, folder: &Path) {
        self.openings.readable.insert(folder.to_owned());
    }

    /// Adds what the command's own environment names: its programs and its authorities.
    pub fn confinement(&self, launch: &Launch) -> Confinement {
        let mut openings = self.openings.clone();
        for (name, value) in &launch.environment {
            if name == "PATH" {
                open_programs(value, |folder| self.is_writable(folder), &mut openings);
            } else if AUTHORITY_VARIABLES.contains(&name.as_str()) {
                for path in std::env::split_paths(value) {
                    if path.is_absolute() && !self.is_writable(&path) {
                        openings.open_whole(&path);
                    }
                }
            }
        }
        let writable = self.writable.iter().map(OsString::from);
        Confinement {
            list: self.listable.iter().map(OsString::from).collect(),
            read: openings.readable.iter().map(OsString::from).collect(),
            write: writable.chain(DEVICES.map(OsString::from)).collect(),
        }
    }

    /// Where the files may lie that pretag reads for the lane. `/proc` would show pretag's own process.
    pub fn checkable_paths(&self) -> Arc<[PathBuf]> {
        let paths = self.writable.iter().chain(&self.openings.readable);
        paths
            .filter(|path| !path.starts_with("/proc"))
            .cloned()
            .collect()
    }

    fn is_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }

    /// A sandbox that opens the user's checkout, and keeps closed the home folder, the folder of
    /// all workspaces, git's logins, and the files that secrets come from.
    fn around_repository(machine: &Machine, home: Option<&Path>) -> Result<Self, Problem> {
        let repo = &machine.project.repo;
        let root = files::real(repo.root()).map_err(cannot_set_up)?;
        let git_folder = repo.common_git_folder().map_err(cannot_set_up)?;
        let git_folder = files::real(git_folder).map_err(cannot_set_up)?;

        let mut closed = vec![machine.workspace_base.clone()];
        closed.extend(home.map(Path::to_owned));
        let holds_private_folder = closed.iter().any(|folder| folder.starts_with(&root));
        closed.extend(files_with_logins(&git_folder));
        for name in machine.config().secrets.keys() {
            let source = machine.project.runbook.secret_source(name, &root);
            closed.extend(source.and_then(|path| files::real(path).ok()));
        }

        let mut openings = Openings::new(closed);
        openings.open_around_closed(&git_folder);
        let mut listable = vec![git_folder];
        if holds_private_folder {
            let entries = machine.project.snapshot.entries.iter();
            for entry in entries.filter(|entry| entry.is_tracked()) {
                let path = root.join(entry.name());
                if !path.is_symlink() {
                    openings.open_whole(&path);
                }
            }
        } else {
            openings.open_around_closed(&root);
            listable.push(root);
        }
        Ok(Self {
            openings,
            listable,
            writable: Vec::new(),
        })
    }

    /// The root is not writable, so that a step cannot put a link in place of one of the folders.
    fn open_workspace(&mut self, workspace: &Workspace) -> Result<(), Problem> {
        self.openings.readable.insert(workspace.root.clone());
        self.writable.push(workspace.scratch.clone());
        self.writable.push(workspace.temporary.clone());
        self.writable.push(workspace.needs.clone());
        self.writable.extend(workspace.home.clone());
        if workspace.repo.starts_with(&workspace.root) {
            remove_logins(&workspace.repo.join(".git")).map_err(cannot_set_up)?;
            self.writable.push(workspace.repo.clone());
        }
        Ok(())
    }
}

fn resolve(path: &str, home: Option<&Path>, repo: &Path) -> Result<PathBuf, Problem> {
    let Some(below_home) = path.strip_prefix('~') else {
        return Ok(repo.join(path));
    };
    match home {
        Some(home) => Ok(home.join(below_home.trim_start_matches('/'))),
        None => Err(Problem::environment(format!(
            "the sandbox names `{path}`, and there is no home folder; set HOME to one"
        ))),
    }
}

/// Returns the real path.
fn create_if_missing(path: &Path) -> std::io::Result<PathBuf> {
    if !path.exists() {
        fs::create_dir_all(path)?;
    }
    files::real(path)
}

fn cannot_set_up(error: impl std::fmt::Display) -> Problem {
    Problem::environment(format!("cannot set up the lane's sandbox: {error}"))
}
