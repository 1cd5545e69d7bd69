//! The flags and the output of `pretag seal`.

use std::mem;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::output::{
    OutputFormat, error_messages, pull_request_json, pull_request_line, set_pull_request_outputs,
    set_step_output,
};
use super::verdict_flags::VerdictFlags;
use crate::commands::Context;
use crate::commands::audit::SealAudit;
use crate::commands::release_files::{copy_release_files, refuse_other_files};
use crate::commands::seal::{
    SealRequest, SealResult, audit_seal, read_seal, require_sealed_content_at_head, seal,
    seal_for_export, write_evidence_zip,
};
use crate::config::RECORDS_FOLDER;
use crate::evidence::record::Seal;
use crate::github::bot_pr::BotPrOutcome;
use crate::report;
use crate::support::console;
use crate::support::error::{Exit, Result};
use crate::verdict::Verdict;

/// The flags that matter only when a seal is made.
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
/// It exits 0 only if the commit may be tagged now, and makes no git tag itself. Until the tag
/// exists, running it again judges the commit again. After that, the seal never changes.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag seal v1.2.0                    # Seal that tag, or HEAD if it is not tagged yet
  pretag seal api-v2.0.0 --profile api  # Seal one package of a monorepo
  pretag seal v1.2.0 --notes            # Print its verdict for the release notes
  pretag seal v1.2.0 --artifacts dist   # Copy out the files that were tested
  pretag seal v1.2.0 --zip v1.2.0.zip   # Pack its evidence for an auditor
  pretag seal v1.2.0 --check            # Check that its records still bear it out")]
pub struct Args {
    /// Name the release
    tag: String,
    /// Seal this commit [default: the tag if it exists, or else HEAD]
    rev: Option<String>,
    #[command(flatten)]
    verdict: VerdictFlags,
    /// Seal it even if it is not ready, and say why it shipped
    #[arg(long, value_name = "NOTE")]
    unready: Option<String>,
    /// Join the bot pull request, count its records, and leave the checkout untouched
    #[arg(long)]
    pr: bool,
    /// Propose the pull request for this branch [default: the current branch]
    #[arg(long, value_name = "BRANCH", requires = "pr")]
    base: Option<String>,
    /// Print the diff, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Check the seal against its records, and exit 1 if they no longer bear it out
    #[arg(long, conflicts_with_all = SEALING)]
    check: bool,
    /// Print the sealed verdict and disclosures, as Markdown for release notes
    #[arg(long, conflicts_with_all = SEALING, conflicts_with_all = ["check", "records_from"])]
    notes: bool,
    /// Also write the seal, its records and signatures, its page and the receipts at hand as one zip
    #[arg(long, value_name = "FILE", conflicts_with_all = ["check", "notes", "dry_run", "pr"])]
    zip: Option<PathBuf>,
    /// Also copy the files that its gates produced and tested into this folder, for publishing
    #[arg(long, value_name = "DIR", conflicts_with_all = ["check", "notes", "dry_run"])]
    artifacts: Option<PathBuf>,
}

pub async fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let request = SealRequest {
        tag: args.tag,
        rev: args.rev,
        options: args.verdict.into(),
        unready: args.unready,
        through_pr: args.pr,
        base: args.base,
        dry_run: args.dry_run,
    };
    if args.check {
        let (seal, audit) = audit_seal(&request, context)?;
        return print_audit(&seal, &audit.into_differences(), format);
    }
    if args.notes {
        return print_notes(&read_seal(&request, context)?, format);
    }
    if args.artifacts.is_none() && args.zip.is_none() {
        return print(&seal(&request, context).await?, &request, context, format);
    }
    let (folder, zip) = (args.artifacts.as_deref(), args.zip.as_deref());
    seal_and_export(request, folder, zip, context, format).await
}

async fn seal_and_export(
    mut request: SealRequest,
    folder: Option<&Path>,
    zip: Option<&Path>,
    context: &Context,
    format: OutputFormat,
) -> Result<Exit> {
    let flags = path_flag("--artifacts", folder) + &path_flag("--zip", zip);
    if folder.is_some() {
        require_sealed_content_at_head(&request, context)?;
    }
    // Sealing again would mend or replace a damaged seal in silence, so the damage is told first.
    if let Some(zip) = zip
        && let Ok((_, SealAudit::Differs(_))) = audit_seal(&request, context)
    {
        return write_evidence_zip(&request, zip, context);
    }
    let mut result = seal_for_export(&mut request, context).await?;
    // Tagging is suggested only once everything has been copied out.
    let next = match &mut result {
        SealResult::Sealed { next, .. } => mem::take(next),
        SealResult::NotReady {
            verdict, waiver, ..
        } => {
            // Each of these command lines ends by sealing again.
            for line in verdict.next.iter_mut().chain(waiver) {
                line.push_str(&flags);
            }
            Vec::new()
        }
    };
    let mut exit = print(&result, &request, context, format)?;
    if let Some(folder) = folder
        && let Some(seal) = result.stored_seal()
    {
        refuse_other_files(seal, folder, zip)?;
        exit = copy_release_files(seal, folder, None, context).await?;
    }
    if let Some(zip) = zip
        && exit == Exit::Done
    {
        exit = write_evidence_zip(&request, zip, context)?;
    }
    if exit == Exit::Done && format == OutputFormat::Text {
        for step in next {
            console::out(format!("Next: {step}"))?;
        }
    }
    Ok(exit)
}

