//! `pretag verify`: checks receipts against their digests and their records, and sealed releases.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::audit::{ReleaseCheck, check_release_zip};
use super::context::Context;
use super::show::no_receipts;
use crate::evidence::produced::changed_files_in;
use crate::evidence::receipt::{FoundReceipts, StoredReceipt};
use crate::evidence::record::Records;
use crate::support::console;
use crate::support::error::{Error, Exit, Result};
use crate::sys::git::Repo;
use crate::verdict::ReleaseZip;

const NAME_THE_RELEASE: &str = "to check a file that a release ships, add `--release TAG`";

pub struct VerifyResult {
    pub receipts: Vec<ReceiptCheck>,
    pub releases: Vec<ReleaseCheck>,
    /// Why any other receipts or releases could not be read.
    pub refused: Vec<Error>,
    /// Whether one of those was damaged, and not merely no receipt.
    has_damage: bool,
}

/// What `verify` finds in one receipt. Its fields are those of the command's JSON.
#[derive(Serialize)]
pub struct ReceiptCheck {
    pub lane: String,
    /// Where the receipt is stored.
    pub receipt: String,
    /// The path of its record.
    pub record: Option<String>,
    pub differences: Vec<String>,
}

/// `paths` are folders or zips of receipts, or zips of sealed releases.
pub fn verify(paths: &[PathBuf], context: &Context) -> Result<VerifyResult> {
    let mut found = FoundReceipts::search(paths);
    if found.receipts.is_empty() && found.refused.is_empty() {
        return Err(no_receipts());
    }
    for path in paths.iter().filter(|path| is_other_file(path)) {
        for error in &mut found.refused {
            if error.is_at(&path.display().to_string()) {
                *error = error.clone().remedy(NAME_THE_RELEASE);
            }
        }
    }
    let release_zips: Vec<_> = paths
        .iter()
        .filter_map(|path| Some((path, ReleaseZip::read(path)?)))
        .collect();
    let repo = Repo::discover();
    if let Err(error) = &repo
        && release_zips.is_empty()
    {
        console::warn(format!("no records were compared: {}", error.message()));
    }
    let repo = repo.ok();
    let mut records = match &repo {
        Some(repo) => Records::in_work_tree(repo)?,
        None => Records::default(),
    };

    let mut releases = Vec::new();
    let mut release_folders = Vec::new();
    for (path, zip) in release_zips {
        // A release's receipts may all have expired.
        found.allow_empty_zip(&path.display().to_string());
        release_folders.push(format!("{}/", path.display()));
        match zip {
            Ok(zip) => {
                releases.push(check_release_zip(&zip, repo.as_ref(), context)?);
                records.extend(zip.records);
            }
            Err(error) => {
                found.damaged_count += 1;
                found.refused.push(error);
            }
        }
    }
    let mut receipts = Vec::new();
    for stored in &found.receipts {
        let is_in_release = release_folders
            .iter()
            .any(|folder| stored.place.starts_with(folder));
        receipts.push(check_receipt(stored, &records, is_in_release));
    }
    Ok(VerifyResult {
        receipts,
        releases,
        has_damage: found.damaged_count > 0,
        refused: found.refused,
    })
}

/// Whether this is a file that does not look like a zip of receipts.
fn is_other_file(path: &Path) -> bool {
    path.is_file() && path.extension().is_none_or(|ending| ending != "zip")
}

fn check_receipt(stored: &StoredReceipt, records: &Records, is_in_release: bool) -> ReceiptCheck {
    let mut differences = Vec::new();
    if let Err(error) = stored.verify() {
        differences.push(error.message().to_owned());
    }
    for name in changed_files_in(stored) {
        differences.push(format!("the produced file {name} has changed"));
    }
    let record = records.of_receipt(stored);
    if let Some(record) = record {
        let fields = record.disagreements(stored);
        if !fields.is_empty() {
            differences.push(format!(
                "{} disagrees on: {}",
                record.path(),
                fields.join(", ")
            ));
        }
    } else if is_in_release {
        differences.push("the release has no record of it".to_owned());
    }
    ReceiptCheck {
        lane: stored.receipt.lane.clone(),
        receipt: stored.place.clone(),
        record: record.map(|record| record.path()),
        differences,
    }
}

impl VerifyResult {
    pub fn exit(&self) -> Exit {
        let differs = self
            .receipts
            .iter()
            .any(|check| !check.differences.is_empty())
            || self
                .releases
                .iter()
                .any(|check| !check.differences.is_empty());
        if differs || self.has_damage {
            Exit::Failed
        } else if self.refused.is_empty() {
            Exit::Done
        } else {
            Exit::Usage
        }
    }
}
