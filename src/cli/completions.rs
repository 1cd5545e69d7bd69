//! `pretag completions`, which clap generates from the flags.

use clap_complete::Shell;

use super::output::OutputFormat;
use crate::commands::Context;
use crate::support::console;
use crate::support::error::{Exit, Result};

/// Print a completion script for a shell
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag completions bash > ~/.local/share/bash-completion/completions/pretag
  pretag completions fish > ~/.config/fish/completions/pretag.fish")]
pub struct Args {
    shell: Shell,
}

pub fn execute(
    args: Args,
    mut command_line: clap::Command,
    context: &Context,
    format: OutputFormat,
) -> Result<Exit> {
    format.require_text("completions")?;
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command_line, "pretag", &mut script);
    let script = context
        .secrets
        .redactor()
        .composed(&String::from_utf8_lossy(&script));
    // `console::out` would break up the `::` that starts some of zsh's lines.
    console::out_bytes(&script.into())?;
    Ok(Exit::Done)
}
