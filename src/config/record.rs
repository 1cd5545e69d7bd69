//! The keys of `[record]`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{CommandLine, Period};

/// What `pretag record` does besides writing records and targets.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RecordOptions {
    pub regenerate: Option<Regenerate>,
    /// The bot PR's title: a template that sees `[vars]` and `base`.
    pub title: Option<String>,
    /// Labels for the bot PR.
    pub labels: Vec<String>,
    /// Open the bot PR as a draft.
    pub draft: bool,
    /// The message of the bot's commits: a template that sees `[vars]`, `base` and `results`.
    /// Further lines may hold a sign-off.
    pub commit_message: Option<String>,
    /// Who is asked to review the bot PR: logins, and teams as `ORG/TEAM`.
    pub reviewers: Vec<String>,
    /// Ask GitHub to merge the bot PR once the base branch's own rules are met.
    pub auto_merge: bool,
}

/// A command that rebuilds generated pages once the targets are rendered.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Regenerate {
    pub run: CommandLine,
    /// Globs of the files that it writes.
    pub writes: Vec<String>,
    /// Names or globs of variables to inherit, as for a gate.
    #[serde(default)]
    pub pass_env: Vec<String>,
    /// Default: 10m.
    pub timeout: Option<Period>,
}
