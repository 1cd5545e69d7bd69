//! `pretag redact`: copies stdin to stdout, and masks the secrets in it.

use std::io;

use super::context::Context;
use crate::redact::{Pattern, Secret, Stopped};
use crate::support::console;
use crate::support::error::{Error, ErrorContext, Result};
use crate::sys::process::widen_stdin;

pub struct RedactRequest {
    /// The names of the environment variables that hold secrets.
    pub secret_names: Vec<String>,
    /// Patterns, each written as `NAME=REGEX`.
    pub patterns: Vec<String>,
}

/// Unlike other commands this writes to stdout itself, because its result is a stream.
pub fn redact(request: &RedactRequest, context: &Context) -> Result<()> {
    let secrets = request.secret_names.iter().map(|name| read_secret(name));
    context.secrets.learn(secrets.collect::<Result<Vec<_>>>()?);
    let patterns = request.patterns.iter().map(|text| parse_pattern(text));
    context
        .secrets
        .learn_patterns(&patterns.collect::<Result<Vec<_>>>()?);
    let redactor = context.secrets.redactor();
    redactor.warnings().into_iter().for_each(console::warn);

    // A pipe's usual 64 KiB would make the reads small and many.
    widen_stdin(1 << 20);
    let filtered = redactor
        .stream()
        .filter(io::stdin(), |bytes| match console::out_bytes(bytes) {
            Ok(true) => Ok(()),
            // The reader has gone, which is no fault.
            Ok(false) => Err(None),
            Err(error) => Err(Some(error)),
        });
    match filtered {
        Ok(()) | Err(Stopped::Writing(None)) => Ok(()),
        Err(Stopped::Writing(Some(error))) => Err(error),
        Err(Stopped::Reading(error)) => Err(error).or_usage(|| "cannot read stdin"),
    }
}

/// A misspelt name must not let its secret through, so a missing value stops the filter.
fn read_secret(name: &str) -> Result<Secret> {
    if let Some(secret) = Secret::from_env(name) {
        return Ok(secret);
    }
    // Someone who wrote `--secret "$KEY"` must not get the value printed.
    let looks_like_name = name
        .chars()
        .all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
    let variable = if looks_like_name {
        name
    } else {
        "one of the variables"
    };
    Err(
        Error::usage(format!("--secret: {variable} is not set, or is empty"))
            .remedy("export it, and give --secret the variable's name, not its value"),
    )
}

fn parse_pattern(text: &str) -> Result<Pattern> {
    let parsed = match text.split_once('=') {
        Some((name, regex)) => Pattern::new(name, regex),
        None => Err("it has no name".to_owned()),
    };
    parsed.map_err(|reason| {
        Error::usage(format!("--pattern: {reason}"))
            .remedy("write NAME=REGEX, such as 'SESSION=sess_[0-9a-f]{32}'")
    })
}
