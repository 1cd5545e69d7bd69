use super::Context;
use crate::error::{Error, Exit, Result};

/// Not built yet
#[derive(Debug, clap::Args)]
pub struct Args {}

pub async fn execute(_args: Args, _context: &Context) -> Result<Exit> {
    Err(Error::internal("not built yet"))
}
