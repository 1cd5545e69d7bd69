//! Reads JUnit XML.

mod reruns;
mod suite;
mod testcase;
#[cfg(test)]
mod tests;
mod xml;

pub use suite::read;
