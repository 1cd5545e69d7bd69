//! The flags of `pretag demo`.

use std::path::PathBuf;

use super::output::OutputFormat;
use crate::commands::Context;
use crate::commands::demo::demo;
use crate::support::error::{Exit, Result};

/// Take the tour: really plan, run, record, check and seal in a small new repository
///
/// Needs no network and no credential.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A new or empty folder for the repository [default: a temporary one]
    dir: Option<PathBuf>,
}

pub fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    format.require_text("demo")?;
    demo(args.dir, context)?;
    Ok(Exit::Done)
}
