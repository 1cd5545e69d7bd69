//! The flags of `pretag redact`.

use super::output::OutputFormat;
use crate::commands::Context;
use crate::commands::redact::{RedactRequest, redact};
use crate::support::error::{Exit, Result};

/// Copy stdin to stdout with secrets masked, even encoded ones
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

pub fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    format.require_text("redact")?;
    let request = RedactRequest {
        secret_names: args.secret,
        patterns: args.pattern,
    };
    redact(&request, context)?;
    Ok(Exit::Done)
}
