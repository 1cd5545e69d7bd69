//! `pretag retract`: withdraws a false result. Its record stays, and stops counting.

use std::path::Path;

use chrono::Utc;

use super::context::Context;
use super::exits::worst_exit;
use super::record::recordable_attempts;
use super::signing::RequestedKey;
use crate::config::{RECORDS_FOLDER, WaiverRule};
use crate::evidence::receipt::{Journal, current_user};
use crate::evidence::record::{
    Admitted, Freshness, Record, Records, RecordsElsewhere, Retraction, SignaturePolicy,
};
use crate::evidence::trust::Signature;
use crate::fingerprint::Project;
use crate::github::bot_pr::{BotPr, BotPrOutcome};
use crate::support::error::{Error, Exit, Result};
use crate::sys::git::Repo;
use crate::targets::{RecordingUpdate, lock_recording};

const NOTE_LIMIT: usize = 4000;

pub struct RetractRequest {
    /// A record's path, or a lane's id to retract its newest fail.
    pub record: String,
    pub note: String,
    /// Who retracts, if that is not the current user.
    pub by: Option<String>,
    pub key: Option<RequestedKey>,
    /// Whether the retraction goes to the bot's pull request instead of the checkout.
    pub through_pr: bool,
    /// The branch that the pull request is for, if not the current one.
    pub base: Option<String>,
}

pub struct RetractResult {
    pub record: Record,
    pub retraction: Retraction,
    pub change: BotPrOutcome,
}

impl RetractResult {
    pub fn exit(&self) -> Exit {
        worst_exit(&self.change.update.refused).unwrap_or(Exit::Done)
    }
}

pub async fn retract(request: &RetractRequest, context: &Context) -> Result<RetractResult> {
    let _lock = if request.through_pr {
        None
    } else {
        Some(lock_recording(&Repo::discover()?)?)
    };
    let project = context.project()?;
    let bot = BotPr {
        writes: true,
        ..context.bot_pr(&project, request.base.as_deref())
    };
    let mut records = known_records(&project)?;
    if request.through_pr {
        records.extend(bot.records().await?);
    }
    let mut record = find_record(&request.record, &records, &project)?.clone();
    let retraction = write_retraction(request, &mut record, &project)?;
    check_it_counts(&record, &project)?;

    // A record that is not in the checkout yet, or no longer, is stored with its retraction.
    let to_store = [Admitted {
        place: record.path(),
        record: record.clone(),
    }];
    let change = if request.through_pr {
        bot.record(&to_store, None).await?
    } else {
        let writes = true;
        BotPrOutcome {
            update: RecordingUpdate::record_in_work_tree(&project, &to_store, None, writes)?,
            ..BotPrOutcome::default()
        }
    };
    Ok(RetractResult {
        record,
        retraction,
        change,
    })
}

/// The checkout's records, those that were deleted, and the attempts that `record` would add.
fn known_records(project: &Project) -> Result<Records> {
    let mut records = Records::read(project)?;
    let elsewhere = RecordsElsewhere::read(project)?;
    for others in [elsewhere.deleted, recordable_attempts(project)?] {
        let mut others: Vec<_> = others
            .into_iter()
            .filter(|other| !records.contains(other))
            .collect();
        for record in &mut others {
            record.attach(&elsewhere.side_files);
        }
        records.extend(others);
    }
    Ok(records)
}

fn find_record<'a>(name: &str, records: &'a Records, project: &Project) -> Result<&'a Record> {
    if let Some(lane) = project.runbook.lane(name) {
        let freshness = Freshness::any_content(lane);
        let newest_fail = records
            .of_lane(&lane.id)
            .iter()
            .rfind(|record| record.has_failure() && !freshness.sets_aside(record));
        refuse_dirty_fail(&lane.id, newest_fail, project)?;
        return newest_fail.ok_or_else(|| {
            Error::usage("this lane has no fail to retract")
                .at(name)
                .remedy(format!(
                    "to retract another result, name its file in {RECORDS_FOLDER}"
                ))
        });
    }
    // The file's name is unique, so it does not matter from which folder the path starts.
    let file_name = Path::new(name).file_name();
    let record = records
        .all()
        .find(|record| Path::new(&record.path()).file_name() == file_name);
    record.ok_or_else(|| {
        Error::usage("there is no such record or lane")
            .at(name.escape_debug())
            .remedy(format!(
                "name a file in {RECORDS_FOLDER}, or a lane's whole id"
            ))
    })
}

