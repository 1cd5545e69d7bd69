//! Reads JUnit XML.

mod suite;
mod testcase;
#[cfg(test)]
mod tests;
mod xml;

pub use suite::read;
