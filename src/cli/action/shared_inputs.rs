//! The inputs that several of the action's commands read.

use std::path::PathBuf;

use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::Outcome;
use crate::github::workflow::ActionInputs;
use crate::support::error::Result;

/// The result that a person states in the input `attest`.
pub fn attested_outcome(inputs: &mut ActionInputs) -> Result<Option<Outcome>> {
    let choices = [
        ("pass", Outcome::Pass),
        ("fail", Outcome::Fail),
        ("blocked", Outcome::Blocked),
        ("waive", Outcome::Waived),
    ];
    inputs.choice("attest", "none", &choices)
}

pub fn receipts_folder(inputs: &mut ActionInputs) -> PathBuf {
    let folder = inputs.text("receipts");
    PathBuf::from(folder.as_deref().unwrap_or(RECEIPTS_FOLDER))
}
