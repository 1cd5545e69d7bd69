//! Holds what a judge answered, or why its answer cannot be used.

use crate::evidence::receipt::ReasonKind;

/// A judge's answer, before it is checked.
pub struct Answer {
    pub text: String,
    /// The model that answered.
    pub model: String,
}

/// The judge's answer on one criterion, as it gave it.
#[derive(Debug, Clone)]
pub struct Criterion {
    pub text: String,
    pub met: bool,
    pub reason: String,
    /// A passage that was confirmed to occur in the evidence.
    pub quote: Option<String>,
}

/// Why there is no verdict.
#[derive(Debug)]
pub struct Unusable {
    pub kind: ReasonKind,
    pub message: String,
    /// What the judge said, which may quote the evidence.
    pub detail: String,
}

impl Unusable {
    /// A fault of the judge itself, and not of its key or its connection.
    pub(super) fn new(message: impl Into<String>, detail: &str) -> Self {
        Self {
            kind: ReasonKind::Judge,
            message: message.into(),
            detail: detail.to_owned(),
        }
    }
}
