//! Finds the files of release notes, which a bump writes and no gate tests.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::packages::OwnPackage;
use super::paths::{folder_of, is_foreign, join};
use super::repo_files::RepoFiles;

/// The paths of the changelogs. Some of them may only come with the next release.
pub fn changelogs(files: &RepoFiles, packages: &[OwnPackage]) -> IndexSet<String> {
    static CHANGELOG: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)(^|/)(change-?log|changes|history|news|releases|release[-_]?notes)(\.(md|rst|txt|adoc))?$";
        Regex::new(pattern).expect("a valid pattern")
    });
    let mut folders = IndexSet::from([""]);
    folders.extend(
        packages
            .iter()
            .flat_map(|package| &package.folders)
            .map(String::as_str),
    );
    folders.retain(|folder| !is_foreign(&format!("{folder}/")) && !folder.starts_with('.'));

    let mut paths: IndexSet<_> = folders
        .iter()
        .map(|folder| join(folder, "CHANGELOG.md"))
        .collect();
    for path in files
        .all()
        .filter(|path| CHANGELOG.is_match(path) && !is_foreign(path))
    {
        let text = files.read(path).unwrap_or_default();
        let is_script = text.starts_with("#!");
        // Elsewhere, a page of that name is a changelog only if it has reached the present version.
        let has_version = packages
            .iter()
            .any(|package| text.contains(&package.version.text));
        if !is_script && (folders.contains(folder_of(path)) || has_version) {
            paths.insert(path.to_owned());
        }
    }
    paths.extend(configured_changelogs(files));
    paths
}

/// The paths that an option such as `changelog-path` names, in whichever tool's config at the root.
fn configured_changelogs(files: &RepoFiles) -> Vec<String> {
    static OPTION: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?i)changelog[-_]?(path|file)["']?\s*[:=]\s*["'`]?(?<path>[\w./-]+\.(md|rst|txt|adoc))"#;
        Regex::new(pattern).expect("a valid pattern")
    });
    let mut paths = Vec::new();
    for config in files.matching("{*.json,*.toml,*.yml,*.yaml,*.config.*,.releaserc*}") {
        let text = files.read(config).unwrap_or_default();
        paths.extend(
            OPTION
                .captures_iter(&text)
                .map(|option| join("", &option["path"])),
        );
    }
    paths.retain(|path| !path.starts_with(".."));
    paths
}
