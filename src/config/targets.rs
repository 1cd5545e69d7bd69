//! The places in the user's files that show records.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

pub const DEFAULT_MATRIX: &str = "docs/compatibility.md";

// One struct for every kind, since a tagged enum would lose the place of a mistake.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Target {
    pub kind: TargetKind,
    pub file: String,
    /// Only these gates. Default: all.
    #[serde(default)]
    pub gates: Vec<String>,
    /// The name in the markers.
    pub name: Option<String>,
    pub template: Option<String>,
    pub heading: Option<String>,
    #[serde(default)]
    pub row: IndexMap<String, String>,
    #[serde(default)]
    pub set: IndexMap<String, String>,
    #[serde(default)]
    pub words: IndexMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TargetKind {
    Matrix,
    Table,
    Block,
    Json,
}
