//! Inspects the repository, and fills what it finds into the template of the starter config.

use minijinja::value::Serde;
use serde_json::json;

use super::release_tools::release_tools;
use super::repo_files::RepoFiles;
use super::test_gate::test_gates;
use super::version_bump::{IgnoredBump, VersionBump};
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
    pub ignored: IgnoredBump,
}

/// `action` is the `uses:` reference of pretag's action, if the config is to name one.
pub fn starter(repo: &Repo, action: Option<&str>) -> Result<Starter> {
    let files = RepoFiles::list(repo)?;
    let bump = VersionBump::find(&files)?;
    let context = json!({
        "tests": test_gates(&files),
        "keys": well_known_keys(&files),
        "release": bump.release_name,
        "ignore": bump.ignore,
        "action": action,
    });
    let mut environment = template::environment();
    environment.add_filter("toml", |text: String| toml::Value::from(text).to_string());
    let config = environment
        .render_str(TEMPLATE, Serde(context))
        .or_internal(|| "cannot write the starter config")?;
    Ok(Starter {
        config,
        release_tools: release_tools(&files),
        ignored: bump.ignored,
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
