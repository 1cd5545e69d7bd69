//! What a person says about a lane, before it is redacted.

use std::sync::Arc;

use crate::evidence::receipt::Outcome;

#[derive(Debug, Clone)]
pub struct Attested {
    pub outcome: Outcome,
    pub by: String,
    pub note: Option<String>,
    /// One for each item of the checklist, if the person went through it.
    pub answers: Vec<Answer>,
    /// Names and raw contents.
    pub attachments: Arc<[(String, Vec<u8>)]>,
}

#[derive(Debug, Clone)]
pub struct Answer {
    pub outcome: Outcome,
    pub note: Option<String>,
}

/// Is shown a lane's id and checklist. Gives nothing if the input ends first.
pub type Person = Arc<dyn Fn(&str, Vec<String>) -> Option<Attested> + Send + Sync>;
