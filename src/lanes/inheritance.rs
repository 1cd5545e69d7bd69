//! Which of pretag's own environment variables a gate inherits.

use std::ffi::OsString;

use crate::config::Glob;
use crate::lanes::is_runner_private;
use crate::support::environment::{Environment, is_needed_by_system, key};

const ALLOWED: [&str; 22] = [
    "ALL_PROXY",
    "CI",
    "COLORTERM",
    "HOME",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "LANG",
    "LANGUAGE",
    "LOGNAME",
    "NODE_EXTRA_CA_CERTS",
    "NO_COLOR",
    "NO_PROXY",
    "PATH",
    // The runner finds leftover processes by it.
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

/// What a lane with this `pass-env` gets of `parent`. `secrets` are all the declared names.
pub fn inherited(parent: &Environment, pass_env: &[String], secrets: &[&String]) -> Environment {
    let glob = |pattern: &str| Glob::new(&key(pattern)).ok();
    let globs: Vec<_> = pass_env
        .iter()
        .filter_map(|pattern| glob(pattern))
        .collect();
    let denied: Vec<_> = pass_env
        .iter()
        .filter_map(|it| glob(it.strip_prefix('!')?))
        .collect();
    let passes = |name: &str, value: &OsString| {
        let name = &key(name);
        let is_it = |other: &String| key(other) == *name;
        let usual = ALLOWED.contains(&name.to_uppercase().as_str())
            || is_needed_by_system(name)
            || name.starts_with("LC_")
            || (name.starts_with("XDG_") && name.ends_with("_HOME"));
        let in_passing = usual || globs.iter().any(|glob| glob.matches(name));
        let barred = is_runner_private(name)
            || name.starts_with("LANE_")
            || secrets.iter().copied().any(is_it)
            || denied.iter().any(|glob| glob.matches(name));
        !barred && (pass_env.iter().any(is_it) || (in_passing && !is_credential(name, value)))
    };
    let passed = parent.iter().filter(|(name, value)| passes(name, value));
    passed.cloned().collect()
}

/// By its name, or because its value is an address with a password.
pub fn is_credential(name: &str, value: &OsString) -> bool {
    const PARTS: [&str; 10] = [
        "AUTH", "COOKIE", "CRED", "KEY", "PASS", "PRIVATE", "SECRET", "SESSION", "TOKEN", "WEBHOOK",
    ];
    const WORDS: [&str; 6] = ["BEARER", "DSN", "JWT", "PAT", "PW", "PWD"];
    let name = name.to_uppercase();
    let address = value.to_str().and_then(|value| url::Url::parse(value).ok());
    PARTS.iter().any(|part| name.contains(part))
        || name.split('_').any(|word| WORDS.contains(&word))
        || address.is_some_and(|address| address.password().is_some())
}
