//! Finds what a version bump changes in a Python project or a uv workspace.

use std::collections::BTreeSet;

use regex::Regex;

use super::data_file::DataFile;
use super::paths::{join, relative};
use super::repo_files::RepoFiles;
use super::version_bump::VersionBump;
use super::version_spans::{VERSION, VersionSpan, any_of};

pub const MANIFEST: &str = "pyproject.toml";
/// Captures the `version` of `[project]` or `[tool.poetry]`.
const RELEASE_VERSION_PATTERN: &str =
    r#"(?m)\[(?:project|tool\.poetry)\].*\s+(?:[^\[\s].*\s+)*?version\s*=\s*["'](.+?)["']"#;

// Each of these matches what comes right before a version.
pub const MODULE_VERSION_PREFIX: &str = r#"(?m)^__version__(: str)? ?= ?["']"#;
const SETUP_PY_VERSION_PREFIX: &str = r#"\bversion ?= ?["']"#;
const SETUP_CFG_VERSION_PREFIX: &str = r"(?m)^\[metadata\]\s+([^\[\s].*\s+)*?version ?= ?";
const REQUIREMENT_VERSION_PREFIX: &str = r#"\A["'](?<name>[\w.-]+)(\[.*?\])? *(==|>=|~=)"#;

/// Adds the project or workspace in the folder `root`, if there is one.
pub fn add_workspace(bump: &mut VersionBump, root: &str) {
    bump.add_version_after(&join(root, "setup.py"), SETUP_PY_VERSION_PREFIX);
    bump.add_version_after(&join(root, "setup.cfg"), SETUP_CFG_VERSION_PREFIX);
    if !bump.files.has(&join(root, MANIFEST)) {
        return;
    }
    let members = members(bump.files, root);
    let manifests: Vec<_> = members
        .iter()
        .map(|folder| bump.files.parse(&join(folder, MANIFEST)))
        .collect();
    let member_names: Vec<_> = manifests.iter().filter_map(module_name).collect();
    for (folder, manifest) in members.iter().zip(&manifests) {
        add_member(bump, folder, manifest, &member_names);
    }
    bump.add_matches(
        &join(root, "uv.lock"),
        &own_versions_in_lock(root, &members),
    );
    if root.is_empty() {
        bump.offer_release_name(MANIFEST, RELEASE_VERSION_PATTERN);
    }
}

/// The folders of the workspace's projects, with its root.
fn members(files: &RepoFiles, root: &str) -> BTreeSet<String> {
    let workspace = files.parse(&join(root, MANIFEST));
    let include = workspace.values(&["tool", "uv", "workspace", "members", "*"]);
    let exclude = workspace.values(&["tool", "uv", "workspace", "exclude", "*"]);
    let mut members = files.workspace_members(root, MANIFEST, &include, &exclude);
    members.insert(root.to_owned());
    members
}

fn add_member(bump: &mut VersionBump, folder: &str, manifest: &DataFile, member_names: &[String]) {
    let file = join(folder, MANIFEST);
    bump.add_version_at(&file, manifest, &["project", "version"]);
    bump.add_version_at(&file, manifest, &["tool", "poetry", "version"]);
    bump.add_spans(&file, sibling_versions(manifest, member_names));
    if let Some(name) = module_name(manifest) {
        add_module_version(bump, folder, &name);
    }
    if let Some(path) = manifest.value(&["tool", "hatch", "version", "path"]) {
        bump.add_version_after(&join(folder, path), MODULE_VERSION_PREFIX);
    }
    bump.add_changelog(folder);
}

/// Adds the `__version__` of the package with this name, which lies in `folder` or in its `src`.
pub fn add_module_version(bump: &mut VersionBump, folder: &str, name: &str) {
    for parent in ["", "src"] {
        let file = format!("{parent}/{}/__init__.py", name.replace('-', "_"));
        bump.add_version_after(&join(folder, &file), MODULE_VERSION_PREFIX);
    }
}

/// An expression for the members' versions in `uv.lock`, where a member's source is its folder.
fn own_versions_in_lock(root: &str, members: &BTreeSet<String>) -> String {
    let paths = any_of(members.iter().map(|folder| match relative(root, folder) {
        "" => ".",
        path => path,
    }));
    format!(r#"version = ".+?"\nsource = \{{ (editable|virtual) = "{paths}""#)
}

/// The project's name, normalized, which is usually also the name of its package.
fn module_name(manifest: &DataFile) -> Option<String> {
    let name = manifest
        .value(&["project", "name"])
        .or(manifest.value(&["tool", "poetry", "name"]))?;
    Some(normalize_name(name))
}

/// Python takes names to be the same if they differ only in case, or in `-`, `.` and `_`.
fn normalize_name(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}

/// The versions in requirements on other members, such as `"sibling[extra]>=1.2.0"`.
fn sibling_versions(manifest: &DataFile, member_names: &[String]) -> Vec<VersionSpan> {
    let Ok(prefix_pattern) = Regex::new(REQUIREMENT_VERSION_PREFIX) else {
        return Vec::new();
    };
    let mut spans = Vec::new();
    for leaf in &manifest.leaves {
        // This finds `dependencies`, `optional-dependencies` and `dependency-groups` alike.
        let is_requirement = leaf.keys.iter().any(|key| key.contains("dependenc"));
        if is_requirement
            && let Some(quoted) = manifest.text.get(leaf.span.clone())
            && let Some(prefix) = prefix_pattern.captures(quoted)
            && member_names.contains(&normalize_name(&prefix["name"]))
        {
            let after_prefix = leaf.span.start + prefix[0].len()..leaf.span.end;
            if let Some(span) = VersionSpan::find(&manifest.text, after_prefix, VERSION) {
                spans.push(span);
            }
        }
    }
    spans
}
