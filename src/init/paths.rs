//! Works with paths as git writes them: from the repository's root, which is the empty path.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// Joins two paths, and resolves `.` and `..`.
pub fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            part => parts.push(part),
        }
    }
    parts.join("/")
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What follows the last dot.
pub fn extension(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or_default()
}

pub fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}

/// Whether the file is a test, a test's data or somebody else's code, whose versions are their own.
pub fn is_foreign(path: &str) -> bool {
    static FOREIGN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x)
            (^|/) _* (tests?|spec|e2e|fixtures?|testdata|snapshots|vendor(ed)?|third[-_]party) _* /
            | [._-] (test|spec) \. [a-z]+ $ | (^|/) test_[^/]* $";
        Regex::new(pattern).expect("a valid pattern")
    });
    FOREIGN.is_match(path)
}

/// Whether the file belongs to an editor, to a workflow or to pretag. A version there is that of a
/// format, or pins a release that exists already.
pub fn is_tool_setting(path: &str) -> bool {
    [
        ".vscode",
        ".idea",
        ".yarn",
        ".github/workflows",
        ".changeset",
        ".pretag",
    ]
    .iter()
    .any(|folder| is_within(path, folder))
        || file_name(path) == "pretag.toml"
}

pub fn is_lock_file(path: &str) -> bool {
    let name = file_name(path);
    name.ends_with(".lock") || name.contains("-lock.") || name == "npm-shrinkwrap.json"
}

pub fn is_prose(path: &str) -> bool {
    ["md", "mdx", "rst", "adoc"].contains(&extension(path)) || file_name(path).starts_with("README")
}
