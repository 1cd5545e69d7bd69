//! Recognises the version ranges that a tool's `require` and `supports` take.

use crate::support::version::VersionRange;

/// The advice for text that is not a range.
pub const RANGE_REMEDY: &str = "write it like `>=2.1 <3`, `^1.0.3`, `2.x` or `~=2.1`";

pub fn is_range(range: &str) -> bool {
    VersionRange::parse(range).is_some()
}
