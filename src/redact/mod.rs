//! Finds secrets in bytes and masks them. Only this module can make a [`Redacted`].

mod archive;
mod deltas;
mod escape;
mod files;
mod findings;
mod forms;
mod grammar;
mod index;
mod known;
mod literals;
mod numbers;
mod parts;
mod pattern;
mod plain;
mod redacted;
mod redactor;
mod secrets;
mod shapes;
mod shells;
mod shortened;
mod stream;
#[cfg(test)]
mod tests;
mod view;
mod words;

pub use pattern::Pattern;
pub use redacted::Redacted;
#[cfg(test)]
pub use redacted::plain_strings;
use redactor::fits_mask;
pub use redactor::{Inspected, MASK_START, Redactor, Secret, Tally};
pub use secrets::Secrets;
pub use stream::{Stopped, Stream};
