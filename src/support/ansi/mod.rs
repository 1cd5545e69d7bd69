//! Turns terminal output into plain text, or into HTML with its colours.

mod render;
mod style;
mod tokens;

pub use render::{coloured, escaped, needs_no_escapes, plain, without_sequences};
