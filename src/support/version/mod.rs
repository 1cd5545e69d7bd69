//! Finds a tool's version in what it printed, orders versions, and compares one with a range.

mod find;
mod order;
mod range;

pub use find::version_in;
pub use order::Version;
pub use range::satisfies;
