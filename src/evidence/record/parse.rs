//! Parses a record's file, and refuses one that is damaged or dated in the future.

use chrono::{DateTime, TimeDelta, Utc};

use super::format::{RECORD_VERSION, Record};
use super::store_folder::StoreFolder;
use crate::config::RECORDS_FOLDER;
use crate::evidence::receipt::{find_contradiction, is_commit_id, parse_versioned};
use crate::support::error::{Error, Result};

pub const MAX_RECORD_BYTES: usize = 1 << 20;
/// How far the clock that dated a new receipt may be ahead of this machine's.
pub const MAX_RECEIPT_SKEW: TimeDelta = TimeDelta::seconds(60);
/// How far the clock that dated a stored record may be ahead of this machine's.
pub const MAX_RECORD_SKEW: TimeDelta = TimeDelta::minutes(15);

const RESTORE: &str =
    "restore it from git's history, or record its receipt again after deleting it";

pub const RECORDS: StoreFolder = StoreFolder {
    path: RECORDS_FOLDER,
    extensions: &["json"],
    max_file_bytes: MAX_RECORD_BYTES,
    remedy: RESTORE,
    min_files_per_thread: 500,
};

impl Record {
    /// Whether the file at this path is read as a record.
    pub fn is_path(path: &str) -> bool {
        RECORDS.includes(path)
    }

    /// Parses the content of the file at `path`, which errors name.
    pub fn parse(path: &str, json: &[u8]) -> Result<Self> {
        parse_record(json).map_err(|error| error.at(path))
    }
}

fn parse_record(json: &[u8]) -> Result<Record> {
    if json.len() > MAX_RECORD_BYTES {
        return Err(Error::usage("damaged: too large to be a record").remedy(RESTORE));
    }
    let mut record = parse_versioned(
        json,
        RECORD_VERSION,
        |record: &Record| record.version,
        RESTORE,
    )?;
    if let Some(why) = find_contradiction(
        record.outcome,
        record.reason.as_ref(),
        record.trials.as_ref(),
    ) {
        return Err(Error::usage(why).remedy(RESTORE));
    }
    if !is_commit_id(&record.commit) {
        return Err(Error::usage("damaged: its `commit` is not a commit id").remedy(RESTORE));
    }
    refuse_future(
        record.ordering_time(),
        MAX_RECORD_SKEW,
        "correct this clock, or delete the record",
    )?;
    // All of a repository's records are held in memory at once.
    record.steps.shrink_to_fit();
    record.file = json.into();
    Ok(record)
}

/// Refuses a result that is dated in the future, where it would outrank every honest result.
pub fn refuse_future(time: DateTime<Utc>, max_skew: TimeDelta, remedy: &str) -> Result<()> {
    if time > Utc::now() + max_skew {
        return Err(Error::usage(format!("it finished in the future, at {time}")).remedy(remedy));
    }
    Ok(())
}