/// The flag as it is added to a command line, or nothing if it was not given.
fn path_flag(flag: &str, path: Option<&Path>) -> String {
    match path {
        Some(path) => format!(" {flag} {}", shell_words::quote(&path.to_string_lossy())),
        None => String::new(),
    }
}

pub fn print(
    result: &SealResult,
    request: &SealRequest,
    context: &Context,
    format: OutputFormat,
) -> Result<Exit> {
    match result {
        SealResult::NotReady {
            verdict,
            has_seal,
            waiver,
        } => {
            print_refusal(verdict, *has_seal, waiver.as_deref(), format)?;
        }
        SealResult::Sealed { seal, change, next } => {
            set_pull_request_outputs(context, change.pull.as_ref())?;
            set_step_output(context, "notes", report::release_notes(seal))?;
            change.update.refused.iter().for_each(console::error);
            match format {
                OutputFormat::Json => console::json(&as_json(seal, change, request.dry_run))?,
                OutputFormat::Text => console::out(as_text(seal, change, next, request.dry_run))?,
            }
        }
    }
    Ok(result.exit())
}

fn print_refusal(
    verdict: &Verdict,
    has_seal: bool,
    waiver: Option<&str>,
    format: OutputFormat,
) -> Result<()> {
    if format == OutputFormat::Json {
        return console::json(&json!({
            "sealed": false,
            "ready": false,
            "verdict": report::check_json(verdict),
        }));
    }
    let mut lines = vec![report::check_text(verdict)];
    if let Some(waiver) = waiver {
        lines.push(format!(
            "Or, to release without what did not pass: {waiver}"
        ));
    }
    let outcome = if has_seal {
        "An earlier seal is there, but it does not clear the commit for tagging now"
    } else {
        "Nothing was sealed"
    };
    lines.push(format!(
        "{outcome}. If it ships anyway, say why with --unready NOTE."
    ));
    console::out(lines.join("\n"))
}

fn as_json(seal: &Seal, change: &BotPrOutcome, is_dry_run: bool) -> Value {
    let update = &change.update;
    let is_new = update.files.contains(&seal.path());
    let diff = if is_dry_run { Some(&update.diff) } else { None };
    json!({
        "sealed": !is_dry_run && (is_new || update.refused.is_empty()),
        "ready": seal.ready,
        "new": is_new,
        "file": seal.path(),
        "seal": seal,
        "notes": report::release_notes(seal),
        "files": update.files,
        "diff": diff,
        "refused": error_messages(&update.refused),
        "pull_request": change.pull.as_ref().map(pull_request_json),
    })
}

fn as_text(seal: &Seal, change: &BotPrOutcome, next: &[String], is_dry_run: bool) -> String {
    let Seal { tag, commit, .. } = seal;
    let update = &change.update;
    if is_dry_run && !update.diff.is_empty() {
        return update.diff.trim_end_matches('\n').to_owned();
    }
    let verdict = if seal.ready { "ready" } else { "not ready" };
    let headline = if update.files.contains(&seal.path()) {
        format!("Sealed {tag} at {commit:.7}, as {verdict}.")
    } else if update.refused.is_empty() {
        format!("{tag} is sealed already, at {commit:.7}, as {verdict}.")
    } else {
        "Nothing was sealed.".to_owned()
    };
    let mut lines = vec![headline];
    for path in &update.files {
        if !path.starts_with(RECORDS_FOLDER) {
            lines.push(format!("Wrote {path}"));
        }
    }
    lines.extend(change.pull.as_ref().map(pull_request_line));
    lines.extend(next.iter().map(|step| format!("Next: {step}")));
    lines.join("\n")
}

fn print_notes(seal: &Seal, format: OutputFormat) -> Result<Exit> {
    let notes = report::release_notes(seal);
    match format {
        OutputFormat::Json => console::json(&json!({ "notes": notes, "seal": seal }))?,
        OutputFormat::Text => console::out(notes)?,
    }
    Ok(Exit::Done)
}

fn print_audit(seal: &Seal, differences: &[String], format: OutputFormat) -> Result<Exit> {
    let tag = &seal.tag;
    let holds = differences.is_empty();
    match format {
        OutputFormat::Json => console::json(&json!({
            "tag": tag,
            "commit": seal.commit,
            "holds": holds,
            "differences": differences,
        }))?,
        OutputFormat::Text if holds => console::out(format!(
            "The seal of {tag} holds: its commit and its records give the same verdict."
        ))?,
        OutputFormat::Text => console::out(format!(
            "The seal of {tag} does not hold:\n  {}",
            differences.join("\n  ")
        ))?,
    }
    Ok(if holds { Exit::Done } else { Exit::Failed })
}
