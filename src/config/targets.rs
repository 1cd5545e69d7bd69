//! The keys of `[[targets]]`, the places in the user's files that show records.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Where;

/// The file that shows the records when the config declares no target.
pub const DEFAULT_MATRIX: &str = "docs/compatibility.md";

/// A place in your files that shows records. Every string is a template.
// One struct serves every kind, since a tagged enum would lose the place of a mistake.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Target {
    pub kind: TargetKind,
    /// The file's path from the repository's root.
    pub file: String,
    /// Only these gates. Default: all.
    #[serde(default)]
    pub gates: Vec<String>,
    /// Only the lanes with these axis values.
    #[serde(default)]
    pub r#where: Where,
    /// Your words for `pass`, `fail`, `blocked`, `skipped`, `cancelled`, `waived`, `stale` and `missing`.
    #[serde(default)]
    pub words: IndexMap<String, String>,
    /// For a table, block or JSON file: render it for every sealed release, with `{{ tag }}`.
    pub each: Option<Each>,
    /// For a matrix, support table or block: the name in its markers. Default: `matrix` or `support`.
    pub name: Option<String>,
    /// For a matrix: how many past records it lists. Default: 5.
    pub history: Option<usize>,
    /// For a block: its text.
    pub template: Option<String>,
    /// For a table: the heading above it. Default: look in the whole file.
    pub heading: Option<String>,
    /// For a table: the columns that identify a lane's row, and their text.
    #[serde(default)]
    pub row: IndexMap<String, String>,
    /// For a table or JSON file: the columns or jq paths to write, and their text.
    #[serde(default)]
    pub set: IndexMap<String, String>,
    /// For a table: where a missing row is added. Default: auto.
    pub add_rows: Option<AddRows>,
    /// For a table: whether a missing column is added. Default: true.
    pub add_columns: Option<bool>,
    /// For any kind but `json`: write there even if a comment makes it look generated.
    #[serde(default)]
    pub hand_kept: bool,
}

/// The form in which a target shows records.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TargetKind {
    #[default]
    Matrix,
    Support,
    Table,
    Block,
    Json,
}

/// What a target is repeated for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Each {
    Release,
}

/// Where a table gets a row that it lacks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AddRows {
    /// In version order where the table has one, else at the bottom.
    #[default]
    Auto,
    Top,
    Bottom,
    Never,
}

impl Target {
    /// Whether the target's `gates` let it show this gate.
    pub fn shows_gate(&self, gate: &String) -> bool {
        self.gates.is_empty() || self.gates.contains(gate)
    }
}
