//! The files that one lane produces for others, and what producing changes about a lane.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Lane;
use crate::config::{Config, LaneSettings, ShortOrLong, is_default};
use crate::redact::Redacted;

/// The most that one lane may produce, in all.
pub const PRODUCED_GIB_LIMIT: u64 = 4;

/// The files in which the common package managers keep a package's version.
const MANIFESTS: [&str; 7] = [
    "Cargo.toml",
    "gradle.properties",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
];

/// One file that a lane has produced. Receipts, records and seals store it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProducedFile {
    /// The lane that produced it.
    pub lane: String,
    /// Its path below the last folder that its glob names without a wildcard.
    pub name: Redacted<String>,
    pub sha256: String,
    /// Its length in bytes.
    pub size: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub executable: bool,
    /// The workflow run that uploaded it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<u64>,
}

impl ProducedFile {
    pub fn gate(&self) -> &str {
        self.lane.split('/').next().unwrap_or(&self.lane)
    }
}

impl Lane {
    pub fn is_producer(&self) -> bool {
        !self.settings.produces.is_empty()
    }

    /// The variables that name the folders with the files of the needed gates.
    pub fn needs_variables(&self) -> impl Iterator<Item = String> {
        self.needed_producers
            .iter()
            .map(|gate| needs_variable(gate))
    }
}

pub fn needs_variable(gate: &str) -> String {
    format!("needs.{gate}")
}

/// Takes out of a producer's `ignore` whatever hides a version, because that is in the built bytes:
/// a part of a file, a file that `[vars]` reads, a manifest, and a file that is called `version`.
pub fn unhide_versions(settings: &mut LaneSettings, config: &Config) {
    if settings.produces.is_empty() {
        return;
    }
    settings.ignore.retain(|ignored| match ignored {
        ShortOrLong::Short(path) => !is_version_file(path) && !is_read_by_vars(path, config),
        ShortOrLong::Long(_part) => false,
    });
}

fn is_version_file(path: &str) -> bool {
    let stem = Path::new(path)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    stem.trim_matches(['.', '_'])
        .eq_ignore_ascii_case("version")
        || MANIFESTS.iter().any(|name| Path::new(path).ends_with(name))
}

fn is_read_by_vars(path: &str, config: &Config) -> bool {
    config.vars.values().any(|variable| match variable {
        ShortOrLong::Long(part) => {
            part.file.trim_start_matches("./") == path.trim_start_matches("./")
        }
        ShortOrLong::Short(_value) => false,
    })
}
