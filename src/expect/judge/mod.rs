//! A model's verdict on prose. Anything short of a complete, checkable answer is no verdict.

mod provider;
mod question;
mod reply;
mod request;

pub use provider::ask_provider;
pub use question::{Criterion, INSTRUCTIONS, Question, agree};
pub use request::Dialect;

use crate::evidence::receipt::ReasonKind;

pub struct Answer {
    pub text: String,
    /// The model that answered.
    pub model: String,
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
    fn answer(message: impl Into<String>, detail: &str) -> Self {
        Self {
            kind: ReasonKind::Judge,
            message: message.into(),
            detail: detail.to_owned(),
        }
    }
}
