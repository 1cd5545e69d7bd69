//! Finds secrets in bytes and masks them. Only this module can make a [`Redacted`].
//!
//! `split` takes a secret apart into credentials, which `index` stores. `search` looks for them in
//! a text and in all that `decode` makes of it. `tokens`, `positions` and `pattern` find what nobody
//! declared. `stream` writes the masks, and `files` decides what may be published of a file.
//! `streamed` searches a file that must stay as it is.

mod announcements;
mod archive;
mod credential;
mod decode;
mod files;
mod findings;
mod index;
mod json;
mod pattern;
mod pieces;
mod positions;
mod redacted;
mod redactor;
mod rules;
mod search;
mod secret;
mod secrets;
mod shares;
mod split;
mod stream;
mod streamed;
#[cfg(test)]
mod tests;
mod tokens;
mod words;

pub use announcements::Announcements;
pub use findings::{MASK_START, Tally};
pub use pattern::Pattern;
pub use positions::has_login;
pub use redacted::Redacted;
#[cfg(test)]
pub use redacted::plain_strings;
pub use redactor::Redactor;
pub use secret::Secret;
pub use secrets::Secrets;
pub use stream::{Stopped, Stream};
pub use streamed::FileSearch;
pub use words::is_path;
