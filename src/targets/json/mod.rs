//! Changes the values that jq paths name in a JSON file, and no other byte.

mod assignment;
mod editor;

pub use assignment::{JsonAssignment, apply};
