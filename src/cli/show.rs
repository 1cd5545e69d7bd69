use std::path::{Path, PathBuf};

use super::{Context, Format, judging};
use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::{Folder, Found};
use crate::github::api::GitHub;
use crate::github::workflow;
use crate::github::workflow::runner::{self, SUMMARY_VARIABLE};
use crate::redact::Redactor;
use crate::report::{self, CaptionedVerdict, Files, Review};
use crate::support::error::{Error, Exit, Result};
use crate::support::{console, files};
use crate::sys::git::Repo;
use crate::verdict::Scope;

/// Read receipts for a reviewer, and export them
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Folders or zips of receipts
    #[arg(default_value = "pretag-receipts")]
    receipts: Vec<PathBuf>,
    /// Download the receipts of this workflow run into pretag-receipts, and show those
    #[arg(long, value_name = "ID", conflicts_with = "receipts")]
    run: Option<u64>,
    /// Write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write JUnit XML, one test case for each lane
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the receipts and the report as a reproducible zip, to attach to a release
    #[arg(long, value_name = "FILE")]
    zip: Option<PathBuf>,
    /// Write an in-toto test-result statement
    #[arg(long, value_name = "FILE")]
    statement: Option<PathBuf>,
    /// Write only that statement's predicate, for GitHub's attestation action
    #[arg(long, value_name = "FILE")]
    predicate: Option<PathBuf>,
    /// In GitHub Actions: add to the job summary, and annotate the lanes that did not pass
    #[arg(long)]
    github: bool,
}

const EXAMPLES: &str = "\
Examples:
  pretag show                                 What is in pretag-receipts?
  pretag show artifact.zip --html report.html
  pretag show --run 1234567890                The receipts of a run on GitHub
  pretag show --zip evidence-v1.4.0.zip       Keep the evidence after the artifacts expire

The exit code is 0 whatever the lanes' outcomes, and 2 if a receipt cannot be read.";

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let found = match args.run {
        Some(run) => download(run, context).await?,
        None => Found::search(&args.receipts),
    };
    let found = found.verified();
    let worst = found
        .refused
        .iter()
        .map(Error::exit)
        .max_by_key(|exit| exit.code());
    let exit = worst.unwrap_or(Exit::Done);
    found.refused.iter().for_each(console::error);
    let is_read = args.github || args.html.is_some() || context.format == Format::Text;
    let verdict = is_read
        .then(|| judging::of_receipts(&found, &Scope::default(), context))
        .flatten();
    let review = review(&found);
    let verdict = verdict.as_ref();
    let redactor = context.secrets.redactor();
    if args.github {
        tell_github(&review, verdict, &redactor)?;
    }
    match (found.receipts.len(), found.refused.len()) {
        (0, 0) => return Err(no_receipts()),
        (0, _) => return Ok(exit),
        _ => {}
    }
    match context.format {
        Format::Text => console::out(report::text(&review, verdict))?,
        Format::Json => console::json(&review)?,
    }
    export(&args, &review, verdict, &found, &redactor)?;
    Ok(exit)
}

pub fn review(found: &Found) -> Review<'_> {
    let receipts = found.receipts.iter().map(|stored| &stored.receipt);
    Review::new(receipts, found.refused.len())
}

async fn download(run: u64, context: &Context) -> Result<Found> {
    // GITHUB_REPOSITORY will do in place of a checkout.
    let repo = Repo::discover().unwrap_or(Repo::at("."));
    let github = GitHub::connect(repo.root(), &context.secrets)?;
    if github
        .run(run)
        .await
        .is_ok_and(|run| run.conclusion().is_none())
    {
        console::warn(format!(
            "run {run} has not ended, so receipts may still be missing"
        ));
    }
    let folder = Folder::create(&repo.root().join(RECEIPTS_FOLDER))?;
    workflow::receipts_of_run(&github, run, &folder).await
}

pub fn no_receipts() -> Error {
    Error::usage("there is no receipt there")
        .remedy("name a folder or zip of receipts; `pretag run` writes them")
}

fn export(
    args: &Args,
    review: &Review,
    verdict: Option<&CaptionedVerdict>,
    found: &Found,
    redactor: &Redactor,
) -> Result<()> {
    let page =
        |verdict, files| report::html(review, verdict, files).map(|page| redactor.composed(&page));
    if let Some(path) = &args.html {
        write(
            path,
            page(verdict, Files::Disk(&found.receipts, path))?.as_bytes(),
        )?;
    }
    // What is read by a machine or kept for good must not look complete when it is not.
    let lasting = [&args.junit, &args.zip, &args.statement, &args.predicate];
    if let Some(path) = lasting.into_iter().flatten().next()
        && !found.refused.is_empty()
    {
        let unwritten = format!(
            "{} was not written: it would lack a refused receipt",
            path.display()
        );
        return Err(
            Error::usage(unwritten).remedy("replace that receipt, or name only the sound ones")
        );
    }
    if let Some(path) = &args.junit {
        write(path, redactor.composed(&report::junit(review)?).as_bytes())?;
    }
    if let Some(path) = &args.zip {
        // With a verdict, the bytes would depend on the checkout and the time.
        let page = page(None, Files::Zip(&found.receipts))?;
        write(
            path,
            &report::bundle(&found.receipts, &page, &Default::default())?,
        )?;
    }
    if let Some(path) = &args.statement {
        write(path, redactor.json(&report::statement(review)?)?.as_bytes())?;
    }
    if let Some(path) = &args.predicate {
        write(
            path,
            redactor
                .json(&report::statement(review)?["predicate"])?
                .as_bytes(),
        )?;
    }
    Ok(())
}

fn write(path: &Path, content: &[u8]) -> Result<()> {
    files::write(path, content)?;
    console::note(format!("Wrote {}", path.display()));
    Ok(())
}

pub fn tell_github(
    review: &Review,
    verdict: Option<&CaptionedVerdict>,
    redactor: &Redactor,
) -> Result<()> {
    if std::env::var_os(SUMMARY_VARIABLE).is_none() {
        return Err(
            Error::usage(format!("--github: {SUMMARY_VARIABLE} is not set"))
                .remedy("use it in a step of a GitHub Actions job"),
        );
    }
    for annotation in report::annotations(review) {
        let title = [("title", &*annotation.title)];
        console::workflow_command(annotation.severity, &title, &annotation.message);
    }
    runner::append(
        redactor,
        SUMMARY_VARIABLE,
        &report::job_summary(review, verdict)?,
    )
}
