//! Defines a retraction, version 1, which withdraws one record. Users store these files, so a field
//! may be added with a default, and none may change.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::format::Record;
use super::store_folder::StoreFolder;
use crate::config::RETRACTIONS_FOLDER;
use crate::evidence::receipt::parse_versioned;
use crate::evidence::trust::{SignedRecord, Verification, canonical_text, retraction_path};
use crate::redact::Redacted;
use crate::support::error::{Error, Result};

const RETRACTION_VERSION: u32 = 1;
const RESTORE: &str = "restore it from git's history, or delete it and retract the record again";

pub const RETRACTIONS: StoreFolder = StoreFolder {
    path: RETRACTIONS_FOLDER,
    extensions: &["json"],
    max_file_bytes: 1 << 20,
    remedy: RESTORE,
    min_files_per_thread: 500,
};

/// A person's statement that a recorded result was false. The record stays, and no longer counts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Retraction {
    /// The version of this format.
    pub version: u32,
    /// The path of the record that is withdrawn.
    pub record: String,
    pub lane: String,
    /// Why the result was false.
    pub note: Redacted<String>,
    /// Who says so.
    pub by: Redacted<String>,
    pub time: DateTime<Utc>,
    /// The version of pretag that wrote this.
    pub pretag: String,
}

impl Retraction {
    pub fn new(
        record: &Record,
        note: Redacted<String>,
        by: Redacted<String>,
        time: DateTime<Utc>,
    ) -> Self {
        Self {
            version: RETRACTION_VERSION,
            record: record.path(),
            lane: record.lane.clone(),
            note,
            by,
            time,
            pretag: env!("CARGO_PKG_VERSION").to_owned(),
        }
    }

    pub fn path(&self) -> String {
        retraction_path(&self.record)
    }

    /// Parses the content of the file at `path`, which errors name.
    pub fn parse(path: &str, json: &[u8]) -> Result<Self> {
        let retraction = parse_versioned(
            json,
            RETRACTION_VERSION,
            |parsed: &Self| parsed.version,
            RESTORE,
        )
        .map_err(|error| error.at(path))?;
        // Otherwise a signed retraction could be copied, to withdraw another record.
        if retraction.path() != path {
            let error = Error::usage("damaged: its `record` does not fit its name");
            return Err(error.at(path).remedy(RESTORE));
        }
        Ok(retraction)
    }
}

impl Record {
    /// The retraction that names this record, whether or not the lane's rules accept it.
    pub fn retraction(&self) -> Option<Retraction> {
        let file = self.signatures.retraction_file()?;
        Retraction::parse(&file.path, &file.content).ok()
    }

    /// Who has signed the record's retraction. The first call starts `ssh-keygen`.
    pub fn retraction_signers(&self, retraction: &Retraction) -> &Verification {
        self.signatures
            .retraction_verification(|file| SignedRecord {
                text: canonical_text(&file.content),
                commits: Vec::new(),
                time: retraction.time,
                by: &retraction.by,
            })
    }
}
