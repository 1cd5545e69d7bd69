//! What the action's commands share.

use crate::cli::Context;
use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::Outcome;
use crate::github::workflow::{Inputs, runner};
use crate::support::error::{Error, Result};

pub const RESULTS: [(&str, Outcome); 4] = [
    ("pass", Outcome::Pass),
    ("fail", Outcome::Fail),
    ("blocked", Outcome::Blocked),
    ("waive", Outcome::Waived),
];

pub struct Action {
    pub context: Context,
}

impl Action {
    pub fn output(&self, name: &str, value: impl std::fmt::Display) -> Result<()> {
        runner::output(&self.context.secrets.redactor(), name, value)
    }
}

/// Refuses at the plan what a later job would refuse, or pass over.
pub fn check_attestation(
    result: Option<Outcome>,
    has_note: bool,
    lanes: &[String],
    has_at: bool,
) -> Result<()> {
    let (cause, remedy) = match result {
        Some(_) if lanes.is_empty() => (
            "an attestation is never for all lanes",
            "name the lanes that it is for",
        ),
        Some(_) if has_at => (
            "an attestation is for the commit that is checked out",
            "leave out the input at",
        ),
        Some(Outcome::Waived) if !has_note => {
            ("a waiver needs a reason", "give it in the input note")
        }
        None if has_note => (
            "a note goes with an attestation",
            "choose a result in the input attest",
        ),
        _ => return Ok(()),
    };
    Err(Error::usage(cause).remedy(remedy))
}

pub fn receipts_folder(inputs: &mut Inputs) -> String {
    inputs
        .text("receipts")
        .unwrap_or(RECEIPTS_FOLDER.to_owned())
}
