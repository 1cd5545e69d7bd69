use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;

use super::show::no_receipts;
use super::{Context, Format, audit};
use crate::evidence::receipt::{Found, RECEIPT_FILE, Stored};
use crate::evidence::record::Records;
use crate::support::console::{self, BAD, GOOD, paint};
use crate::support::error::{Exit, Result};
use crate::support::markdown::one_line;
use crate::sys::git::Repo;
use crate::verdict::ReleaseZip;

/// Check receipts against their digests, and against their records; or a sealed release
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
  pretag verify evidence-v1.4.0.zip    In a checkout of that release, whose records it reads

The exit code is 1 if a receipt, a record or a seal was changed, and 2 if what was named holds no receipt.";

#[derive(Serialize)]
struct Verified<'a> {
    lane: &'a str,
    receipt: &'a str,
    /// The path of its record.
    record: Option<String>,
    differences: Vec<String>,
}

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let mut found = Found::search(&args.receipts);
    let sealed = args
        .receipts
        .iter()
        .filter_map(|path| Some((path, ReleaseZip::read(path)?)));
    let sealed = Vec::from_iter(sealed);
    if found.receipts.is_empty() && found.refused.is_empty() {
        return Err(no_receipts());
    }
    let repo = Repo::discover().inspect_err(|error| {
        if sealed.is_empty() {
            console::warn(format!("no records were compared: {}", error.message()));
        }
    });
    let repo = repo.ok();
    let mut records = repo.as_ref().map(Records::in_work_tree).transpose()?;
    let mut releases = Vec::new();
    let mut zips = Vec::new();
    for (path, zipped) in sealed {
        // A release's receipts may all have expired.
        let empty = format!("{}: this zip holds no {RECEIPT_FILE}", path.display());
        found.refused.retain(|error| error.message() != empty);
        zips.push(format!("{}/", path.display()));
        match zipped {
            Ok(zipped) => {
                releases.push(audit::Verified::of(&zipped, repo.as_ref(), context)?);
                records.get_or_insert_default().extend(zipped.records);
            }
            Err(error) => {
                found.damaged += 1;
                found.refused.push(error);
            }
        }
    }
    found.refused.iter().for_each(console::error);
    let mut verified: Vec<_> = found
        .receipts
        .iter()
        .map(|stored| verify(stored, records.as_ref()))
        .collect();
    for one in verified.iter_mut().filter(|one| one.record.is_none()) {
        if zips.iter().any(|zip| one.receipt.starts_with(zip)) {
            one.differences
                .push("the release has no record of it".to_owned());
        }
    }
    let differs = verified.iter().any(|one| !one.differences.is_empty())
        || releases
            .iter()
            .any(|release| !release.differences.is_empty());
    let exit = match found.refused.len() {
        _ if differs || found.damaged > 0 => Exit::Failed,
        0 => Exit::Done,
        _ => Exit::Usage,
    };
    match context.format {
        Format::Json => console::json(&json!({
            "verified": exit == Exit::Done,
            "lanes": verified,
            "releases": releases,
            "refused": found.refused.iter().map(|error| error.message()).collect::<Vec<_>>(),
        }))?,
        Format::Text => (verified.iter().map(line))
            .chain(releases.iter().map(ToString::to_string))
            .try_for_each(console::out)?,
    }
    Ok(exit)
}

fn verify<'a>(stored: &'a Stored, records: Option<&Records>) -> Verified<'a> {
    let mut differences: Vec<_> = stored
        .verify()
        .err()
        .map(|error| error.message().into())
        .into_iter()
        .collect();
    let record = records.and_then(|records| records.of_receipt(stored));
    if let Some(record) = record
        && let fields @ [_, ..] = &record.disagreements(stored)[..]
    {
        differences.push(format!(
            "{} disagrees on: {}",
            record.path(),
            fields.join(", ")
        ));
    }
    Verified {
        lane: &stored.receipt.lane,
        receipt: &stored.place,
        record: record.map(|record| record.path()),
        differences,
    }
}

fn line(verified: &Verified) -> String {
    let (word, finding) = match (&verified.differences[..], &verified.record) {
        ([], Some(_)) => (
            paint(GOOD, "intact "),
            "its digests match and its record agrees".into(),
        ),
        ([], None) => (
            paint(GOOD, "intact "),
            "its digests match; no record vouches for it".into(),
        ),
        (differences, _) => (paint(BAD, "differs"), differences.join("; ")),
    };
    format!(
        "{word} {}",
        one_line(&format!("{}: {finding}", verified.lane))
    )
}
