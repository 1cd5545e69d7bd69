//! Reads, orders and lists versions, and compares them with ranges.

mod find;
mod list;
mod order;
mod range;
mod suffix;

pub use find::versions_in;
pub use list::{ListedVersion, VersionList};
pub use order::Version;
pub use range::{RangeSyntax, VersionRange};
