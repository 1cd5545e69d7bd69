//! What a tool's `package` stands for. The commands are data, in `packages.toml`.

use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::Deserialize;

static MANAGERS: LazyLock<IndexMap<String, PackageManager>> = LazyLock::new(|| {
    toml::from_str(include_str!("packages.toml")).expect("a valid table of package managers")
});

/// How one package manager lists, installs and identifies the versions of a package.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct PackageManager {
    pub versions: String,
    pub install: String,
    /// The default for the tool's `version`.
    pub version: String,
    /// The variables by which a lane finds libraries, each with a folder below `$TOOL_DIR`.
    #[serde(default)]
    pub search_paths: IndexMap<String, String>,
    /// The variables that configure the manager, as globs.
    pub pass_env: Vec<String>,
    #[serde(default)]
    pub has_python_ranges: bool,
}

/// A tool's `package`, such as `npm:@scope/name`.
#[derive(Debug, Clone, Copy)]
pub struct UpstreamPackage<'a> {
    pub manager: &'static PackageManager,
    pub name: &'a str,
}

impl PackageManager {
    pub fn all() -> &'static IndexMap<String, Self> {
        &MANAGERS
    }
}

impl<'a> UpstreamPackage<'a> {
    /// Refuses a name that a manager could take for an option, a path or a version.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (manager, name) = text.split_once(':')?;
        let unscoped = name.replace(":@", ":");
        let unscoped = unscoped.strip_prefix('@').unwrap_or(&unscoped);
        let is_name = unscoped.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && unscoped
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-/:[],".contains(c));
        if !is_name {
            return None;
        }
        Some(Self {
            manager: MANAGERS.get(manager)?,
            name,
        })
    }
}
