//! The keys of `[trust]`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whose signatures count, for the gate keys `evidence` and `waivers`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrustOptions {
    /// A file of the repository that lists SSH keys, in OpenSSH's format for allowed signers.
    pub signers: Option<String>,
    pub workflow: Option<TrustedWorkflow>,
    /// A file of the repository with Sigstore trusted roots, in place of the built-in ones.
    pub root: Option<String>,
}

/// Where the generated workflow must have run for its attestation to count.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct TrustedWorkflow {
    /// The repository, as `OWNER/REPO`.
    pub repository: String,
    /// The repository's number, which a later owner of the name does not get: `gh api repos/OWNER/REPO --jq .id`.
    pub repository_id: u64,
    /// Protected branches or tags in full, such as `refs/heads/main`, or globs of them.
    pub refs: Vec<String>,
}
