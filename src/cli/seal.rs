use std::path::{Path, PathBuf};

use chrono::Utc;
use serde_json::json;

use super::counting::Counting;
use super::{Context, Format, audit};
use crate::config::RECORDS_FOLDER;
use crate::evidence::record::{Records, Seal};
use crate::fingerprint::Project;
use crate::github::api::GitHub;
use crate::github::bot_pr::{BotPr, Proposed};
use crate::github::workflow::runner;
use crate::report;
use crate::support::console;
use crate::support::error::{Error, Exit, Result};
use crate::sys::git::Repo;
use crate::targets::{Update, wait_for_turn};
use crate::verdict::{Evidence, SealOptions, Sealing, baseline, records_named_by};

const TAG_LIMIT: usize = 250;
const NOTE_LIMIT: usize = 4000;
const SEALING: [&str; 10] = [
    "require",
    "profile",
    "remote",
    "config_from",
    "as_of",
    "latest",
    "unready",
    "pr",
    "base",
    "dry_run",
];

/// Store the verdict of a release, and show the release on the pages
///
/// Makes no git tag. A seal is never rewritten.
#[derive(Debug, Default, clap::Args)]
#[command(after_help = "\
Examples:
  pretag seal v1.2.0                     Seal that tag, or HEAD if it is not tagged yet
  pretag seal api-v2.0.0 --profile api   One package of a monorepo
  pretag seal v1.2.0 --notes             Its verdict, for the release notes
  pretag seal v1.2.0 --zip v1.2.0.zip    All its evidence, for an auditor
  pretag seal v1.2.0 --check             Do its records still bear it out?")]
pub struct Args {
    /// The release's name
    pub tag: String,
    /// Its commit [default: the tag if it exists, else HEAD]
    pub rev: Option<String>,
    #[command(flatten)]
    pub counting: Counting,
    /// Seal it even if it is not ready, and say why it shipped
    #[arg(long, value_name = "NOTE")]
    pub unready: Option<String>,
    /// Join the bot pull request, count its records, and leave the checkout untouched
    #[arg(long)]
    pub pr: bool,
    /// The branch that the pull request is for [default: the current branch]
    #[arg(long, value_name = "BRANCH", requires = "pr")]
    pub base: Option<String>,
    /// Print the diff, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Derive the sealed verdict again; exit 1 if it differs, or a record is gone or changed
    #[arg(long, conflicts_with_all = SEALING)]
    pub check: bool,
    /// Print the sealed verdict and disclosures, as Markdown for release notes
    #[arg(long, conflicts_with_all = SEALING, conflicts_with_all = ["check", "records_from"])]
    pub notes: bool,
    /// Also write the seal, its records and signatures, its page and the receipts at hand as one zip
    #[arg(long, value_name = "FILE", conflicts_with_all = ["check", "notes", "dry_run", "pr"])]
    pub zip: Option<PathBuf>,
}

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    match (seal(&args, context).await?, &args.zip) {
        (Exit::Done, Some(path)) => zip(&args, path, context),
        (exit, _) => Ok(exit),
    }
}

