//! Parses stored JSON as untrusted input, and refuses a document that contradicts itself.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::archive::is_plain_path;
use super::format::{RECEIPT_VERSION, Receipt};
use super::ids::is_commit_id;
use super::outcome::{Outcome, Reason};
use super::steps::StepReport;
use super::trials::Trials;
use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::support::text::decode;

/// The remedy for a damaged receipt.
pub const REPLACE_RECEIPT: &str = "download it again, or delete it and run the lane again";

/// The one field that every version of every stored format has.
#[derive(Deserialize)]
struct VersionField {
    version: u64,
}

/// Parses a receipt, record, pair or seal. If its format is newer than `newest_version`, the error
/// says so, even when nothing else of it can be parsed. `remedy` is for a damaged document.
pub fn parse_versioned<T: DeserializeOwned>(
    json: &[u8],
    newest_version: u32,
    version_of: impl FnOnce(&T) -> u32,
    remedy: &str,
) -> Result<T> {
    // Decoding replaces invalid bytes, which could turn one lane's fail into another lane's.
    str::from_utf8(json).or_usage(|| "damaged").remedy(remedy)?;
    let text = decode(json);
    let parsed = serde_json::from_str(&text);
    let version = match &parsed {
        Ok(document) => version_of(document).into(),
        Err(_) => match serde_json::from_str(&text) {
            Ok(VersionField { version }) => version,
            Err(_) => return parsed.or_usage(|| "damaged").remedy(remedy),
        },
    };
    if version > newest_version.into() {
        let message =
            format!("format version {version} is newer than this pretag reads ({newest_version})");
        return Err(Error::usage(message).remedy("upgrade pretag"));
    }
    if version == 0 {
        return Err(Error::usage("damaged: there is no format version 0").remedy(remedy));
    }
    parsed.or_usage(|| "damaged").remedy(remedy)
}

pub fn parse_receipt(json: &[u8]) -> Result<Receipt> {
    let receipt = parse_versioned(
        json,
        RECEIPT_VERSION,
        |receipt: &Receipt| receipt.version,
        REPLACE_RECEIPT,
    )?;
    match find_flaw(&receipt) {
        Some(flaw) => Err(Error::usage(flaw).remedy(REPLACE_RECEIPT)),
        None => Ok(receipt),
    }
}

/// Says why a result cannot have this outcome together with this reason and these trials.
pub fn find_contradiction(
    outcome: Outcome,
    reason: Option<&Reason>,
    trials: Option<&Trials>,
) -> Option<&'static str> {
    let reason_fits = match reason {
        None => outcome == Outcome::Pass,
        Some(reason) => match reason.kind.outcome() {
            Some(implied) => outcome == implied,
            None => matches!(outcome, Outcome::Fail | Outcome::Blocked | Outcome::Waived),
        },
    };
    if !reason_fits {
        return Some("damaged: its `outcome` contradicts its `reason`");
    }
    if trials.is_some_and(|trials| !trials.are_consistent_with(outcome)) {
        return Some("damaged: its `trials` contradict each other, or its `outcome`");
    }
    None
}

fn find_flaw(receipt: &Receipt) -> Option<&'static str> {
    if !receipt.files.keys().all(|path| is_plain_path(path)) {
        return Some("it lists a file outside the receipt");
    }
    let mut other_commits = receipt.ran_from.iter().chain(&receipt.config_from);
    if !is_commit_id(&receipt.commit) || !other_commits.all(|commit| is_commit_id(commit)) {
        return Some("damaged: its `commit` is not a commit id");
    }
    let trials = receipt.trials.as_ref();
    if receipt.outcome == Outcome::Pass
        && receipt
            .steps
            .iter()
            .any(|step| rules_out_pass(step, trials))
    {
        return Some("damaged: it claims a pass, but one of its steps failed");
    }
    find_contradiction(receipt.outcome, receipt.reason.as_ref(), trials)
}

/// A failed step rules out a pass, unless it belongs to a trial that did not pass.
fn rules_out_pass(step: &StepReport, trials: Option<&Trials>) -> bool {
    if let Some(number) = step.trial
        && let Some(trial) = trials.and_then(|trials| trials.by_number(number))
        && trial.outcome != Outcome::Pass
    {
        return false;
    }
    step.outcome == Outcome::Fail
}
