//! What the command line and the action both set up before a command runs.

use std::path::PathBuf;

use clap::ColorChoice;

use crate::commands::Context;
use crate::redact::Secrets;
use crate::support::console;
use crate::support::error::{ErrorContext, Exit, Result};

/// Makes the command's one set of secrets, before anything is printed or started.
pub fn open_context(
    config: Option<PathBuf>,
    colour: ColorChoice,
    verbosity: u8,
) -> Result<Context> {
    let secrets = Secrets::default();
    let colour = match colour {
        ColorChoice::Auto => anstream::ColorChoice::Auto,
        ColorChoice::Always => anstream::ColorChoice::Always,
        ColorChoice::Never => anstream::ColorChoice::Never,
    };
    console::init(&secrets, colour, verbosity);
    Context::open(config, secrets)
}

pub fn block_on(command: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let runtime = tokio::runtime::Runtime::new().or_internal(|| "cannot start worker threads")?;
    let exit = runtime.block_on(command);
    // A prompt or a name lookup may still hold a blocking thread, which is not worth waiting for.
    runtime.shutdown_background();
    exit
}
