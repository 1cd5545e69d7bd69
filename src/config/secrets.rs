//! The keys of `[secrets.NAME]`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{CommandLine, HostPattern};

/// How a secret is found, delivered and kept up to date.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SecretOptions {
    /// The only hosts that get its value. A lane gets a stand-in, and reaches them through a relay.
    pub hosts: Option<Vec<HostPattern>>,
    /// Deliver it as a 0600 file at this path in a scratch HOME, instead of as a variable.
    pub file: Option<String>,
    /// Start the lane even when the secret is not set.
    pub optional: bool,
    /// A file on this machine to read it from, when the variable is unset.
    pub from: Option<String>,
    /// Lanes take turns, each gets the file as the last one left it, and `from` is updated.
    pub rotates: bool,
    /// Stores the changed file elsewhere.
    pub write_back: Option<WriteBack>,
}

/// A command that stores a secret's file after a lane has changed it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteBack {
    /// The command, which gets the changed file on stdin.
    pub run: CommandLine,
    /// Secrets for this command alone. They reach no step.
    #[serde(default)]
    pub secrets: Vec<String>,
}

impl SecretOptions {
    /// The names of the secrets that its `write-back` command gets.
    pub fn write_back_secrets(&self) -> impl Iterator<Item = &String> {
        self.write_back
            .iter()
            .flat_map(|write_back| &write_back.secrets)
    }
}

/// Whether every shell takes this as the name of an environment variable.
pub fn is_env_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
