//! Detects the tools that make a repository's releases, and adds what they write to the bump.

use regex::Regex;

use super::paths::normalize;
use super::repo_files::RepoFiles;
use super::version_bump::VersionBump;
use super::{npm, release_please};

/// Matches a workflow step that runs semantic-release.
const SEMANTIC_RELEASE_STEP: &str =
    r"(npx|exec|dlx|yarn|pnpm) (-\S+ )*semantic-release|/semantic-release-action@";
/// Matches the options of semantic-release that name a path. Its config may be JSON, YAML or a
/// script, and an option looks alike in all three.
const SEMANTIC_RELEASE_PATH_OPTION: &str =
    r#"(?m)\b(?<name>changelogFile|pkgRoot)["']?\s*:\s*["'`]?(?<path>[\w./@-]+)["'`]?\s*([,}#]|$)"#;

/// Returns the names of the tools that are in use, or else "plain tags".
pub fn detect_and_add(bump: &mut VersionBump) -> Vec<&'static str> {
    let workflows = workflows_without_comments(bump.files);
    let mut tools = Vec::new();
    if release_please::detect_and_add(bump, &workflows) {
        tools.push("release-please");
    }
    if detect_and_add_changesets(bump) {
        tools.push("changesets");
    }
    if detect_and_add_semantic_release(bump, &workflows) {
        tools.push("semantic-release");
    }
    if detect_and_add_release_plz(bump, &workflows) {
        tools.push("release-plz");
    }
    if tools.is_empty() {
        tools.push("plain tags");
    }
    tools
}

/// The text of all workflows, without the lines that are commented out.
fn workflows_without_comments(files: &RepoFiles) -> String {
    let texts: Vec<_> = files
        .workflows()
        .into_iter()
        .filter_map(|path| files.read(path))
        .collect();
    let lines: Vec<_> = texts
        .iter()
        .flat_map(|text| text.lines())
        .filter(|line| !line.trim_start().starts_with('#'))
        .collect();
    lines.join("\n")
}

fn detect_and_add_changesets(bump: &mut VersionBump) -> bool {
    if bump.files.matching(".changeset/*").is_empty() {
        return false;
    }
    bump.add_glob(".changeset/*.md");
    // These two hold the state of a prerelease.
    bump.add_glob(".changeset/pre.json");
    bump.add_glob(".changeset/pre/*.md");
    true
}

fn detect_and_add_semantic_release(bump: &mut VersionBump, workflows: &str) -> bool {
    let files = bump.files;
    let mut configs = files.matching("{.releaserc,.releaserc.*,release.config.*}");
    let is_used = !configs.is_empty()
        || manifest_names_semantic_release(files)
        || Regex::new(SEMANTIC_RELEASE_STEP).is_ok_and(|step| step.is_match(workflows));
    if !is_used {
        return false;
    }
    configs.push(npm::MANIFEST);
    let texts: Vec<_> = configs.iter().filter_map(|path| files.read(path)).collect();
    if let Ok(option_pattern) = Regex::new(SEMANTIC_RELEASE_PATH_OPTION) {
        for option in option_pattern.captures_iter(&texts.join("\n")) {
            let path = normalize(&option["path"]);
            if &option["name"] == "pkgRoot" {
                npm::add_workspace(bump, &path);
            } else {
                bump.add_file(path);
            }
        }
    }
    true
}

/// Whether `package.json` depends on semantic-release, or configures it under `release`.
fn manifest_names_semantic_release(files: &RepoFiles) -> bool {
    let manifest = files.parse(npm::MANIFEST);
    let has_config = manifest
        .leaves
        .iter()
        .any(|leaf| leaf.keys.len() > 1 && leaf.keys[0] == "release");
    has_config
        || manifest
            .value(&["devDependencies", "semantic-release"])
            .is_some()
}

fn detect_and_add_release_plz(bump: &mut VersionBump, workflows: &str) -> bool {
    let configs = bump.files.matching("{release-plz.toml,.release-plz.toml}");
    for path in &configs {
        for leaf in bump.files.parse(path).leaves {
            if leaf.keys.last().is_some_and(|key| key == "changelog_path") {
                bump.add_file(normalize(&leaf.value));
            }
        }
    }
    !configs.is_empty() || workflows.contains("release-plz")
}
