//! What lanes want written in a hand-kept cell or JSON value, and who prevails when they share one.

use chrono::{DateTime, Utc};

use crate::redact::Redacted;

#[derive(Debug, Clone)]
pub struct Claim {
    /// An outcome, `stale` or `missing`.
    pub status: String,
    pub finished: Option<DateTime<Utc>>,
    /// `None` when this status leaves the value alone.
    pub text: Option<Redacted<String>>,
}

/// Any fail writes fail, and lanes that agree write what they agree on. The newest gives the text.
pub fn settle<'a>(claims: &[&'a Claim]) -> Option<&'a str> {
    let failed = claims.iter().any(|claim| claim.status == "fail");
    let agreed = claims.iter().all(|claim| claim.status == claims[0].status);
    let deciding = (claims.iter()).filter(|claim| agreed || (failed && claim.status == "fail"));
    let newest = deciding.max_by_key(|claim| claim.finished)?;
    newest.text.as_ref().map(|text| text.as_str())
}
