//! Finds release-please's config, which is a file of its own or else the inputs of its action.

use serde_json::{Map, Value, json};

use super::package::ReleasePackage;
use crate::init::npm;
use crate::init::paths::normalize;
use crate::init::repo_files::RepoFiles;
use crate::init::version_bump::VersionBump;

/// Captures the version of the root package in release-please's manifest.
const ROOT_VERSION_IN_MANIFEST: &str = r#""\."\s*:\s*"(.+?)""#;

/// Adds what release-please writes, and returns whether the repository uses it. `workflows` is the
/// text of all its workflows.
pub fn detect_and_add(bump: &mut VersionBump, workflows: &str) -> bool {
    let files = bump.files;
    let inputs = action_inputs(files);
    let config_file = find_file(
        files,
        inputs.get("config-file"),
        "release-please-config.json",
    );
    let manifest_file = find_file(
        files,
        inputs.get("manifest-file"),
        "release-please-manifest.json",
    );
    if config_file.is_none() && manifest_file.is_none() && !workflows.contains("release-please") {
        return false;
    }
    match &config_file {
        Some(file) => match serde_json::from_str(&files.read(file).unwrap_or_default()) {
            Ok(config) => add_packages(bump, &config, file),
            Err(_) => bump.warn(file, "it is not valid JSON"),
        },
        None => add_packages(
            bump,
            &config_from_inputs(inputs),
            "release-please's workflow",
        ),
    }
    if let Some(file) = manifest_file {
        bump.offer_release_name(&file, ROOT_VERSION_IN_MANIFEST);
        bump.add_file(file);
    }
    true
}

/// The `with` of each workflow step that uses release-please's action.
fn action_inputs(files: &RepoFiles) -> Map<String, Value> {
    let mut inputs = Map::new();
    for path in files.workflows() {
        let workflow = files.parse(path);
        for uses in workflow.leaves_at(&["jobs", "*", "steps", "*", "uses"]) {
            if uses.value.contains("/release-please-action@")
                && let [_, job, _, step, _] = uses.keys.as_slice()
            {
                for input in workflow.leaves_at(&["jobs", job, "steps", step, "with", "*"]) {
                    if let Some(name) = input.keys.last() {
                        inputs.insert(name.clone(), input.value.clone().into());
                    }
                }
            }
        }
    }
    inputs
}

/// The file that an input of the action names, or else the first with the usual name. That one may
/// be hidden, and may lie in `.github`.
fn find_file(files: &RepoFiles, input: Option<&Value>, usual_name: &str) -> Option<String> {
    let mut candidates = Vec::new();
    if let Some(Value::String(path)) = input {
        candidates.push(normalize(path));
    }
    for prefix in ["", ".", ".github/", ".github/."] {
        candidates.push(format!("{prefix}{usual_name}"));
    }
    candidates.into_iter().find(|path| files.has(path))
}

/// Without a config file, the action's inputs are the options of a single package.
fn config_from_inputs(inputs: Map<String, Value>) -> Value {
    let folder = inputs
        .get("path")
        .and_then(Value::as_str)
        .unwrap_or(".")
        .to_owned();
    json!({ "packages": { folder: inputs } })
}

/// `config_name` is what a warning calls the config.
fn add_packages(bump: &mut VersionBump, config: &Value, config_name: &str) {
    let packages = ReleasePackage::all_in(config);
    for package in &packages {
        package.add_to(bump, config_name);
    }
    // This plugin also bumps the ranges at which the packages depend on one another.
    if has_plugin(config, "node-workspace") {
        let folders: Vec<_> = packages
            .iter()
            .map(|package| package.folder.as_str())
            .collect();
        let names: Vec<_> = folders
            .iter()
            .filter_map(|folder| npm::package_name(bump.files, folder))
            .collect();
        npm::add_sibling_ranges(bump, &folders, &names);
    }
}

/// A plugin is listed by its name, or as a table whose `type` is its name.
fn has_plugin(config: &Value, name: &str) -> bool {
    let Some(plugins) = config["plugins"].as_array() else {
        return false;
    };
    plugins
        .iter()
        .any(|plugin| plugin == name || plugin["type"] == name)
}
