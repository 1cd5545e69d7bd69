//! Asks a model for a verdict on prose. Anything short of a complete, checkable answer is no verdict.

mod answer;
mod provider;
mod question;
mod reply;
mod request;
mod votes;
mod window;

pub use answer::{Answer, Criterion, Unusable};
pub use provider::ask_provider;
pub use question::{INSTRUCTIONS, Question};
pub use request::Dialect;
pub use votes::agree;
