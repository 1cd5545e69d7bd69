//! Holds the secrets that the console masks.

use std::sync::OnceLock;

use crate::redact::{Redactor, Secret, Secrets};

/// The variables that hold GitHub's own credentials. They are masked even if no config names them.
pub const PLATFORM_TOKENS: [&str; 4] = [
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
];

/// This is global because panics and traces must be redacted too. Only the console can reach it.
static SECRETS: OnceLock<Secrets> = OnceLock::new();

/// Adds GitHub's tokens to `secrets`, and masks all that `secrets` holds now or learns later.
pub fn mask(secrets: &Secrets) {
    secrets.learn(PLATFORM_TOKENS.into_iter().filter_map(Secret::from_env));
    SECRETS.get_or_init(|| secrets.clone());
}

pub fn redactor() -> Redactor {
    SECRETS.get().map(Secrets::redactor).unwrap_or_default()
}
