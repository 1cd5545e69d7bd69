//! A tool's `supports`, as it holds for one lane.

use crate::config::Coverage;
use crate::support::version::{Version, VersionRange};

/// The versions of one tool that a lane must work with.
#[derive(Debug, Clone)]
pub struct SupportedRange {
    pub tool: String,
    /// The tool's `supports`.
    pub range: VersionRange,
    /// The tool's `require`, with which an axis can give each lane a part of the range.
    pub required: Option<VersionRange>,
    pub coverage: Coverage,
}

impl SupportedRange {
    pub fn contains(&self, version: &Version) -> bool {
        self.range.contains(version)
            && self
                .required
                .as_ref()
                .is_none_or(|range| range.admits(version))
    }
}
