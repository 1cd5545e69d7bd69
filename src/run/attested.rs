//! Holds what a person says about a lane, before it is redacted.

use std::sync::Arc;

use crate::evidence::receipt::Outcome;

/// A person's statement on how a lane went.
#[derive(Debug, Clone)]
pub struct RawAttestation {
    pub outcome: Outcome,
    /// The person's name.
    pub by: String,
    pub note: Option<String>,
    /// One answer for each item of the checklist, if the person went through it.
    pub answers: Vec<ChecklistAnswer>,
    /// The name and the raw content of each attached file.
    pub attachments: Arc<[(String, Vec<u8>)]>,
}

/// A person's answer to one item of a checklist.
#[derive(Debug, Clone)]
pub struct ChecklistAnswer {
    pub outcome: Outcome,
    pub note: Option<String>,
}

/// Takes a person through a checklist, given the lane's id and the items. It returns `None` if the
/// input ends before the checklist does.
pub type Interviewer = Arc<dyn Fn(&str, Vec<String>) -> Option<RawAttestation> + Send + Sync>;
