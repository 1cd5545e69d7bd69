//! The flags and the output of `pretag site`.

use std::path::PathBuf;

use serde_json::json;

use super::output::OutputFormat;
use crate::commands::Context;
use crate::commands::site::{SiteRequest, site};
use crate::support::console;
use crate::support::error::{Exit, Result};

/// Write a static site that tells users which versions work with each release
///
/// It is built from the committed records and seals, and has badges, a feed and support.json.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag site --out _site                # Write the site, or bring it up to date
  pretag site --out _site --name Relay   # Give the project another name in the titles")]
pub struct Args {
    /// Write into this folder, which must be new, be empty or hold only an earlier site
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Call the project by this name [default: the name of its package or repository]
    #[arg(long)]
    name: Option<String>,
}

pub fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let request = SiteRequest {
        out: args.out,
        name: args.name,
    };
    let files = site(&request, context)?;
    match format {
        OutputFormat::Json => {
            console::json(&json!({ "out": request.out.display().to_string(), "files": files }))?
        }
        OutputFormat::Text => console::out(format!(
            "Wrote {} files. The front page is {}",
            files.len(),
            request.out.join("index.html").display()
        ))?,
    }
    Ok(Exit::Done)
}
