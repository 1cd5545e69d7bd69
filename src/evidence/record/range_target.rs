//! Says which versions of a supported range a lane needs a pass on.

use std::sync::Arc;

use crate::config::{Coverage, Track};
use crate::lanes::SupportedRange;
use crate::support::version::{ListedVersion, Version, VersionList};

/// A supported range, together with the versions that exist.
#[derive(Debug, Clone)]
pub struct RangeTarget {
    pub supported: SupportedRange,
    /// The tool's position among the lane's tracked tools.
    pub(super) position: usize,
    pub(super) track: Track,
    /// Without a list, as on a page, only the results at hand are judged, and none is missed.
    pub existing: Option<Arc<VersionList>>,
}

impl RangeTarget {
    /// One for each of the lane's ranges, without a list as yet.
    pub(super) fn all_of(supported: &[SupportedRange], tracked: &[(String, Track)]) -> Vec<Self> {
        let mut targets = Vec::new();
        for (position, (tool, track)) in tracked.iter().enumerate() {
            if let Some(supported) = supported.iter().find(|range| range.tool == *tool) {
                targets.push(Self {
                    supported: supported.clone(),
                    position,
                    track: *track,
                    existing: None,
                });
            }
        }
        targets
    }

    /// One version for each level that needs a pass, highest first. That is the newest of its
    /// level, except that the lowest level is tested on the range's very floor.
    pub fn wanted(&self) -> Vec<&ListedVersion> {
        let inside: Vec<_> = self
            .existing
            .iter()
            .flat_map(|list| list.iter())
            .filter(|listed| self.supported.contains(&listed.version))
            .collect();
        let levels: Vec<_> = inside
            .chunk_by(|a, b| self.level_of(&a.version) == self.level_of(&b.version))
            .collect();
        let mut wanted = Vec::new();
        for (index, level) in levels.iter().enumerate().rev() {
            let is_highest = index + 1 == levels.len();
            if index == 0 && !is_highest {
                wanted.push(level[0]);
            } else if is_highest || self.supported.coverage == Coverage::Every {
                wanted.push(level[level.len() - 1]);
            }
        }
        wanted
    }

    /// The versions in the range that exist, from this one to the end of its level.
    pub(super) fn rest_of_level(&self, version: &Version) -> Vec<&ListedVersion> {
        let all = self
            .existing
            .as_deref()
            .map_or(&[][..], VersionList::as_slice);
        let start = all.partition_point(|listed| listed.version < *version);
        let level = self.level_of(version);
        all[start..]
            .iter()
            .take_while(|listed| self.level_of(&listed.version) == level)
            .filter(|listed| self.supported.contains(&listed.version))
            .collect()
    }

    pub(super) fn level_of(&self, version: &Version) -> Vec<u64> {
        version.leading_numbers(self.track as usize)
    }
}
