//! Finds the file that a command's first word means.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The extensions of runnable files, in the order of cmd.exe. The rest of `PATHEXT` needs an
/// interpreter.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// The library that Git's bash and its tools run on.
pub const MSYS2_RUNTIME: &str = "msys-2.0.dll";

/// Looks for `name` in the folders of `path_variable`, and never in the current folder.
pub fn find_on_path(name: &str, path_variable: Option<&OsString>) -> Option<PathBuf> {
    absolute_folders(path_variable).find_map(|folder| runnable_file(folder.join(name)))
}

/// Returns the file with the first runnable extension that exists. That is never the file without
/// an extension that npm puts beside each `.cmd`, which is a shell script.
pub fn runnable_file(path: PathBuf) -> Option<PathBuf> {
    if has_extension(&path, &EXTENSIONS) && path.is_file() {
        return Some(path);
    }
    EXTENSIONS
        .iter()
        .map(|extension| path.with_added_extension(extension))
        .find(|file| file.is_file())
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let actual = path.extension().unwrap_or_default();
    extensions
        .iter()
        .any(|extension| actual.eq_ignore_ascii_case(extension))
}

/// Finds the bash of Git for Windows.
pub fn git_bash(path_variable: Option<&OsString>) -> Option<PathBuf> {
    for root in possible_git_roots(path_variable) {
        if !root.join(r"usr\bin").join(MSYS2_RUNTIME).is_file() {
            continue;
        }
        // The first of these is a launcher, which puts sed, grep and the rest on PATH.
        for place in [r"bin\bash.exe", r"usr\bin\bash.exe"] {
            let bash = root.join(place);
            if bash.is_file() {
                return Some(bash);
            }
        }
    }
    None
}

/// Lists where Git may be installed: above a git.exe on this PATH or on pretag's own, and then in
/// the installer's default folders.
fn possible_git_roots(path_variable: Option<&OsString>) -> Vec<PathBuf> {
    let pretag_path = std::env::var_os("PATH");
    let mut roots = Vec::new();
    for folder in absolute_folders(path_variable).chain(absolute_folders(pretag_path.as_ref())) {
        if folder.join("git.exe").is_file() {
            // git.exe lies in `cmd`, `bin` or `mingw64\bin`, so one or two levels below the root.
            roots.extend(folder.ancestors().skip(1).take(2).map(Path::to_owned));
        }
    }
    for (variable, subfolder) in [("ProgramFiles", "Git"), ("LOCALAPPDATA", r"Programs\Git")] {
        if let Some(base) = std::env::var_os(variable) {
            roots.push(Path::new(&base).join(subfolder));
        }
    }
    roots
}

fn absolute_folders(path_variable: Option<&OsString>) -> impl Iterator<Item = PathBuf> {
    path_variable
        .into_iter()
        .flat_map(std::env::split_paths)
        .filter(|folder| folder.is_absolute())
}
