//! The flags and the output of `pretag verify`.

use std::path::PathBuf;

use serde_json::json;

use super::output::{OutputFormat, error_messages};
use crate::commands::Context;
use crate::commands::audit::ReleaseCheck;
use crate::commands::verify::{ReceiptCheck, verify};
use crate::support::console::{self, BAD, GOOD, paint};
use crate::support::error::{Exit, Result};
use crate::support::markdown::one_line;

/// Check that receipts or a sealed release have not been changed
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Folders or zips of receipts, or the zip of a sealed release
    #[arg(required = true)]
    receipts: Vec<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  pretag verify pretag-receipts
  pretag verify evidence-v1.4.0.zip  # Compare it with the records in this clone

The exit code is 1 if a receipt, a record or a seal was changed, and 2 if what was named holds no receipt.";

pub fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let result = verify(&args.receipts, context)?;
    result.refused.iter().for_each(console::error);
    match format {
        OutputFormat::Json => console::json(&json!({
            "verified": result.exit() == Exit::Done,
            "lanes": result.receipts,
            "releases": result.releases,
            "refused": error_messages(&result.refused),
        }))?,
        OutputFormat::Text => {
            for check in &result.receipts {
                console::out(receipt_line(check))?;
            }
            for check in &result.releases {
                console::out(release_text(check))?;
            }
        }
    }
    Ok(result.exit())
}

fn receipt_line(check: &ReceiptCheck) -> String {
    if !check.differences.is_empty() {
        let finding = format!("{}: {}", check.lane, check.differences.join("; "));
        return format!("{} {}", paint(BAD, "differs"), one_line(&finding));
    }
    let finding = match check.record {
        Some(_) => "its digests match and its record agrees",
        None => "its digests match; no record vouches for it",
    };
    format!(
        "{} {}: {finding}",
        paint(GOOD, "intact "),
        one_line(&check.lane)
    )
}

fn release_text(check: &ReleaseCheck) -> String {
    let verdict = if check.ready { "ready" } else { "not ready" };
    let tag = one_line(&check.tag);
    let seal = format!("The seal of {tag} at {:.7}, as {verdict},", check.commit);
    if !check.differences.is_empty() {
        let differences: Vec<_> = check
            .differences
            .iter()
            .map(|text| one_line(text))
            .collect();
        return format!("{seal} does not hold:\n  {}", differences.join("\n  "));
    }
    let finding = match &check.config_from {
        _ if !check.derived => "agrees with its records and with the zip's own signers.\n\
             That does not rule out a forgery: verify it in a clone that has the commit."
            .to_owned(),
        Some(other) => format!("holds by the config and signers of {other:.7}."),
        None => "holds by that commit's config and signers.".to_owned(),
    };
    let signers: Vec<_> = check.signers.iter().map(|name| one_line(name)).collect();
    if signers.is_empty() {
        format!("{seal} {finding}\nNo deciding record is signed.")
    } else {
        format!("{seal} {finding}\nSigned by: {}", signers.join(", "))
    }
}
