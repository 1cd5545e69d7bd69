//! Decides which text a table cell or JSON value gets when several lanes share it.

use chrono::{DateTime, Utc};

use super::status::ShownStatus;
use crate::redact::Redacted;

/// What one lane wants written in one table cell or JSON value.
#[derive(Debug, Clone)]
pub struct Claim {
    pub status: ShownStatus,
    pub finished: Option<DateTime<Utc>>,
    /// The text to write, or `None` when this status leaves the value alone.
    pub text: Option<Redacted<String>>,
}

/// Returns the text of the newest claim with the winning status, or `None` to leave the value alone.
pub fn winning_text<'a>(claims: &[&'a Claim]) -> Option<&'a str> {
    let status = winning_status(claims)?;
    let newest = claims
        .iter()
        .filter(|claim| claim.status == status)
        .max_by_key(|claim| claim.finished)?;
    newest.text.as_ref().map(|text| text.as_str())
}

/// Any fail wins, and otherwise any waiver. Another status wins only if every lane has it.
fn winning_status(claims: &[&Claim]) -> Option<ShownStatus> {
    for status in [ShownStatus::Fail, ShownStatus::Waived] {
        if claims.iter().any(|claim| claim.status == status) {
            return Some(status);
        }
    }
    let status = claims.first()?.status;
    if claims.iter().all(|claim| claim.status == status) {
        Some(status)
    } else {
        None
    }
}
