//! Opens the programs on a PATH, and the packages that they need to run.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::openings::Openings;
use crate::support::files;

/// A folder with one of these in it is one installation: of conda, of Python or of Homebrew.
const INSTALLATION_MARKS: [&str; 3] = ["conda-meta", "pyvenv.cfg", "Cellar"];
/// Beside any other `bin` only these are opened, because `~/.cargo` and `~/.local/share` hold
/// logins.
const LIBRARY_FOLDERS: [&str; 4] = ["include", "lib", "lib64", "libexec"];

/// A folder that `is_writable` is passed over, or a step could put a link there to have its target
/// opened for the next step.
pub fn open_programs(path: &OsStr, is_writable: impl Fn(&Path) -> bool, openings: &mut Openings) {
    let mut pending: Vec<PathBuf> = std::env::split_paths(path)
        .filter(|folder| folder.is_absolute() && !is_writable(folder))
        .filter_map(|folder| files::real(folder).ok())
        .collect();
    let mut seen = BTreeSet::new();
    while let Some(folder) = pending.pop() {
        if is_writable(&folder) || !seen.insert(folder.clone()) {
            continue;
        }
        openings.open_whole(&folder);
        open_installation(&folder, openings);
        for program in programs_outside_openings(&folder, openings) {
            openings.open_whole(&program);
            open_node_package(&program, openings);
            // A program in a virtual environment runs through the links that lie beside it.
            let parent = program.parent().filter(|parent| parent.ends_with("bin"));
            pending.extend(parent.map(Path::to_owned));
        }
    }
}

/// The real paths of the folder's links to programs, and of all its programs if it stays closed.
fn programs_outside_openings(folder: &Path, openings: &Openings) -> Vec<PathBuf> {
    let stays_closed = openings.holds_closed(folder);
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| stays_closed || entry.file_type().is_ok_and(|kind| kind.is_symlink()))
        .filter_map(|entry| files::real(entry.path()).ok())
        .filter(|path| is_program(path))
        .collect()
}

fn is_program(path: &Path) -> bool {
    let metadata = path.metadata();
    metadata.is_ok_and(|metadata| metadata.is_file() && files::mode(&metadata) & 0o111 != 0)
}

/// Opens what belongs with a folder of programs.
fn open_installation(folder: &Path, openings: &mut Openings) {
    let Some(prefix) = folder.parent() else {
        return;
    };
    // Version managers such as pyenv keep their versions beside their `shims`.
    let is_one_installation = folder.ends_with("shims")
        || INSTALLATION_MARKS
            .iter()
            .any(|mark| prefix.join(mark).exists());
    if is_one_installation {
        openings.open_whole(prefix);
    }
    if folder.ends_with("bin") {
        for name in LIBRARY_FOLDERS {
            openings.open_whole(&prefix.join(name));
        }
    }
    if let Some(packages) = outermost_node_modules(folder) {
        openings.open_whole(packages);
    }
}

/// Opens the packages among which a program lies, or else the one that `npm link` led to.
fn open_node_package(program: &Path, openings: &mut Openings) {
    let mut nearby = program.ancestors().skip(1).take(2);
    let package = outermost_node_modules(program)
        .or_else(|| nearby.find(|folder| folder.join("package.json").exists()));
    if let Some(package) = package {
        openings.open_whole(package);
    }
}

fn outermost_node_modules(path: &Path) -> Option<&Path> {
    path.ancestors()
        .filter(|folder| folder.ends_with("node_modules"))
        .last()
}
