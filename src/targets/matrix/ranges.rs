//! Collapses versions with the same result into ranges, none of which spans an untested version.

use std::ops::Range;

use crate::config::Track;
use crate::support::version::Version;

/// The fewest levels that make a range, such as the four of 2.1 to 2.4. Fewer are listed one by one.
const MIN_LEVELS: usize = 4;

/// A version with a result. Only neighbours of the same `kind` may share a range.
pub struct VersionPoint<'a, K> {
    pub version: Option<&'a Version>,
    pub kind: K,
}

/// Splits rising `points` into ranges of their indexes. A range of several points has a version at
/// every tracked level between its ends, or else every patch.
pub fn ranges<K: PartialEq>(points: &[VersionPoint<K>], track: Track) -> Vec<Range<usize>> {
    ranges_within(points, 0..points.len(), track)
}

fn ranges_within<K: PartialEq>(
    points: &[VersionPoint<K>],
    within: Range<usize>,
    track: Track,
) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = within.start;
    while start < within.end {
        let mut end = start + 1;
        let mut levels = 1;
        while end < within.end
            && let Some(step @ 0..=1) = level_step(&points[end - 1], &points[end], track)
        {
            levels += step as usize;
            end += 1;
        }
        if levels >= MIN_LEVELS {
            ranges.push(start..end);
        } else if track != Track::Patch {
            ranges.extend(ranges_within(points, start..end, Track::Patch));
        } else {
            ranges.extend((start..end).map(|index| index..index + 1));
        }
        start = end;
    }
    ranges
}

/// Returns how far the tracked number rises from one point to the next. Returns `None` if the two
/// differ in kind or in a higher number, or if either is not a plain release such as `2.1.0`.
fn level_step<K: PartialEq>(
    from: &VersionPoint<K>,
    to: &VersionPoint<K>,
    track: Track,
) -> Option<u64> {
    let from_numbers = from.version?.major_minor_patch()?;
    let to_numbers = to.version?.major_minor_patch()?;
    let tracked = track as usize - 1;
    if from.kind != to.kind || from_numbers[..tracked] != to_numbers[..tracked] {
        return None;
    }
    to_numbers[tracked].checked_sub(from_numbers[tracked])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A version that ends in `!` is of another kind.
    fn collapsed(versions: &str, track: Track) -> String {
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
        let spelled: Vec<_> = ranges(&points, track)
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
