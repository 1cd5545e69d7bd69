//! A first config that fits the repository: its test command, and its version bump ignored.

mod bots;
mod bump;
mod cargo;
mod document;
mod json_path;
mod npm;
mod python;
mod release_please;
mod spots;
mod tree;

use minijinja::value::Serde;
use serde_json::json;

use crate::support::error::{Cause, Result};
use crate::sys::git::Repo;
use bump::Bump;
use tree::Tree;

const TEMPLATE: &str = include_str!("config.toml.j2");

pub struct Starter {
    pub config: String,
    /// What makes the releases: bots, or else plain tags.
    pub release_tools: Vec<&'static str>,
    /// What a bump may change that the config does not ignore.
    pub warnings: Vec<String>,
}

pub fn starter(repo: &Repo, action: Option<&str>) -> Result<Starter> {
    let tree = Tree::of(repo)?;
    let mut bump = Bump::new(&tree);
    bump.changelog("");
    cargo::bump(&mut bump, "");
    npm::bump(&mut bump, "");
    python::bump(&mut bump, "");
    let release_tools = bots::recognise(&mut bump);
    let ignore = bump.ignore();

    let tests = [
        ("cargo", cargo::test(&tree)),
        ("npm", npm::test(&tree)),
        ("python", python::test(&tree)),
        ("go", tree.has("go.mod").then_some("go test ./...")),
    ];
    let tests: Vec<_> = tests
        .iter()
        .filter(|(_, command)| command.is_some())
        .collect();
    let context = json!({
        "tests": tests,
        "release": bump.release,
        "release_tools": release_tools,
        "ignore": ignore,
        "action": action,
    });
    let mut environment = crate::support::template::environment();
    environment.add_filter("toml", |text: String| toml::Value::from(text).to_string());
    let config = environment.render_str(TEMPLATE, Serde(context));
    Ok(Starter {
        config: config.or_internal(|| "cannot write the starter config")?,
        release_tools,
        warnings: bump.warnings,
    })
}
