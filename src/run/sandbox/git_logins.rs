//! Finds the logins that git keeps in a repository's own settings.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use walkdir::WalkDir;

/// The folders of git's data that hold no settings, and may be large.
const BULK_FOLDERS: [&str; 4] = ["objects", "refs", "logs", "lfs"];

static LOGIN_IN_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)(https?://)[^/\s]+@").expect("the expression is valid"));
static LOGIN_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(extraheader|pass|password|secret|token)[ \t]*=")
        .expect("the expression is valid")
});

/// Lists the settings files that hold a login, those of submodules and work trees included.
pub fn files_with_logins(git_folder: &Path) -> Vec<PathBuf> {
    let mut found = settings_files(git_folder);
    found.retain(|path| match fs::read(path) {
        Ok(text) => LOGIN_IN_ADDRESS.is_match(&text) || LOGIN_SETTING.is_match(&text),
        Err(_) => true,
    });
    found
}

/// Takes the logins out of the addresses that a private checkout has copied from the user's.
pub fn remove_logins(git_folder: &Path) -> io::Result<()> {
    for path in settings_files(git_folder) {
        let text = fs::read(&path)?;
        fs::write(&path, LOGIN_IN_ADDRESS.replace_all(&text, b"$1"))?;
    }
    Ok(())
}

fn settings_files(git_folder: &Path) -> Vec<PathBuf> {
    WalkDir::new(git_folder)
        .into_iter()
        .filter_entry(|entry| !is_bulk_folder(entry.path()))
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.ends_with("config") || path.ends_with("config.worktree"))
        .collect()
}

/// A submodule may have such a name too, but then no `HEAD` lies beside it.
fn is_bulk_folder(path: &Path) -> bool {
    BULK_FOLDERS.iter().any(|name| path.ends_with(name)) && path.with_file_name("HEAD").exists()
}
