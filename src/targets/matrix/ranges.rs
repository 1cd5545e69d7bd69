//! Collapses the versions that agree into ranges, none of which spans a gap.

use std::ops::Range;

use crate::config::Track;
use crate::support::version::Version;

/// Fewer versions are listed one by one.
const SHORTEST: usize = 4;

/// A version with a result. Only neighbours of one `kind` may share a range.
pub struct Point<'a, K> {
    pub version: Option<&'a Version>,
    pub kind: K,
}

/// Splits rising `points` into ranges. One that holds several has every version at the tracked
/// level between its ends, or else every patch.
pub fn ranges<K: PartialEq>(points: &[Point<K>], track: Track) -> Vec<Range<usize>> {
    let numbers: Vec<_> = points
        .iter()
        .map(|point| point.version.and_then(Version::plain))
        .collect();
    let mut found = Vec::new();
    let mut pending = vec![(0..points.len(), track as usize)];
    while let Some((within, depth)) = pending.pop() {
        let step = |at: usize| {
            let before = numbers[at - 1]?;
            let after = numbers[at]?;
            let agree =
                points[at - 1].kind == points[at].kind && before[..depth - 1] == after[..depth - 1];
            after[depth - 1]
                .checked_sub(before[depth - 1])
                .filter(|step| agree && *step <= 1)
        };
        let mut start = within.start;
        let mut levels = 1;
        for end in within.start + 1..=within.end {
            if let Some(step) = (end < within.end).then(|| step(end)).flatten() {
                levels += usize::from(step == 1);
                continue;
            }
            match start..end {
                run if levels >= SHORTEST => found.push(run),
                run if depth < Track::Patch as usize => pending.push((run, Track::Patch as usize)),
                run => found.extend(run.map(|at| at..at + 1)),
            }
            (start, levels) = (end, 1);
        }
    }
    found.sort_by_key(|range| range.start);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A version that ends in `!` is of another kind.
    fn collapsed(versions: &str, track: Track) -> String {
        let texts: Vec<_> = versions.split(' ').collect();
        let versions: Vec<_> = texts.iter().map(|text| Version::parse(text)).collect();
        let points = versions.iter().zip(&texts).map(|(version, text)| Point {
            version: version.as_ref(),
            kind: text.ends_with('!'),
        });
        let spell = |range: Range<usize>| match range.len() {
            1 => texts[range.start].to_owned(),
            _ => format!("{}..{}", texts[range.start], texts[range.end - 1]),
        };
        ranges(&Vec::from_iter(points), track)
            .into_iter()
            .map(spell)
            .collect::<Vec<_>>()
            .join(" ")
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
