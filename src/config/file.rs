//! The top-level keys of `pretag.toml`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    DEFAULT_MATRIX, FilePart, Gate, HostPattern, Judge, ModelPrice, Override, RecordOptions,
    ReleaseOptions, Scalar, SecretOptions, ShortOrLong, Step, Target, Tool, TrustOptions,
    WorkflowOptions,
};

/// Release gates, and where their results are shown.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "pretag.toml")]
pub struct Config {
    /// Values for targets and records. Part of a fingerprint only where a gate reads `vars.NAME`.
    pub vars: IndexMap<String, ShortOrLong<Scalar, FilePart>>,
    /// Options for secrets, by the name of their environment variable.
    pub secrets: IndexMap<String, SecretOptions>,
    /// What relayed calls cost, by the model's name. These come before the prices that pretag knows.
    pub prices: IndexMap<String, ModelPrice>,
    /// Programs that are probed before a lane starts.
    pub tools: IndexMap<String, Tool>,
    /// Named sets of lanes, for `--profile`.
    pub profiles: IndexMap<String, Vec<String>>,
    /// Steps that gates take over with `use`.
    // `shared_steps` has already copied them into the gates. They are read here to check their keys.
    pub steps: IndexMap<String, Step>,
    pub gates: IndexMap<String, Gate>,
    /// Changes to some lanes, applied in order.
    pub overrides: Vec<Override>,
    pub judge: Option<Judge>,
    pub redact: RedactOptions,
    /// The places that show records. With none, a matrix in docs/compatibility.md.
    pub targets: Vec<Target>,
    pub record: RecordOptions,
    pub releases: ReleaseOptions,
    pub workflow: WorkflowOptions,
    pub trust: TrustOptions,
}

/// What to mask besides the declared secrets and the credentials that pretag knows.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RedactOptions {
    /// Regular expressions for credentials of your own, by the name that their mask shows.
    pub patterns: IndexMap<String, String>,
}

impl Config {
    /// The hosts to which a secret is relayed. There are none if lanes get the secret itself.
    pub fn hosts_of(&self, secret: &str) -> &[HostPattern] {
        let options = self.secrets.get(secret);
        let hosts = options.and_then(|options| options.hosts.as_deref());
        hosts.unwrap_or_default()
    }

    /// The declared targets, or else the default matrix.
    pub fn targets_or_default(&self) -> Vec<Target> {
        if !self.targets.is_empty() {
            return self.targets.clone();
        }
        vec![Target {
            file: DEFAULT_MATRIX.to_owned(),
            ..Target::default()
        }]
    }
}
