use std::path::PathBuf;

use serde_json::json;

use super::{Context, Format};
use crate::config::{RECEIPTS_FOLDER, RECORDS_FOLDER};
use crate::console::{self, FAINT, paint};
use crate::error::{Error, Exit, Result};
use crate::plan::Project;
use crate::receipt::{Found, is_commit_id};
use crate::record::{Admission, Admitted};
use crate::targets::Update;

/// Turn receipts into records, and update the pages that show them
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Folders or zips of receipts [default: pretag-receipts]
    receipts: Vec<PathBuf>,
    /// Print the diff, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Exit 1 if a target is out of date, and write nothing; reads only the receipts that you name
    #[arg(long, conflicts_with = "dry_run")]
    check: bool,
    /// Accept only these lanes (whole ids), and report any of them that left no receipt
    #[arg(long, value_name = "LANE")]
    expect: Vec<String>,
    /// Accept only receipts that tested this commit
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
}

const EXAMPLES: &str = "\
Examples:
  pretag record                 Record what is in pretag-receipts
  pretag record artifact.zip    Record a downloaded artifact
  pretag record --pr            Do it through the bot PR, and leave the checkout untouched
  pretag record --check         Fail if a page no longer shows the records";

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let project = context.project()?;
    let (admitted, mut refused) = admit(&args, &project)?;
    let writes = !args.dry_run && !args.check;
    let update = Update::of_work_tree(&project, &admitted, writes);
    refused.extend(update.iter().flat_map(|update| update.refused.clone()));
    refused.iter().for_each(console::error);
    let update = update?;

    match context.format {
        Format::Json => console::json(&as_json(&admitted, &update, &refused, writes))?,
        Format::Text if writes => console::out(summary(&admitted, &update))?,
        Format::Text if update.files.is_empty() => console::out("Everything is up to date.")?,
        Format::Text => console::out(update.diff.trim_end_matches('\n'))?,
    }
    if writes && !update.added.is_empty() && project.repo.ignores(&update.added[0].path()) {
        console::warn(format!(
            "git ignores {RECORDS_FOLDER}, so the records cannot be committed"
        ));
    }
    let outdated = args.check && !update.files.is_empty();
    if outdated {
        console::note(format!(
            "Out of date: {}. Run `pretag record`.",
            update.files.join(", ")
        ));
    }
    let worst = refused
        .iter()
        .map(Error::exit)
        .max_by_key(|exit| exit.code());
    Ok(worst.unwrap_or(if outdated { Exit::Failed } else { Exit::Done }))
}

fn admit(args: &Args, project: &Project) -> Result<(Vec<Admitted>, Vec<Error>)> {
    let usual = project.repo.root().join(RECEIPTS_FOLDER);
    let mut found = match args.receipts.is_empty() {
        true => Found::search((!args.check && usual.exists()).then_some(usual)),
        false => Found::search(&args.receipts),
    };
    let named = args.receipts.first().filter(|_| args.expect.is_empty());
    if let Some(folder) = named.filter(|_| found.receipts.is_empty() && found.refused.is_empty()) {
        let empty = Error::usage("there is no receipt here").at(folder.display());
        found
            .refused
            .push(empty.remedy("name the folder that `pretag run` wrote to"));
    }
    // A whole id needs no object, which a shallow clone may lack.
    let commit = args.commit.as_ref().map(|rev| match is_commit_id(rev) {
        true => Ok(rev.to_lowercase()),
        false => project.repo.resolve(rev),
    });
    let commit = commit.transpose()?;
    let admission = Admission {
        runbook: &project.runbook,
        lanes: &args.expect,
        commit: commit.as_deref(),
    };
    Ok(admission.admit(found))
}

fn summary(admitted: &[Admitted], update: &Update) -> String {
    let records = update
        .added
        .iter()
        .map(|r| format!("Recorded {}: {}", r.lane, r.outcome));
    let pages = update
        .files
        .iter()
        .filter(|path| !path.starts_with(RECORDS_FOLDER));
    let mut lines: Vec<_> = records
        .chain(pages.map(|path| format!("Updated {path}")))
        .collect();
    lines.push(match (update.files.is_empty(), admitted.is_empty()) {
        (true, true) => "Nothing changed: there is no receipt to record.".to_owned(),
        (true, false) => "Nothing changed: there is no new receipt.".to_owned(),
        (false, _) => paint(FAINT, "Commit these files, then ask `pretag check`."),
    });
    lines.join("\n")
}

fn as_json(
    admitted: &[Admitted],
    update: &Update,
    refused: &[Error],
    writes: bool,
) -> serde_json::Value {
    let added: std::collections::HashSet<_> = update.added.iter().map(|r| &r.receipt.id).collect();
    let lanes = admitted.iter().map(|Admitted { record, .. }| {
        let new = added.contains(&record.receipt.id);
        json!({ "lane": record.lane, "outcome": record.outcome, "record": record.path(), "new": new })
    });
    json!({
        "lanes": Vec::from_iter(lanes),
        "files": update.files,
        "diff": (!writes).then_some(&update.diff),
        "refused": Vec::from_iter(refused.iter().map(Error::message)),
    })
}
