//! Reads TAP, the Test Anything Protocol.

mod diagnostics;
mod level;
mod point;
mod reader;
#[cfg(test)]
mod tests;

pub use reader::{is_protocol_line, read};
