//! `pretag record`: turns receipts into records, and updates the pages that show them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::context::Context;
use super::exits::worst_exit;
use super::signing::{SigningOptions, warn_of_untrusted};
use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::{
    FoundReceipts, Journal, JournalContents, StoredReceipt, is_commit_id,
};
use crate::evidence::record::{
    Admission, Admitted, ExpectedReceipts, FingerprintPair, Record, Records, tidy_journal,
};
use crate::fingerprint::Project;
use crate::github::bot_pr::{BotPr, BotPrOutcome};
use crate::support::error::{Error, Exit, Result};
use crate::support::{console, files};
use crate::sys::git::Repo;
use crate::targets::{RecordingUpdate, lock_recording};

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum RecordMode {
    #[default]
    Write,
    /// Work out the change, and write nothing.
    DryRun,
    /// Write nothing, and fail if a target is out of date.
    Check,
}

#[derive(Debug, Default)]
pub struct RecordRequest {
    /// Folders or zips of receipts. If there is none, the usual folder is read.
    pub receipts: Vec<PathBuf>,
    /// Whether the records go to the bot's pull request instead of the checkout.
    pub through_pr: bool,
    /// The branch that the pull request is for, if not the current one.
    pub base: Option<String>,
    pub mode: RecordMode,
    /// If not empty, only these lanes are accepted, and each must have left a receipt.
    pub expected_lanes: Vec<String>,
    /// If given, only receipts that tested this commit are accepted.
    pub commit: Option<String>,
    /// The receipts that are expected of other commits besides.
    pub expected_elsewhere: Vec<ExpectedReceipts>,
    pub signing: SigningOptions,
}

pub struct RecordResult {
    pub admitted: Vec<Admitted>,
    pub change: BotPrOutcome,
    /// Every receipt, signature or target that was refused. Each has been reported on stderr.
    pub refused: Vec<Error>,
    /// Whether `--check` found a target that is out of date.
    pub is_outdated: bool,
}

impl RecordResult {
    pub fn exit(&self) -> Exit {
        match worst_exit(&self.refused) {
            Some(exit) => exit,
            None if self.is_outdated => Exit::Failed,
            None => Exit::Done,
        }
    }
}

pub async fn record(request: &RecordRequest, context: &Context) -> Result<RecordResult> {
    let writes = request.mode == RecordMode::Write;
    let _lock = if writes && !request.through_pr {
        Some(lock_recording(&Repo::discover()?)?)
    } else {
        None
    };
    let project = context.project()?;
    let (mut admitted, mut refused) = admit(request, &project)?;
    refused.extend(request.signing.apply(&mut admitted, &project)?);
    refused.iter().for_each(console::error);

    let change = if request.through_pr {
        let bot = BotPr {
            writes,
            ..context.bot_pr(&project, request.base.as_deref())
        };
        let mut outcome = bot.record(&admitted, None).await?;
        outcome.warnings.extend(keep_issues(&bot, &project).await);
        outcome
    } else {
        BotPrOutcome {
            update: RecordingUpdate::record_in_work_tree(&project, &admitted, None, writes)?,
            ..BotPrOutcome::default()
        }
    };
    let update = &change.update;
    update.refused.iter().for_each(console::error);
    refused.extend(update.refused.clone());
    warn_of_untrusted(&update.added, &project);
    if writes {
        tidy_journal(&Journal::of(&project.repo)?, &project.repo)?;
    }

    // A pair that is not stored yet outdates no page.
    let changes_a_page = update
        .files
        .iter()
        .any(|path| !FingerprintPair::is_path(path));
    Ok(RecordResult {
        is_outdated: request.mode == RecordMode::Check && changes_a_page,
        admitted,
        change,
        refused,
    })
}

/// Brings the issues up to date on a night on which nothing ran. A fix may have been recorded by hand.
pub async fn keep_issues_only(context: &Context) -> Result<()> {
    let project = context.project()?;
    if !project.runbook.config.workflow.issues {
        return Ok(());
    }
    context.bot_pr(&project, None).keep_issues().await
}

/// Brings the issues about breaks up to date, if the config keeps any. The records are safe by
/// then, so a failure is only a warning, which this prints and returns.
async fn keep_issues(bot: &BotPr<'_>, project: &Project) -> Option<String> {
    if !bot.writes || !project.runbook.config.workflow.issues {
        return None;
    }
    let error = bot.keep_issues().await.err()?;
    let warning = format!("the issues are not up to date: {error}");
    console::warn(&warning);
    Some(warning)
}

