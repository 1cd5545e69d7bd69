//! `pretag schema`, which decides nothing and so needs no request.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};

use crate::config::Config;
use crate::evidence::receipt::Receipt;
use crate::evidence::record::{FingerprintPair, Record, Retraction, Seal};
use crate::support::console;
use crate::support::error::{Exit, Result};

/// Print the JSON Schema of the config, or of a stored format
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag schema > pretag.schema.json
  pretag schema record

To have an editor use the schema, start pretag.toml with `#:schema ./pretag.schema.json`.")]
pub struct Args {
    #[arg(default_value = "config")]
    of: SchemaName,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum SchemaName {
    Config,
    Receipt,
    Record,
    Retraction,
    Pair,
    Seal,
}

pub fn execute(args: Args) -> Result<Exit> {
    let schema = match args.of {
        SchemaName::Config => schema::<Config>(),
        SchemaName::Receipt => schema::<Receipt>(),
        SchemaName::Record => schema::<Record>(),
        SchemaName::Retraction => schema::<Retraction>(),
        SchemaName::Pair => schema::<FingerprintPair>(),
        SchemaName::Seal => schema::<Seal>(),
    };
    console::json(&schema)?;
    Ok(Exit::Done)
}

/// Draft 7 is the one that TOML editors understand.
fn schema<T: JsonSchema>() -> Schema {
    SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<T>()
}
