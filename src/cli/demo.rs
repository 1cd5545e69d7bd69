//! The flags of `pretag demo`.

use std::path::PathBuf;

use super::output::OutputFormat;
use crate::commands::Context;
use crate::commands::demo::demo;
use crate::support::error::{Exit, Result};

/// Show pretag at work in a small new repository
///
/// The demo runs the real commands. It needs git, bash and curl, but no network and no key.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Make the repository in this new or empty folder [default: a temporary one]
    dir: Option<PathBuf>,
}

pub async fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    format.require_text("demo")?;
    demo(args.dir, context).await?;
    Ok(Exit::Done)
}
