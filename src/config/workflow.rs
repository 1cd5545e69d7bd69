use schemars::JsonSchema;
use serde::Deserialize;

/// What the generated workflow needs to know.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct WorkflowOptions {
    /// The `uses:` reference of pretag's action.
    pub action: Option<String>,
    /// Your own local action that installs tools. It runs without secrets.
    pub setup: Option<String>,
}
