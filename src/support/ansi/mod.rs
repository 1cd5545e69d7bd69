//! Turns terminal output into plain text, or into HTML with its colours.

mod render;
mod style;
mod tokens;

pub use render::{coloured, escaped, plain, without_sequences};
