//! `pretag show`: reads receipts for a reviewer, and exports them.

use std::path::PathBuf;

use super::context::Context;
use super::exits::worst_exit;
use super::reporting::{verdict_with_receipts, write_report};
use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::{FoundReceipts, ReceiptFolder};
use crate::github::api::GitHub;
use crate::github::workflow::receipts_of_run;
use crate::github::workflow::runner::{self, SUMMARY_VARIABLE};
use crate::redact::Redactor;
use crate::report::{self, CaptionedVerdict, ReceiptFiles, Review};
use crate::support::console;
use crate::support::error::{Error, Exit, Result};
use crate::sys::git::Repo;
use crate::verdict::Scope;

pub struct ShowRequest {
    /// Folders or zips of receipts.
    pub receipts: Vec<PathBuf>,
    /// A workflow run whose receipts are downloaded and shown instead.
    pub run: Option<u64>,
    /// Whether to work out the verdict too, which only a person's view shows.
    pub with_verdict: bool,
    /// Whether to add to the job summary, and annotate the lanes that did not pass.
    pub tell_github: bool,
}

/// The files to write from the receipts.
pub struct Exports {
    pub html: Option<PathBuf>,
    pub junit: Option<PathBuf>,
    pub zip: Option<PathBuf>,
    /// An in-toto statement.
    pub statement: Option<PathBuf>,
    /// Only the predicate of that statement.
    pub predicate: Option<PathBuf>,
}

pub struct ShowResult {
    pub found: FoundReceipts,
    pub verdict: Option<CaptionedVerdict>,
}

pub async fn show(request: &ShowRequest, context: &Context) -> Result<ShowResult> {
    let found = match request.run {
        Some(run) => download(run, context).await?,
        None => FoundReceipts::search(&request.receipts),
    };
    let found = found.verified();
    found.refused.iter().for_each(console::error);
    let mut verdict = None;
    if request.with_verdict {
        verdict = verdict_with_receipts(&found, &Scope::default(), context);
    }
    let result = ShowResult { found, verdict };
    if request.tell_github {
        result.tell_github(&context.secrets.redactor())?;
    }
    if result.found.receipts.is_empty() && result.found.refused.is_empty() {
        return Err(no_receipts());
    }
    Ok(result)
}

async fn download(run_id: u64, context: &Context) -> Result<FoundReceipts> {
    // Outside a checkout, GITHUB_REPOSITORY can name the repository.
    let repo = Repo::discover().unwrap_or(Repo::at("."));
    let github = GitHub::connect(repo.root(), &context.secrets)?;
    if let Ok(run) = github.run_status(run_id).await
        && run.conclusion().is_none()
    {
        console::warn(format!(
            "run {run_id} has not ended, so receipts may still be missing"
        ));
    }
    let folder = ReceiptFolder::create(&repo.root().join(RECEIPTS_FOLDER))?;
    receipts_of_run(&github, run_id, &folder).await
}

pub(super) fn no_receipts() -> Error {
    Error::usage("there is no receipt there")
        .remedy("name a folder or zip of receipts; `pretag run` writes them")
}

impl ShowResult {
    pub fn review(&self) -> Review<'_> {
        let receipts = self.found.receipts.iter().map(|stored| &stored.receipt);
        Review::new(receipts, self.found.refused.len())
    }

    /// The lanes' outcomes do not matter here; only a receipt that cannot be read does.
    pub fn exit(&self) -> Exit {
        worst_exit(&self.found.refused).unwrap_or(Exit::Done)
    }

    /// Annotates the lanes that did not pass, and adds to the job summary.
    pub(super) fn tell_github(&self, redactor: &Redactor) -> Result<()> {
        if std::env::var_os(SUMMARY_VARIABLE).is_none() {
            let error = Error::usage(format!("--github: {SUMMARY_VARIABLE} is not set"));
            return Err(error.remedy("use it in a step of a GitHub Actions job"));
        }
        let review = self.review();
        for annotation in report::annotations(&review) {
            let title = [("title", &*annotation.title)];
            console::workflow_command(annotation.severity, &title, &annotation.message);
        }
        let summary = report::job_summary(&review, self.verdict.as_ref())?;
        runner::append(redactor, SUMMARY_VARIABLE, &summary)
    }

    pub fn export(&self, exports: &Exports, redactor: &Redactor) -> Result<()> {
        let review = self.review();
        let receipts = &self.found.receipts;
        if let Some(path) = &exports.html {
            let page = report::html(
                &review,
                self.verdict.as_ref(),
                ReceiptFiles::Disk(receipts, path),
            )?;
            write_report(path, redactor.composed(&page).as_bytes())?;
        }
        // What a machine reads, or what is kept for good, must not look complete when it is not.
        let lasting = [
            &exports.junit,
            &exports.zip,
            &exports.statement,
            &exports.predicate,
        ];
        if !self.found.refused.is_empty()
            && let Some(path) = lasting.into_iter().flatten().next()
        {
            let message = format!(
                "{} was not written: it would lack a refused receipt",
                path.display()
            );
            let remedy = "replace that receipt, or name only the sound ones";
            return Err(Error::usage(message).remedy(remedy));
        }
        if let Some(path) = &exports.junit {
            write_report(path, redactor.composed(&report::junit(&review)?).as_bytes())?;
        }
        if let Some(path) = &exports.zip {
            // With a verdict, the bytes would depend on the checkout and the time.
            let page =
                redactor.composed(&report::html(&review, None, ReceiptFiles::Zip(receipts))?);
            write_report(path, &report::bundle(receipts, &page, &Default::default())?)?;
        }
        if let Some(path) = &exports.statement {
            let statement = report::statement(&review)?;
            write_report(path, redactor.json(&statement)?.as_bytes())?;
        }
        if let Some(path) = &exports.predicate {
            let statement = report::statement(&review)?;
            write_report(path, redactor.json(&statement["predicate"])?.as_bytes())?;
        }
        Ok(())
    }
}
