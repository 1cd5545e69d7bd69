//! The `sandbox` key of a gate.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{LaneSettings, ShortOrLong};

/// What a sandbox opens besides the usual. A path is absolute, starts with `~/` for your own home folder, or starts at the repository's root.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxPaths {
    /// Files and folders that steps may read and run.
    pub read: Vec<String>,
    /// Files and folders that steps may change too. One that is missing is made as a folder.
    pub write: Vec<String>,
}

impl LaneSettings {
    /// Returns `None` for a lane without a sandbox.
    pub fn sandbox_paths(&self) -> Option<SandboxPaths> {
        match self.sandbox.as_ref()? {
            ShortOrLong::Short(false) => None,
            ShortOrLong::Short(true) => Some(SandboxPaths::default()),
            ShortOrLong::Long(paths) => Some(paths.clone()),
        }
    }
}
