//! Finds what a version bump changes in a Cargo package or workspace.

use std::path::Path;

use indexmap::IndexSet;

use super::data_file::DataFile;
use super::leaf::StringLeaf;
use super::paths::join;
use super::repo_files::RepoFiles;
use super::version_bump::VersionBump;
use super::version_spans::{VERSION, VersionSpan};

pub const MANIFEST: &str = "Cargo.toml";
/// Matches the versions of the workspace's own packages in `Cargo.lock`. Only those have no
/// `source` after their version.
const OWN_VERSION_IN_LOCK: &str = r#"version = ".+?"\n(dependencies|\n|\z)"#;
/// Captures the `version` of `[package]` or `[workspace.package]`.
const RELEASE_VERSION_PATTERN: &str =
    r#"(?m)\[(?:workspace\.)?package\].*\s+(?:[^\[\s].*\s+)*?version\s*=\s*["'](.+?)["']"#;

/// Adds the package or workspace in the folder `root`, if there is one.
pub fn add_workspace(bump: &mut VersionBump, root: &str) {
    if !bump.files.has(&join(root, MANIFEST)) {
        return;
    }
    let members = members(bump.files, root);
    for folder in &members {
        let file = join(folder, MANIFEST);
        let manifest = bump.files.parse(&file);
        bump.add_version_at(&file, &manifest, &["package", "version"]);
        bump.add_version_at(&file, &manifest, &["workspace", "package", "version"]);
        bump.add_spans(&file, sibling_versions(&manifest, folder, &members));
        bump.add_changelog(folder);
    }
    bump.add_matches(&join(root, "Cargo.lock"), OWN_VERSION_IN_LOCK);
    if root.is_empty() {
        bump.offer_release_name(MANIFEST, RELEASE_VERSION_PATTERN);
    }
}

/// The versions at which the manifest in `folder` depends on other members of the workspace.
fn sibling_versions(
    manifest: &DataFile,
    folder: &str,
    members: &IndexSet<String>,
) -> Vec<VersionSpan> {
    let mut spans = Vec::new();
    for version in dependency_values(manifest, "version") {
        if let Some(path) = manifest.value_beside(version, "path")
            && members.contains(&join(folder, path))
            && let Some(span) = VersionSpan::find(&manifest.text, version.span.clone(), VERSION)
        {
            spans.push(span.with_line_end());
        }
    }
    spans
}

/// The folders of the root, of the listed members, and of the path dependencies that Cargo adds to
/// them.
fn members(files: &RepoFiles, root: &str) -> IndexSet<String> {
    let workspace = files.parse(&join(root, MANIFEST));
    let listed = workspace.values(&["workspace", "members", "*"]);
    let excluded = workspace.values(&["workspace", "exclude", "*"]);
    let mut members = IndexSet::from([root.to_owned()]);
    members.extend(files.workspace_members(root, MANIFEST, &listed, &excluded));

    // The set grows while it is read, since a path dependency may have its own.
    let mut next = 0;
    while let Some(folder) = members.get_index(next).cloned() {
        let manifest = files.parse(&join(&folder, MANIFEST));
        for path in dependency_values(&manifest, "path") {
            let dependency = join(&folder, &path.value);
            let is_excluded = excluded
                .iter()
                .any(|excluded| Path::new(&dependency).starts_with(join(root, excluded)));
            if !is_excluded && files.has(&join(&dependency, MANIFEST)) {
                members.insert(dependency);
            }
        }
        next += 1;
    }
    members
}

/// The value of this key in every dependency, whatever its kind or target.
fn dependency_values<'a>(
    manifest: &'a DataFile,
    key: &'a str,
) -> impl Iterator<Item = &'a StringLeaf> {
    manifest
        .leaves
        .iter()
        .filter(move |leaf| match leaf.keys.as_slice() {
            [.., table, _name, last] => table.ends_with("dependencies") && last == key,
            _ => false,
        })
}
