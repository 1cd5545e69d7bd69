use std::borrow::Cow;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Context, Format};
use crate::error::{Cause, Error, Exit, Result};
use crate::receipt::{Found, Receipt};
use crate::report::{self, Review};
use crate::{console, files};

/// Read receipts for a reviewer, and export them
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Folders or zips of receipts
    #[arg(default_value = "pretag-receipts")]
    receipts: Vec<PathBuf>,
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
  pretag show --zip evidence-v1.4.0.zip       Keep the evidence after the artifacts expire

The exit code is 0 whatever the lanes' outcomes, and 2 if a receipt cannot be read.";

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let found = Found::search(&args.receipts).verified();
    found.refused.iter().for_each(console::error);
    let receipts = found.receipts.iter().map(|stored| &stored.receipt);
    let review = Review::new(receipts, found.refused.len());
    if args.github {
        tell_github(&review)?;
    }
    match (found.receipts.len(), found.refused.len()) {
        (0, 0) => return Err(no_receipts()),
        (0, _) => return Ok(Exit::Usage),
        _ => {}
    }
    match context.format {
        Format::Text => console::out(report::text(&review))?,
        Format::Json => console::json(&review)?,
    }
    export(&args, &review, &found)?;
    Ok(if found.refused.is_empty() {
        Exit::Done
    } else {
        Exit::Usage
    })
}

pub fn no_receipts() -> Error {
    Error::usage("there is no receipt there")
        .remedy("name a folder or zip of receipts; `pretag run` writes them")
}

fn export(args: &Args, review: &Review, found: &Found) -> Result<()> {
    let redactor = console::redactor();
    let page = || {
        let read = |receipt: &Receipt, path: &str| {
            let stored = found
                .receipts
                .iter()
                .find(|stored| std::ptr::eq(&stored.receipt, receipt));
            stored
                .map_or(Ok(Vec::new()), |stored| stored.read(path))
                .map(Cow::from)
        };
        report::html(review, read).map(|page| redactor.composed(&page))
    };
    if let Some(path) = &args.html {
        write(path, page()?.as_bytes())?;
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
        write(path, &report::bundle(&found.receipts, &page()?)?)?;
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

fn tell_github(review: &Review) -> Result<()> {
    const VARIABLE: &str = "GITHUB_STEP_SUMMARY";
    let path = std::env::var_os(VARIABLE).ok_or_else(|| {
        Error::usage(format!("--github: {VARIABLE} is not set"))
            .remedy("use it in a step of a GitHub Actions job")
    })?;
    for annotation in report::annotations(review) {
        let title = [("title", &*annotation.title)];
        console::workflow_command(annotation.severity, &title, &annotation.message);
    }
    let summary = console::redactor().composed(&report::job_summary(review)?);
    let file = OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(summary.as_bytes()))
        .or_internal(|| format!("cannot write the job summary to {}", path.display()))
}