/// Writes each record into `folder` exactly as it will be stored, so that a workflow can attest
/// it. Returns the paths of the files.
pub fn export_records(
    request: &RecordRequest,
    folder: &Path,
    context: &Context,
) -> Result<Vec<PathBuf>> {
    let (admitted, refused) = admit(request, &context.project()?)?;
    // These are only warnings here, because the `record` that follows refuses them again.
    refused.iter().for_each(console::warn);
    let mut written = Vec::new();
    for Admitted { record, .. } in &admitted {
        let path = folder.join(Path::new(&record.path()).file_name().unwrap_or_default());
        files::write(&path, &record.file)?;
        written.push(path);
    }
    Ok(written)
}

/// Returns the records of the sound receipts, and why each other receipt was refused.
fn admit(request: &RecordRequest, project: &Project) -> Result<(Vec<Admitted>, Vec<Error>)> {
    let found = find_receipts(request, project);
    let journal = Journal::of(&project.repo)?;
    let fails: Vec<_> = found
        .receipts
        .iter()
        .filter(|stored| Record::from_receipt(stored).has_failure())
        .cloned()
        .collect();
    let mut attempts = JournalContents::default();
    if request.mode != RecordMode::Check {
        attempts = journal.read()?;
    }
    // If the records cannot be read, the update reports that.
    let mut recorded = Records::default();
    if !is_empty(&found) || !attempts.entries.is_empty() {
        recorded = Records::read(project).unwrap_or_default();
    }
    let admission = Admission {
        project,
        expected: &expected_receipts(request, project)?,
        recorded: &recorded,
        forgives_old_receipts: request.receipts.is_empty() && request.expected_lanes.is_empty(),
    };
    let (mut admitted, mut refused) = admission.admit(found);
    let ids: HashSet<_> = admitted
        .iter()
        .map(|new| new.record.receipt.id.clone())
        .collect();
    if request.mode == RecordMode::Write && !request.through_pr {
        keep_in_journal(&fails, &ids, &journal);
    }
    for new in admission.admit_journal(&attempts.entries) {
        if !ids.contains(&new.record.receipt.id) && !recorded.contains(&new.record) {
            admitted.push(new);
        }
    }
    refused.extend(attempts.damaged.into_iter().map(|(_, error)| error));
    Ok((admitted, refused))
}

fn expected_receipts(request: &RecordRequest, project: &Project) -> Result<Vec<ExpectedReceipts>> {
    let commit = match &request.commit {
        // A whole id needs no object, which a shallow clone may lack.
        Some(id) if is_commit_id(id) => Some(id.to_lowercase()),
        Some(rev) => Some(project.repo.resolve(rev)?),
        None => None,
    };
    let lanes = request.expected_lanes.clone();
    let mut expected = vec![ExpectedReceipts { commit, lanes }];
    if !request.expected_elsewhere.is_empty() {
        expected.extend_from_slice(&request.expected_elsewhere);
        expected.retain(|of_commit| !of_commit.lanes.is_empty());
    }
    Ok(expected)
}

/// A fail from another machine is just as easily lost while its record is not committed.
fn keep_in_journal(fails: &[StoredReceipt], admitted_ids: &HashSet<String>, journal: &Journal) {
    for stored in fails {
        // The record must be written even if the journal cannot be.
        if admitted_ids.contains(&stored.receipt.id)
            && let Err(error) = journal.add(stored)
        {
            console::warn(error);
        }
    }
}

/// The records that the journal's adverse attempts and the checkout's receipts would become.
pub(super) fn recordable_attempts(project: &Project) -> Result<Vec<Record>> {
    let attempts = Journal::of(&project.repo)?.read()?;
    let mut found = find_receipts(&RecordRequest::default(), project);
    found
        .receipts
        .retain(|stored| Record::from_receipt(stored).is_adverse());
    if found.receipts.is_empty() && attempts.entries.is_empty() {
        return Ok(Vec::new());
    }
    let admission = Admission {
        project,
        expected: &[],
        recorded: &Records::read(project)?,
        forgives_old_receipts: false,
    };
    let (mut admitted, _refused) = admission.admit(found);
    admitted.extend(admission.admit_journal(&attempts.entries));
    Ok(admitted.into_iter().map(|new| new.record).collect())
}

fn find_receipts(request: &RecordRequest, project: &Project) -> FoundReceipts {
    let Some(first_named) = request.receipts.first() else {
        let usual = project.repo.root().join(RECEIPTS_FOLDER);
        return if request.mode != RecordMode::Check && usual.exists() {
            FoundReceipts::search([usual])
        } else {
            FoundReceipts::default()
        };
    };
    let mut found = FoundReceipts::search(&request.receipts);
    if is_empty(&found)
        && request.expected_lanes.is_empty()
        && request.expected_elsewhere.is_empty()
    {
        let error = Error::usage("there is no receipt here").at(first_named.display());
        found
            .refused
            .push(error.remedy("name the folder that `pretag run` wrote to"));
    }
    found
}

fn is_empty(found: &FoundReceipts) -> bool {
    found.receipts.is_empty() && found.refused.is_empty()
}
