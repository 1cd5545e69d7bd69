use std::io;

use super::Context;
use crate::redact::{Pattern, Secret, Stopped, Stream};
use crate::support::console;
use crate::support::error::{Cause, Error, Exit, Result};
use crate::sys::process::widen_stdin;

/// Filter stdin to stdout, masking secrets in any spelling; needs no config
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Mask the values of these environment variables
    #[arg(long, value_name = "NAME", num_args = 1..)]
    secret: Vec<String>,
    /// Mask what a regular expression matches, or only its group named `secret`
    #[arg(long, value_name = "NAME=REGEX")]
    pattern: Vec<String>,
}

const EXAMPLES: &str = r"Examples:
  ./e2e.sh 2>&1 | pretag redact --secret ANTHROPIC_API_KEY OPENAI_API_KEY
  pretag redact --pattern 'SESSION=sess_[0-9a-f]{32}' < raw.log > clean.log

Well-known token shapes, private keys and authorization headers are always masked.";

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    context.text_only("redact")?;
    let secrets: Result<Vec<_>> = args.secret.iter().map(|name| secret(name)).collect();
    let patterns: Result<Vec<_>> = args.pattern.iter().map(|text| pattern(text)).collect();
    context.secrets.learn(secrets?);
    context.secrets.learn_patterns(&patterns?);
    let redactor = context.secrets.redactor();
    redactor.warnings().into_iter().for_each(console::warn);

    filter(redactor.stream())?;
    Ok(Exit::Done)
}

fn filter(stream: Stream) -> Result<()> {
    // The usual 64 KiB make pieces so small that the threads mostly wait.
    widen_stdin(1 << 20);
    let filtered = stream.filter(io::stdin(), |bytes| match console::out_bytes(bytes) {
        Ok(true) => Ok(()),
        // Nobody reads on, which is no fault.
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
fn secret(name: &str) -> Result<Secret> {
    Secret::from_env(name).ok_or_else(|| {
        // Someone who wrote `--secret "$KEY"` must not get the value printed.
        let is_name = name
            .chars()
            .all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
        let variable = if is_name {
            name
        } else {
            "one of the variables"
        };
        Error::usage(format!("--secret: {variable} is not set, or is empty"))
            .remedy("export it, and give --secret the variable's name, not its value")
    })
}

fn pattern(text: &str) -> Result<Pattern> {
    let named = text
        .split_once('=')
        .ok_or_else(|| "it has no name".to_owned());
    named
        .and_then(|(name, regex)| Pattern::new(name, regex))
        .map_err(|reason| {
            Error::usage(format!("--pattern: {reason}"))
                .remedy("write NAME=REGEX, such as 'SESSION=sess_[0-9a-f]{32}'")
        })
}
