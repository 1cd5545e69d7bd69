//! Raw output and files of any size, and the excerpts of them that may be shown.

mod content;
mod decoding;
mod sample;
mod store;

pub use content::{Text, WHOLE_LIMIT};
pub use decoding::{decode, decode_exactly, plain};
pub use sample::Sample;
pub use store::TextStore;
