//! The only way to stdout and stderr. Everything is redacted first, and is changed so that GitHub
//! cannot take it for a workflow command.

mod actions;
mod masking;
mod print;
mod setup;
mod spinner;
mod stderr;
mod style;

pub use actions::{in_actions, workflow_command};
pub use masking::PLATFORM_TOKENS;
pub use print::{error, json, note, out, out_bytes, start_transcript, take_transcript, warn};
pub use setup::init;
pub use spinner::Spinner;
pub use stderr::flush;
pub use style::{BAD, FAINT, GOOD, STRONG, UNSURE, paint};
