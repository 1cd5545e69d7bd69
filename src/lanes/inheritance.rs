//! Decides which of pretag's own environment variables a gate inherits.

use std::ffi::OsString;

use super::env_names::{LANE_PREFIX, is_runner_private};
use crate::config::Glob;
use crate::redact::has_login;
use crate::support::environment::{Environment, is_needed_by_system, key};

/// The variables that a lane inherits without naming them in `pass-env`.
const PASSED_BY_DEFAULT: [&str; 23] = [
    "ALL_PROXY",
    "CI",
    "COLORTERM",
    "HOME",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "LANG",
    "LANGUAGE",
    // The Python of actions/setup-python finds its own library by this.
    "LD_LIBRARY_PATH",
    "LOGNAME",
    "NODE_EXTRA_CA_CERTS",
    "NO_COLOR",
    "NO_PROXY",
    "PATH",
    // GitHub's runner finds leftover processes by this variable.
    "RUNNER_TRACKING_ID",
    "SHELL",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TERM",
    "TZ",
    "USER",
    "XDG_RUNTIME_DIR",
    "__CF_USER_TEXT_ENCODING",
];

/// A name that contains one of these anywhere looks like a credential's.
const CREDENTIAL_PARTS: [&str; 10] = [
    "AUTH", "COOKIE", "CRED", "KEY", "PASS", "PRIVATE", "SECRET", "SESSION", "TOKEN", "WEBHOOK",
];
/// These count only as whole words between underscores, or `PATH` would be taken for a `PAT`.
const CREDENTIAL_WORDS: [&str; 6] = ["BEARER", "DSN", "JWT", "PAT", "PW", "PWD"];

/// The variables of `parent` that a lane with this `pass-env` gets. `secrets` are the names of all
/// declared secrets, none of which is ever inherited.
pub fn inherited_environment(
    parent: &Environment,
    pass_env: &[String],
    secrets: &[&String],
) -> Environment {
    let filter = InheritanceFilter::new(pass_env, secrets);
    parent
        .iter()
        .filter(|(name, value)| filter.passes(&key(name), value))
        .cloned()
        .collect()
}

/// A lane's `pass-env` and the declared secrets, with each name normalised by [`key`].
struct InheritanceFilter {
    exact_names: Vec<String>,
    allowed_globs: Vec<Glob>,
    denied_globs: Vec<Glob>,
    secret_names: Vec<String>,
}

impl InheritanceFilter {
    fn new(pass_env: &[String], secrets: &[&String]) -> Self {
        let patterns: Vec<_> = pass_env.iter().map(|pattern| key(pattern)).collect();
        Self {
            allowed_globs: patterns
                .iter()
                .filter_map(|pattern| Glob::new(pattern).ok())
                .collect(),
            denied_globs: patterns
                .iter()
                .filter_map(|pattern| pattern.strip_prefix('!'))
                .filter_map(|pattern| Glob::new(pattern).ok())
                .collect(),
            secret_names: secrets.iter().map(|name| key(name)).collect(),
            exact_names: patterns,
        }
    }

    fn passes(&self, name: &str, value: &OsString) -> bool {
        if self.denies(name) {
            return false;
        }
        // What looks like a credential passes only if `pass-env` spells out its name.
        if self.exact_names.iter().any(|exact| exact == name) {
            return true;
        }
        let is_allowed =
            is_passed_by_default(name) || self.allowed_globs.iter().any(|glob| glob.matches(name));
        is_allowed && !is_credential(name, value)
    }

    fn denies(&self, name: &str) -> bool {
        is_runner_private(name)
            || name.starts_with(LANE_PREFIX)
            || self.secret_names.iter().any(|secret| secret == name)
            || self.denied_globs.iter().any(|glob| glob.matches(name))
    }
}

fn is_passed_by_default(name: &str) -> bool {
    PASSED_BY_DEFAULT.contains(&name.to_uppercase().as_str())
        || is_needed_by_system(name)
        || name.starts_with("LC_")
        || (name.starts_with("XDG_") && name.ends_with("_HOME"))
}

/// Whether a variable looks like a credential: by its name, or as an address with a login.
pub fn is_credential(name: &str, value: &OsString) -> bool {
    // The `AUTH` in GIT_AUTHOR_NAME is no credential's.
    let name = name.to_uppercase().replace("AUTHOR_", "");
    CREDENTIAL_PARTS.iter().any(|part| name.contains(part))
        || name.split('_').any(|word| CREDENTIAL_WORDS.contains(&word))
        || has_login(value.as_encoded_bytes())
}
