use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::signing::{Signing, warn_of_untrusted};
use super::{Context, Format};
use crate::config::{RECEIPTS_FOLDER, RECORDS_FOLDER, SIGNATURES_FOLDER};
use crate::evidence::receipt::{Found, is_commit_id};
use crate::evidence::record::{Admission, Admitted, Pair, Records};
use crate::fingerprint::Project;
use crate::github::bot_pr::{BotPr, Proposed};
use crate::github::workflow::runner;
use crate::support::console;
use crate::support::error::{Error, Exit, Result};
use crate::sys::git::Repo;
use crate::targets::{Update, wait_for_turn};

/// Turn receipts into records, and update the pages that show them
#[derive(Debug, Default, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Folders or zips of receipts [default: pretag-receipts]
    pub receipts: Vec<PathBuf>,
    /// Record through the bot pull request, and leave the checkout untouched
    #[arg(long, conflicts_with = "check")]
    pub pr: bool,
    /// The branch that the pull request is for [default: the current branch]
    #[arg(long, value_name = "BRANCH", requires = "pr")]
    pub base: Option<String>,
    /// Print the diff, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Exit 1 if a target is out of date, and write nothing; reads only the receipts that you name
    #[arg(long, conflicts_with = "dry_run")]
    pub check: bool,
    /// Accept only these lanes (whole ids), and report any of them that left no receipt
    #[arg(long, value_name = "LANE")]
    pub expect: Vec<String>,
    /// Accept only receipts that tested this commit
    #[arg(long, value_name = "REV")]
    pub commit: Option<String>,
    #[command(flatten)]
    pub signing: Signing,
}

const EXAMPLES: &str = "\
Examples:
  pretag record                 Record what is in pretag-receipts
  pretag record --sign          Sign the new records with git's SSH key
  pretag record artifact.zip    Record a downloaded artifact
  pretag record --pr            Do it through the bot PR, and leave the checkout untouched
  pretag record --check         Fail if a page no longer shows the records";

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let writes = !args.dry_run && !args.check;
    let _turn = (writes && !args.pr)
        .then(|| wait_for_turn(&Repo::discover()?))
        .transpose()?;
    let project = context.project()?;
    let (mut admitted, mut refused) = admit(&args, &project)?;
    if let Some(folder) = &args.signing.to_attest {
        return super::signing::export(&admitted, &refused, folder, context.format);
    }
    refused.extend(args.signing.apply(&mut admitted, &project)?);
    refused.iter().for_each(console::error);
    let Proposed {
        update,
        pull,
        ready,
        warnings,
    } = if args.pr {
        let bot = BotPr {
            checkout: &project.repo,
            config: context
                .config
                .as_ref()
                .map(|_| project.runbook.source.name.as_str()),
            base: args.base.as_deref(),
            writes,
            secrets: &context.secrets,
        };
        bot.record(&admitted, None).await?
    } else {
        Proposed {
            update: Update::of_work_tree(&project, &admitted, None, writes)?,
            ..Proposed::default()
        }
    };
    update.refused.iter().for_each(console::error);
    refused.extend(update.refused.clone());
    warn_of_untrusted(&update.added, &project);
    if let Some(pull) = &pull {
        runner::output(&project.redactor(), "pull-request-number", pull.number)?;
        runner::output(&project.redactor(), "pull-request-url", &pull.url)?;
    }

    match context.format {
        Format::Json => console::json(&json!({
            "lanes": lanes(&admitted, &update),
            "files": update.files,
            "diff": (!writes).then_some(&update.diff),
            "refused": refused.iter().map(Error::message).collect::<Vec<_>>(),
            "pull_request": pull.map(|pull| json!({ "number": pull.number, "url": pull.url })),
            "ready": ready,
            "warnings": warnings,
        }))?,
        Format::Text if writes => {
            let next = match pull {
                Some(pull) => format!("Pull request #{}: {}", pull.number, pull.url),
                None if !update.files.is_empty() => {
                    "Commit these files, then ask `pretag check`.".to_owned()
                }
                None => "Nothing changed: there is no new receipt to record.".to_owned(),
            };
            let outlook = match ready.filter(|_| !update.files.is_empty()) {
                Some(true) => "Merging makes the base ready to tag.\n",
                Some(false) => "Merging does not make the base ready to tag.\n",
                None => "",
            };
            console::out(format!("{}{outlook}{next}", summary(&update)))?;
        }
        Format::Text if update.files.is_empty() => console::out("Everything is up to date.")?,
        Format::Text => console::out(update.diff.trim_end_matches('\n'))?,
    }
    // A pair that is not stored yet outdates no page.
    let outdated = args.check && update.files.iter().any(|path| !Pair::is_path(path));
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
    let mut found = if args.receipts.is_empty() {
        Found::search((!args.check && usual.exists()).then_some(usual))
    } else {
        Found::search(&args.receipts)
    };
    let named = args.receipts.first().filter(|_| args.expect.is_empty());
    if let Some(folder) = named.filter(|_| found.receipts.is_empty() && found.refused.is_empty()) {
        let empty = Error::usage("there is no receipt here").at(folder.display());
        found
            .refused
            .push(empty.remedy("name the folder that `pretag run` wrote to"));
    }
    // A whole id needs no object, which a shallow clone may lack.
    let commit = args.commit.as_ref().map(|rev| {
        if is_commit_id(rev) {
            Ok(rev.to_lowercase())
        } else {
            project.repo.resolve(rev)
        }
    });
    let commit = commit.transpose()?;
    // If they cannot be read, the update says so.
    let is_usual = args.receipts.is_empty()
        && args.expect.is_empty()
        && !(found.receipts.is_empty() && found.refused.is_empty());
    let recorded = is_usual.then(|| Records::read(project).ok()).flatten();
    let admission = Admission {
        recorded: recorded.as_ref(),
        project,
        lanes: &args.expect,
        commit: commit.as_deref(),
    };
    Ok(admission.admit(found))
}

fn summary(update: &Update) -> String {
    let records = update.added.iter().map(|r| {
        let signed = if r.vouchers.signatures().is_empty() {
            ""
        } else {
            ", signed"
        };
        format!("Recorded {}: {}{signed}\n", r.lane, r.outcome)
    });
    let pages = update
        .files
        .iter()
        .filter(|path| !path.starts_with(RECORDS_FOLDER) && !path.starts_with(SIGNATURES_FOLDER));
    records
        .chain(pages.map(|path| format!("Updated {path}\n")))
        .collect()
}

fn lanes(admitted: &[Admitted], update: &Update) -> Vec<Value> {
    let added: HashSet<_> = update
        .added
        .iter()
        .map(|record| &record.receipt.id)
        .collect();
    let lanes = admitted.iter().map(|Admitted { record, .. }| {
        let new = added.contains(&record.receipt.id);
        json!({ "lane": record.lane, "outcome": record.outcome, "record": record.path(), "new": new })
    });
    lanes.collect()
}