/// A lane's newest fail may be a dirty one, which has no record. An older fail must not be
/// retracted in its place.
fn refuse_dirty_fail(
    lane: &str,
    newest_recorded: Option<&Record>,
    project: &Project,
) -> Result<()> {
    for entry in Journal::of(&project.repo)?.read()?.entries.iter().rev() {
        let attempt = Record::from_receipt(&entry.stored);
        let is_newest = newest_recorded.is_none_or(|record| record.rank() < attempt.rank());
        if entry.stored.receipt.dirty && attempt.lane == lane && attempt.has_failure() && is_newest
        {
            let mut folders = vec![entry.stored.place.clone()];
            folders.extend(entry.receipt_path().map(|path| path.display().to_string()));
            let error =
                Error::usage("its newest fail ran with uncommitted changes, and has no record");
            let remedy = format!(
                "run the lane again, or forget that attempt with `rm -rf {}`",
                shell_words::join(folders)
            );
            return Err(error.at(lane).remedy(remedy));
        }
    }
    Ok(())
}

/// Makes the retraction, and attaches it to the record with its signature.
fn write_retraction(
    request: &RetractRequest,
    record: &mut Record,
    project: &Project,
) -> Result<Retraction> {
    if let Some(earlier) = record.retraction() {
        let error = Error::usage("it has been retracted already").at(record.path());
        let path = earlier.path();
        return Err(error.remedy(format!(
            "to retract it again, delete {path} and its signature first"
        )));
    }
    let note = request.note.trim();
    let by = request
        .by
        .clone()
        .or_else(|| current_user(&project.repo))
        .unwrap_or_default();
    if note.is_empty() || note.len() > NOTE_LIMIT {
        let error = Error::usage(format!("--note takes 1 to {NOTE_LIMIT} bytes"));
        return Err(error.remedy("say why the result was false"));
    }
    if by.trim().is_empty() || by.len() > NOTE_LIMIT {
        return Err(Error::usage("it is not known who retracts").remedy("give --by NAME"));
    }

    let redactor = project.redactor();
    let retraction = Retraction::new(
        record,
        redactor.text(note),
        redactor.text(by.trim()),
        Utc::now(),
    );
    let json = redactor.json(&retraction)?;
    let path = retraction.path();
    if let Some(key) = &request.key {
        for signature in key.open(project)?.sign(&[json.as_bytes()])? {
            record.signatures.add([Signature::ssh(&path, &signature)]);
        }
    }
    record.signatures.add([Signature {
        path,
        content: json.as_bytes().into(),
    }]);
    Ok(retraction)
}

/// Refuses a retraction that the gate's `waivers` rule would not accept, before it is stored.
fn check_it_counts(record: &Record, project: &Project) -> Result<()> {
    let Some(lane) = project.runbook.lane(&record.lane) else {
        return Ok(());
    };
    if SignaturePolicy::for_lane(lane).is_retracted(record) {
        return Ok(());
    }
    let error = match lane.waivers() {
        WaiverRule::Never => {
            Error::usage("its gate has `waivers = \"never\"`, which rules out retractions too")
                .remedy("run the lane again, or change that rule")
        }
        _ => Error::usage(
            "its gate has `waivers = \"signed\"`, so a listed signer must sign a retraction",
        )
        .remedy("give --sign or --sign-key, with a key that the signers file lists"),
    };
    Err(error.at(&lane.id))
}
