//! The flags and the output of `pretag verify`.

use std::path::PathBuf;

use serde_json::json;

use super::output::{OutputFormat, error_messages};
use crate::commands::Context;
use crate::commands::audit::ReleaseCheck;
use crate::commands::verify::{ReceiptCheck, verify};
use crate::commands::verify_files::{FileCheck, ReleaseFilesCheck, verify_release_files};
use crate::support::console::{self, BAD, GOOD, paint};
use crate::support::error::{Exit, Result};
use crate::support::markdown::one_line;

/// Check that receipts, a sealed release or its files have not been changed
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Check these folders or zips. With --release, name the files that you want to check
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Check that the files, or all files in the folders, are those that this release's gates tested
    #[arg(long, value_name = "TAG")]
    release: Option<String>,
}

const EXAMPLES: &str = "\
Examples:
  pretag verify pretag-receipts
  pretag verify evidence-v1.4.0.zip  # Compare it with the records in this clone
  pretag verify dist --release v1.4.0  # Are these the files that its gates tested?

The exit code is 1 if a receipt, a record or a seal was changed, and 2 if what was named holds no receipt.
With --release it is 0 only if every file has the bytes of one in that seal, and otherwise 1.";

pub fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    if let Some(tag) = &args.release {
        return print_release_files(&verify_release_files(&args.paths, tag, context)?, format);
    }
    let result = verify(&args.paths, context)?;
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

fn print_release_files(check: &ReleaseFilesCheck, format: OutputFormat) -> Result<Exit> {
    match format {
        OutputFormat::Json => console::json(check)?,
        OutputFormat::Text => {
            for difference in &check.differences {
                console::out(format!(
                    "{} {}",
                    paint(BAD, "differs"),
                    one_line(difference)
                ))?;
            }
            // A seal that does not hold vouches for no file.
            if check.differences.is_empty() {
                for file in &check.files {
                    console::out(file_line(file, check))?;
                }
            }
        }
    }
    Ok(if check.verified {
        Exit::Done
    } else {
        Exit::Failed
    })
}

fn file_line(check: &FileCheck, release: &ReleaseFilesCheck) -> String {
    let Some(sealed) = &check.sealed else {
        let difference = check.difference.as_deref().unwrap_or_default();
        let finding = format!("{}: {difference}", check.file);
        return format!("{} {}", paint(BAD, "differs"), one_line(&finding));
    };
    let verdict = if release.ready { "ready" } else { "not ready" };
    let finding = format!(
        "{}: it is {} of {} in {}, which was sealed as {verdict}",
        check.file, sealed.name, sealed.lane, release.tag
    );
    format!("{} {}", paint(GOOD, "intact "), one_line(&finding))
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
