//! Inspects the repository, and fills what it finds into the template of the starter config.

use minijinja::value::Serde;
use serde_json::json;

use super::repo_files::RepoFiles;
use super::test_gate::test_gates;
use super::version_bump::VersionBump;
use super::{cargo, npm, python, release_tools};
use crate::config::WELL_KNOWN_HOSTS;
use crate::support::error::{ErrorContext, Result};
use crate::support::template;
use crate::sys::git::Repo;

const TEMPLATE: &str = include_str!("config.toml.j2");

/// A first config, and what to tell the user about it.
pub struct Starter {
    /// The text of `pretag.toml`.
    pub config: String,
    /// The tools that make the releases, or else "plain tags".
    pub release_tools: Vec<&'static str>,
    /// What a version bump may change that the config does not ignore.
    pub warnings: Vec<String>,
}

/// `action` is the `uses:` reference of pretag's action, if the config is to name one.
pub fn starter(repo: &Repo, action: Option<&str>) -> Result<Starter> {
    let files = RepoFiles::list(repo)?;
    let mut bump = VersionBump::new(&files);
    bump.add_changelog("");
    cargo::add_workspace(&mut bump, "");
    npm::add_workspace(&mut bump, "");
    python::add_workspace(&mut bump, "");
    let release_tools = release_tools::detect_and_add(&mut bump);
    let ignore = bump.ignore_entries();

    let context = json!({
        "tests": test_gates(&files),
        "keys": well_known_keys(&files),
        "release": bump.release_name,
        "release_tools": release_tools,
        "ignore": ignore,
        "action": action,
    });
    let mut environment = template::environment();
    environment.add_filter("toml", |text: String| toml::Value::from(text).to_string());
    let config = environment
        .render_str(TEMPLATE, Serde(context))
        .or_internal(|| "cannot write the starter config")?;
    Ok(Starter {
        config,
        release_tools,
        warnings: bump.warnings,
    })
}

/// The well-known keys that the repository's workflows or its sample environment name, with their
/// hosts.
fn well_known_keys(files: &RepoFiles) -> Vec<(&'static str, &'static str)> {
    let mut paths = files.workflows();
    paths.extend([".env.example", ".env.sample"]);
    let texts: Vec<String> = paths.iter().filter_map(|path| files.read(path)).collect();
    let words: Vec<&str> = texts
        .iter()
        .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
        .collect();
    let mut keys = WELL_KNOWN_HOSTS.to_vec();
    keys.retain(|(name, _)| words.contains(name));
    keys
}
