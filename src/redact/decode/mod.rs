//! Undoes the ways in which programs spell bytes. No decoder knows anything about secrets.

mod base64;
mod compressed;
mod decoded;
mod deltas;
mod escapes;
mod numbers;
mod runs;

pub use base64::{base64, whole_base64};
pub use compressed::{COST_OF_A_STREAM, next_gzip, next_zlib};
pub use decoded::Decoded;
pub use deltas::joined_deltas;
pub use escapes::unescape;
pub use numbers::numbers;
pub use runs::strings;
