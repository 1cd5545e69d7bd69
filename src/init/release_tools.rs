//! Names the tools that make a repository's releases.

use super::repo_files::RepoFiles;

/// Each tool, with a glob for the files that only its users have.
const TOOLS: [(&str, &str); 4] = [
    (
        "release-please",
        "{release-please-*.json,.release-please-*.json,.github/*release-please-*.json}",
    ),
    ("changesets", ".changeset/*"),
    ("semantic-release", "{.releaserc*,release.config.*}"),
    ("release-plz", "{release-plz.toml,.release-plz.toml}"),
];

/// A release with changesets uses these files up.
const CHANGESETS: [&str; 3] = [
    ".changeset/*.md",
    ".changeset/pre.json",
    ".changeset/pre/*.md",
];

/// The tools that have a config, or that a workflow or `package.json` names. Else "plain tags".
pub fn release_tools(files: &RepoFiles) -> Vec<&'static str> {
    let mut paths = files.workflows();
    paths.push("package.json");
    let texts: Vec<_> = paths.iter().filter_map(|path| files.read(path)).collect();
    let lines: Vec<_> = texts
        .iter()
        .flat_map(|text| text.lines())
        .filter(|line| !line.trim_start().starts_with('#'))
        .collect();
    let mut tools = Vec::new();
    for (name, glob) in TOOLS {
        if !files.matching(glob).is_empty() || lines.iter().any(|line| line.contains(name)) {
            tools.push(name);
        }
    }
    if tools.is_empty() {
        tools.push("plain tags");
    }
    tools
}

/// The globs of the notes that wait for the next release, which turns them into a changelog.
pub fn waiting_notes(files: &RepoFiles) -> &'static [&'static str] {
    if files.matching(".changeset/*").is_empty() {
        &[]
    } else {
        &CHANGESETS
    }
}