async fn seal(args: &Args, context: &Context) -> Result<Exit> {
    let writes = !(args.dry_run || args.check || args.notes);
    let _turn = (writes && !args.pr)
        .then(|| wait_for_turn(&Repo::discover()?))
        .transpose()?;
    let checkout = context.project()?;
    args.validate(&checkout)?;
    let sealed = args.sealed_in(&checkout)?;
    if args.check || args.notes || (args.zip.is_some() && sealed.is_some()) {
        let seal = sealed.ok_or_else(|| args.unsealed())?;
        if let Some(commit) = args.named_commit(&checkout.repo)? {
            seal.refuse_other(&commit)?;
        }
        if args.check {
            let derived = audit::derive(&seal, &args.counting.records_from, &checkout, context)?;
            return audit::print(&seal, &derived.err().unwrap_or_default(), context.format);
        }

        return if args.notes {
            print_notes(&seal, context.format)
        } else {
            print(&seal, &Proposed::default(), writes, context.format)
        };
    }
    let commit = args.commit(&checkout.repo)?;
    let config = context
        .config
        .as_ref()
        .map(|_| checkout.runbook.source.name.as_str());
    let bot = args.pr.then_some(BotPr {
        checkout: &checkout.repo,
        config,
        base: args.base.as_deref(),
        writes,
        secrets: &context.secrets,
    });
    if let Some(seal) = sealed {
        seal.refuse_other(&commit)?;
        // The checkout's seal may not have reached the base branch.
        let proposed = match bot {
            Some(bot) => {
                bot.record(
                    &records_named_by(&seal, &Records::read(&checkout)?),
                    Some(&seal),
                )
                .await?
            }
            None => Proposed::default(),
        };
        tell_runner(&seal, &proposed, &checkout)?;
        return print(&seal, &proposed, writes, context.format);
    }

    let (release, protected) =
        context.project_under(Some(&commit), args.counting.config_from.as_deref())?;
    let evidence = args
        .evidence(&release, protected.as_ref(), &checkout, bot.as_ref())
        .await?;
    let unready = args.unready.as_deref().map(str::trim);
    let scope = args.counting.scope();
    let occasion = SealOptions {
        tag: &args.tag,
        time: Utc::now(),
        unready,
        since: baseline(&release, &evidence.seals, &scope, Some(&args.tag)),
    };
    let Sealing {
        verdict,
        seal,
        records,
        unrecorded_fail,
    } = Sealing::new(&occasion, &release, &evidence, &scope)?;
    // What is current is not part of the seal, whose verdict must be derivable later.
    let verdict = if args.counting.latest {
        args.counting.verdict(&release, &evidence)?
    } else {
        verdict
    };
    let has_no_note = unready.is_none() || !evidence.unreadable.is_empty();
    if !verdict.ready && has_no_note {
        match context.format {
            Format::Json => {
                let verdict = report::check_json(&verdict);
                console::json(&json!({ "sealed": false, "ready": false, "verdict": verdict }))?
            }
            Format::Text => console::out(format!(
                "{}\nNothing was sealed. If it ships anyway, say why with --unready NOTE.",
                report::check_text(&verdict)
            ))?,
        }
        return Ok(Exit::Failed);
    }
    unrecorded_fail.map_or(Ok(()), Err)?;
    // The records are read again below, and need not be in memory twice.
    drop((evidence, release));
    if seal.ready && unready.is_some() {
        console::warn("the commit is ready, so the note of --unready is not stored");
    }
    let proposed = match bot {
        Some(bot) => bot.record(&records, Some(&seal)).await?,
        None => Proposed {
            update: Update::of_work_tree(&checkout, &records, Some(&seal), writes)?,
            ..Proposed::default()
        },
    };
    tell_runner(&seal, &proposed, &checkout)?;
    print(&seal, &proposed, writes, context.format)
}

fn tell_runner(seal: &Seal, proposed: &Proposed, checkout: &Project) -> Result<()> {
    let redactor = checkout.redactor();
    if let Some(pull) = &proposed.pull {
        runner::output(&redactor, "pull-request-number", pull.number)?;
        runner::output(&redactor, "pull-request-url", &pull.url)?;
    }
    runner::output(&redactor, "notes", report::release_notes(seal))
}

impl Args {
    fn sealed_in(&self, checkout: &Project) -> Result<Option<Seal>> {
        Ok(Seal::read(checkout)?
            .into_iter()
            .find(|seal| *seal.tag == self.tag))
    }

    fn unsealed(&self) -> Error {
        Error::usage(format!("{} is not sealed in this checkout", self.tag))
            .remedy("seal it first, or check out the branch that has its seal")
    }

    fn validate(&self, checkout: &Project) -> Result<()> {
        let tag = &self.tag;
        let note = self.unready.as_deref().map(str::trim);
        let (cause, remedy) = match note {
            _ if tag.trim().is_empty()
                || tag.len() > TAG_LIMIT
                || tag.contains(char::is_control) =>
            {
                (
                    format!("a tag is one line of at most {TAG_LIMIT} bytes"),
                    "give the release's name, such as v1.2.0",
                )
            }
            _ if *checkout.redactor().composed(tag) != *tag => (
                "the tag holds a secret".to_owned(),
                "give the release another name",
            ),
            Some(note) if note.is_empty() || note.len() > NOTE_LIMIT => (
                format!("--unready takes a note of 1 to {NOTE_LIMIT} bytes"),
                "say why it ships anyway",
            ),
            _ if self.counting.as_of.is_some_and(|time| time > Utc::now()) => (
                "--as-of lies in the future".to_owned(),
                "give a time that has passed",
            ),
            _ => return Ok(()),
        };
        Err(Error::usage(cause).remedy(remedy))
    }

    /// The commit that REV or the tag names. They must agree.
    fn named_commit(&self, repo: &Repo) -> Result<Option<String>> {
        let reference = format!("refs/tags/{}", self.tag);
        let exists = repo
            .run(&["show-ref", "--verify", "--quiet", &reference])
            .is_ok();
        let tagged = exists.then(|| repo.resolve(&reference)).transpose()?;
        let named = self.rev.as_ref().map(|rev| repo.resolve(rev)).transpose()?;
        match (tagged, named) {
            (Some(tagged), Some(named)) if tagged != named => {
                let elsewhere = format!(
                    "the tag {} points to {tagged:.12}, not to {named:.12}",
                    self.tag
                );
                Err(Error::usage(elsewhere).remedy("leave out the commit, or correct the tag"))
            }
            (tagged, named) => Ok(tagged.or(named)),
        }
    }

