//! Collapses versions with the same result into ranges, none of which spans an untested version.

use std::ops::Range;

use crate::config::Track;
use crate::support::version::{ListedVersion, Version, VersionList};

/// A version with a result. Only neighbours of the same `kind` may share a range.
pub struct VersionPoint<'a, K> {
    pub version: Option<&'a Version>,
    pub kind: K,
}

/// Knows which versions of one tool follow each other.
#[derive(Clone, Copy)]
pub struct VersionScale<'a> {
    pub track: Track,
    /// The versions that exist, if a run has listed them. Otherwise every number is taken to exist.
    pub existing: Option<&'a VersionList>,
}

impl<'a> VersionScale<'a> {
    pub fn level_name(self) -> &'static str {
        match self.track {
            Track::Major => "major",
            Track::Minor => "minor",
            Track::Patch => "patch",
        }
    }

    /// Splits rising `points` into ranges of their indexes. A range of several points spans at least
    /// `fewest_levels`, and has a version at every tracked level between its ends, or else every patch.
    pub fn ranges<K: PartialEq>(
        self,
        points: &[VersionPoint<K>],
        fewest_levels: usize,
    ) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        let mut start = 0;
        for run in points.chunk_by(|lower, higher| self.can_join(lower, higher)) {
            let end = start + run.len();
            let levels = run.chunk_by(|a, b| self.level(a.version) == self.level(b.version));
            if levels.count() >= fewest_levels {
                ranges.push(start..end);
            } else if self.track != Track::Patch && run.len() >= fewest_levels {
                let by_patch = Self {
                    track: Track::Patch,
                    ..self
                };
                let within = by_patch.ranges(run, fewest_levels).into_iter();
                ranges.extend(within.map(|range| start + range.start..start + range.end));
            } else {
                ranges.extend((start..end).map(|index| index..index + 1));
            }
            start = end;
        }
        ranges
    }

    fn can_join<K: PartialEq>(self, lower: &VersionPoint<K>, higher: &VersionPoint<K>) -> bool {
        match (lower.version, higher.version) {
            (Some(from), Some(to)) => lower.kind == higher.kind && self.are_neighbours(from, to),
            _ => false,
        }
    }

    /// Whether both are releases, and no tracked level lies between them.
    pub fn are_neighbours(self, lower: &Version, higher: &Version) -> bool {
        if let Some(existing) = self.existing
            && existing.find(lower).is_some()
            && existing.find(higher).is_some()
        {
            return !lower.is_prerelease()
                && !higher.is_prerelease()
                && self.on_other_levels(lower, Some(higher)).next().is_none();
        }
        let (Some(from), Some(to)) = (lower.major_minor_patch(), higher.major_minor_patch()) else {
            return false;
        };
        let tracked = self.track as usize - 1;
        from[..tracked] == to[..tracked]
            && matches!(to[tracked].checked_sub(from[tracked]), Some(0 | 1))
    }

    /// The releases that exist above `lower` and below `higher`, on the tracked level of neither.
    pub fn untested_between(self, lower: &Version, higher: Option<&Version>) -> Vec<&'a str> {
        self.on_other_levels(lower, higher)
            .map(|listed| listed.text.as_str())
            .collect()
    }

    fn on_other_levels(
        self,
        lower: &Version,
        higher: Option<&Version>,
    ) -> impl Iterator<Item = &'a ListedVersion> {
        let listed = self.existing.map_or(&[][..], VersionList::as_slice);
        let above = &listed[listed.partition_point(|listed| listed.version <= *lower)..];
        above
            .iter()
            .take_while(move |listed| higher.is_none_or(|higher| listed.version < *higher))
            .filter(move |listed| {
                let level = self.level(Some(&listed.version));
                !listed.version.is_prerelease()
                    && level != self.level(Some(lower))
                    && level != self.level(higher)
            })
    }

    fn level(self, version: Option<&Version>) -> Option<Vec<u64>> {
        Some(version?.leading_numbers(self.track as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A version that ends in `!` is of another kind.
    fn collapsed(versions: &str, track: Track) -> String {
        collapsed_on(
            versions,
            VersionScale {
                track,
                existing: None,
            },
        )
    }

    fn collapsed_on(versions: &str, scale: VersionScale) -> String {
        let texts: Vec<_> = versions.split(' ').collect();
        let versions: Vec<_> = texts.iter().map(|text| Version::parse(text)).collect();
        let points: Vec<_> = versions
            .iter()
            .zip(&texts)
            .map(|(version, text)| VersionPoint {
                version: version.as_ref(),
                kind: text.ends_with('!'),
            })
            .collect();
        let spelled: Vec<_> = scale
            .ranges(&points, 4)
            .into_iter()
            .map(|range| match range.len() {
                1 => texts[range.start].to_owned(),
                _ => format!("{}..{}", texts[range.start], texts[range.end - 1]),
            })
            .collect();
        spelled.join(" ")
    }

    #[test]
    fn neighbours_that_agree_share_a_range() {
        assert_eq!(
            collapsed("2.1.5 2.2.0 2.2.7 2.3.1 2.4.0 2.6.0", Track::Minor),
            "2.1.5..2.4.0 2.6.0"
        );
        assert_eq!(
            collapsed("2.1.1 2.1.2 2.1.3 2.1.4 2.1.6", Track::Minor),
            "2.1.1..2.1.4 2.1.6"
        );
        assert_eq!(collapsed("14.2 15.0 16.9 17.1", Track::Major), "14.2..17.1");
    }

    #[test]
    fn only_a_version_that_exists_splits_a_range() {
        let existing = VersionList::from_compact("1.7 1.9 1.9.1 2.0 2.2..2.4");
        let scale = VersionScale {
            track: Track::Minor,
            existing: Some(&existing),
        };
        assert_eq!(collapsed_on("1.7 1.9 2.0 2.2 2.4", scale), "1.7..2.2 2.4");
    }

    #[test]
    fn no_range_spans_what_was_not_tried_or_disagrees() {
        for (versions, track) in [
            ("2.1 2.2 2.4 2.5", Track::Minor),
            ("2.1.0 2.2.0 2.3.0 2.4.0", Track::Patch),
            ("2.1.1 2.1.3 2.1.5 2.1.7", Track::Minor),
            ("1.8 1.9 2.0 2.1", Track::Minor),
            ("2.1 2.2.0 2.2.1! 2.2.2 2.3 2.4", Track::Minor),
            ("2.1 2.2 2.3.0-rc.1 2.4 2.5", Track::Minor),
            ("nightly 2.1 2.2 2.3", Track::Minor),
        ] {
            assert_eq!(collapsed(versions, track), versions);
        }
    }
}
