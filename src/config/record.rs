use schemars::JsonSchema;
use serde::Deserialize;

use super::Command;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RecordOptions {
    pub regenerate: Option<Regenerate>,
}

/// A command that rebuilds generated pages once the targets are rendered.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Regenerate {
    pub run: Command,
    /// Globs of the files that it writes.
    pub writes: Vec<String>,
}