    fn commit(&self, repo: &Repo) -> Result<String> {
        match self.named_commit(repo)? {
            Some(commit) => Ok(commit),
            None if repo.is_shallow() => Err(Error::usage(format!(
                "this shallow clone has no tag {}, which may exist all the same",
                self.tag
            ))
            .remedy(
                "name the commit after the tag, as in `pretag seal TAG HEAD`, or fetch the tag",
            )),
            None => repo.resolve("HEAD"),
        }
    }

    async fn evidence(
        &self,
        release: &Project,
        protected: Option<&Project>,
        checkout: &Project,
        bot: Option<&BotPr<'_>>,
    ) -> Result<Evidence> {
        let mut evidence = Evidence::gather(release)?;
        evidence.follow_renames(release, &checkout.snapshot);
        evidence.add_stored(&checkout.repo, &checkout.snapshot, "the checkout")?;
        if let Some(bot) = bot {
            evidence.add_records(
                bot.records().await?,
                "the base branch and its bot pull request",
            );
        }
        let github = self
            .counting
            .remote
            .then(|| GitHub::connect(checkout.repo.root(), &checkout.runbook.secrets));
        self.counting
            .complete(
                &mut evidence,
                release,
                protected,
                github.transpose()?.as_ref(),
            )
            .await?;
        evidence.add_receipts(checkout);
        if let Some(time) = self.counting.as_of {
            evidence.rewind(time);
        }
        Ok(evidence)
    }
}

/// Exits as `--check` does, and writes nothing, if the seal does not hold.
fn zip(args: &Args, path: &Path, context: &Context) -> Result<Exit> {
    let checkout = context.project()?;
    let seal = args.sealed_in(&checkout)?.ok_or_else(|| args.unsealed())?;
    match audit::derive(&seal, &args.counting.records_from, &checkout, context)? {
        Ok(derived) => derived.write_zip(path).map(|()| Exit::Done),
        Err(differences) => {
            console::error(
                &Error::usage(format!(
                    "the seal does not hold: {}",
                    differences.join("; ")
                ))
                .at(path.display())
                .remedy("restore those files from git's history; the zip was not written"),
            );
            Ok(Exit::Failed)
        }
    }
}

fn print_notes(seal: &Seal, format: Format) -> Result<Exit> {
    let notes = report::release_notes(seal);
    match format {
        Format::Json => console::json(&json!({ "notes": notes, "seal": seal }))?,
        Format::Text => console::out(notes)?,
    }
    Ok(Exit::Done)
}

fn print(
    seal: &Seal,
    Proposed { update, pull, .. }: &Proposed,
    writes: bool,
    format: Format,
) -> Result<Exit> {
    update.refused.iter().for_each(console::error);
    let is_new = update.files.contains(&seal.path());
    match format {
        Format::Json => console::json(&json!({
            "sealed": writes && (is_new || update.refused.is_empty()),
            "ready": seal.ready,
            "new": is_new,
            "file": seal.path(),
            "seal": seal,
            "notes": report::release_notes(seal),
            "files": update.files,
            "diff": (!writes).then_some(&update.diff),
            "refused": update.refused.iter().map(Error::message).collect::<Vec<_>>(),
            "pull_request": pull.as_ref().map(|pull| json!({ "number": pull.number, "url": pull.url })),
        }))?,
        Format::Text if !is_new && update.refused.is_empty() => console::out(format!(
            "{} is sealed already, at {:.7}.",
            seal.tag, seal.commit
        ))?,
        Format::Text if !is_new => console::out("Nothing was sealed.")?,
        Format::Text if !writes => console::out(update.diff.trim_end_matches('\n'))?,
        Format::Text => {
            let verdict = if seal.ready { "ready" } else { "not ready" };
            let files = update
                .files
                .iter()
                .filter(|path| !path.starts_with(RECORDS_FOLDER));
            let files: String = files.map(|path| format!("Wrote {path}\n")).collect();
            let next = pull
                .as_ref()
                .map_or("Commit these files.".to_owned(), |pull| {
                    format!("Pull request #{}: {}", pull.number, pull.url)
                });
            console::out(format!(
                "Sealed {} at {:.7}, as {verdict}.\n{files}{next}",
                seal.tag, seal.commit
            ))?;
        }
    }
    Ok(update
        .refused
        .iter()
        .map(Error::exit)
        .max_by_key(|exit| exit.code())
        .unwrap_or(Exit::Done))
}
