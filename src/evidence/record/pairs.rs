//! Defines a pair of fingerprints, version 1, which says what a `v1` fingerprint stands for at one
//! commit. Users store these files, so a field may be added with a default, and none may change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::store_folder::StoreFolder;
use crate::config::PAIRS_FOLDER;
use crate::evidence::receipt::{digest, is_commit_id, parse_versioned};
use crate::fingerprint::Project;
use crate::support::error::{Error, Result};
use crate::sys::git::{Repo, Snapshot};

const PAIR_VERSION: u32 = 1;
const PROVE_AGAIN: &str = "delete it, and run `pretag record` in a full clone";
const PAIRS: StoreFolder = StoreFolder {
    path: PAIRS_FOLDER,
    extensions: &["json"],
    max_file_bytes: 1 << 20,
    remedy: PROVE_AGAIN,
    min_files_per_thread: 500,
};

/// Lets a clone without a record's commit tell whether that record is fresh.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct FingerprintPair {
    /// The version of this format.
    pub version: u32,
    pub lane: String,
    /// The tested commit.
    pub commit: String,
    /// The fingerprint that the lane's records of this commit hold.
    pub recorded: String,
    /// The fingerprint that a run of this commit would be given now.
    pub current: String,
}

impl FingerprintPair {
    pub(super) fn new(lane: &str, commit: &str, recorded: &str, current: String) -> Self {
        Self {
            version: PAIR_VERSION,
            lane: lane.to_owned(),
            commit: commit.to_owned(),
            recorded: recorded.to_owned(),
            current,
        }
    }

    /// Reads the project's pairs. One that cannot be read is an error.
    pub fn read(project: &Project) -> Result<Vec<Self>> {
        Self::stored_in(&project.repo, &project.snapshot)
    }

    pub fn stored_in(repo: &Repo, snapshot: &Snapshot) -> Result<Vec<Self>> {
        PAIRS.read(repo, snapshot, Self::parse)
    }

    /// Whether the file at this path is read as a pair.
    pub fn is_path(path: &str) -> bool {
        PAIRS.includes(path)
    }

    pub fn parse(path: &str, json: &[u8]) -> Result<Self> {
        let pair = parse_versioned(json, PAIR_VERSION, |pair: &Self| pair.version, PROVE_AGAIN)
            .map_err(|error| error.at(path))?;
        if !is_commit_id(&pair.commit) || pair.path() != path {
            let error = Error::usage("damaged: its content does not fit its name");
            return Err(error.at(path).remedy(PROVE_AGAIN));
        }
        Ok(pair)
    }

    /// The file is named after its content, so that branches merge without conflict and an edit shows.
    pub fn path(&self) -> String {
        let Self {
            lane,
            commit,
            recorded,
            current,
            ..
        } = self;
        let unique = digest(format!("{lane}\n{commit}\n{recorded}\n{current}").as_bytes());
        format!("{PAIRS_FOLDER}/{commit:.7}-{unique:.16}.json")
    }

    pub fn to_json(&self) -> Vec<u8> {
        format!("{:#}\n", serde_json::json!(self)).into_bytes()
    }
}
