use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};

use super::Context;
use crate::config::Config;
use crate::evidence::receipt::Receipt;
use crate::evidence::record::{Pair, Record, Seal};
use crate::support::console;
use crate::support::error::{Exit, Result};

/// Print the JSON Schema of the config, or of a stored format
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag schema > pretag.schema.json    For an editor; start pretag.toml with `#:schema ./pretag.schema.json`
  pretag schema record")]
pub struct Args {
    #[arg(default_value = "config")]
    of: Subject,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Subject {
    Config,
    Receipt,
    Record,
    Pair,
    Seal,
}

pub async fn execute(args: Args, _context: &Context) -> Result<Exit> {
    console::json(&match args.of {
        Subject::Config => schema::<Config>(),
        Subject::Receipt => schema::<Receipt>(),
        Subject::Seal => schema::<Seal>(),
        Subject::Pair => schema::<Pair>(),
        Subject::Record => schema::<Record>(),
    })?;
    Ok(Exit::Done)
}

/// In the draft that TOML editors understand.
fn schema<T: JsonSchema>() -> Schema {
    SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<T>()
}
