//! The search between a good and a bad version, as a pure function of what is known.

use std::collections::HashMap;

use crate::support::version::{ListedVersion, Version};

/// What is known of one version.
#[derive(Debug, Clone, Copy, PartialEq)]
enum VersionMark {
    Untried,
    Good,
    Bad,
    /// It was tried, and gave no result.
    PassedOver,
}

/// The versions from the good end to the bad one, and what is known of each.
pub struct Bisection {
    versions: Vec<ListedVersion>,
    marks: Vec<VersionMark>,
    positions: HashMap<Version, usize>,
}

#[derive(Debug, PartialEq)]
pub enum BisectStep {
    Try(ListedVersion),
    /// The end that should fail passes too.
    BothPass,
    /// The end that should pass fails too.
    BothFail,
    /// Every version between the last good one and the first bad one has been tried.
    Done,
}

impl Bisection {
    /// `versions` lead from the end that should pass to the one that should fail.
    pub fn new(versions: Vec<ListedVersion>) -> Self {
        Self {
            marks: vec![VersionMark::Untried; versions.len()],
            positions: versions
                .iter()
                .map(|listed| listed.version.clone())
                .zip(0..)
                .collect(),
            versions,
        }
    }

    /// Notes whether a version has passed. `None` means that it gave no result.
    pub fn note(&mut self, version: &Version, has_passed: Option<bool>) {
        if let Some(&index) = self.positions.get(version) {
            self.marks[index] = match has_passed {
                Some(true) => VersionMark::Good,
                Some(false) => VersionMark::Bad,
                None => VersionMark::PassedOver,
            };
        }
    }

    /// The good end is tried only if all else fails, since any other pass takes its place. That
    /// keeps the search within log2(n) + 2 tries.
    pub fn next_step(&self) -> BisectStep {
        let Some(bad) = self.first_bad_index() else {
            return match self
                .marks
                .iter()
                .rposition(|&mark| mark != VersionMark::PassedOver)
            {
                Some(index) if self.marks[index] == VersionMark::Untried => self.try_at(index),
                Some(_) => BisectStep::BothPass,
                None => BisectStep::Done,
            };
        };
        let good = self.last_good_index();
        if let Some(index) = self.middle_of_longest_stretch(good.unwrap_or(0) + 1, bad) {
            return self.try_at(index);
        }
        match self.marks[0] {
            _ if good.is_some() => BisectStep::Done,
            VersionMark::Untried => self.try_at(0),
            VersionMark::Bad => BisectStep::BothFail,
            VersionMark::Good | VersionMark::PassedOver => BisectStep::Done,
        }
    }

    pub fn first_bad(&self) -> Option<&ListedVersion> {
        self.versions.get(self.first_bad_index()?)
    }

    /// The last version before the first bad one that has passed.
    pub fn last_good(&self) -> Option<&ListedVersion> {
        self.versions.get(self.last_good_index()?)
    }

    /// The versions without a result, any of which may be the first to fail.
    pub fn gap(&self) -> &[ListedVersion] {
        let start = self.last_good_index().map_or(0, |good| good + 1);
        &self.versions[start..self.first_bad_index().unwrap_or(self.versions.len())]
    }

    fn first_bad_index(&self) -> Option<usize> {
        self.marks.iter().position(|&mark| mark == VersionMark::Bad)
    }

    fn last_good_index(&self) -> Option<usize> {
        let below = &self.marks[..self.first_bad_index().unwrap_or(self.marks.len())];
        below.iter().rposition(|&mark| mark == VersionMark::Good)
    }

    fn try_at(&self, index: usize) -> BisectStep {
        BisectStep::Try(self.versions[index].clone())
    }

    /// Versions that give no result often lie together, so the next try keeps away from them.
    fn middle_of_longest_stretch(&self, start: usize, end: usize) -> Option<usize> {
        let mut longest = 0;
        let mut middle = None;
        let mut position = start;
        for stretch in self.marks.get(start..end)?.chunk_by(|a, b| a == b) {
            if stretch[0] == VersionMark::Untried && stretch.len() > longest {
                longest = stretch.len();
                middle = Some(position + (longest - 1) / 2);
            }
            position += stretch.len();
        }
        middle
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches the versions `1.0` to `1.(count - 1)`, and returns the last step and the tries.
    fn search(count: u64, outcome: impl Fn(u64) -> Option<bool>) -> (Bisection, BisectStep, usize) {
        let versions = (0..count).filter_map(|minor| ListedVersion::parse(&format!("1.{minor}")));
        let mut bisection = Bisection::new(versions.collect());
        for tries in 0.. {
            match bisection.next_step() {
                BisectStep::Try(next) => {
                    bisection.note(&next.version, outcome(next.version.leading_numbers(2)[1]))
                }
                end => return (bisection, end, tries),
            }
        }
        unreachable!()
    }

    #[test]
    fn every_break_is_found_within_the_bound() {
        for count in 2..70 {
            for first_bad in 0..=count {
                let (bisection, end, tries) = search(count, |minor| Some(minor < first_bad));
                assert!(
                    tries as f64 <= (count as f64).log2() + 2.0,
                    "{first_bad} of {count}"
                );
                match first_bad {
                    0 => assert_eq!(end, BisectStep::BothFail),
                    _ if first_bad == count => assert_eq!(end, BisectStep::BothPass),
                    _ => {
                        assert_eq!((end, bisection.gap()), (BisectStep::Done, &[][..]));
                        assert_eq!(
                            bisection.first_bad().unwrap().text,
                            format!("1.{first_bad}")
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn a_gap_remains_only_where_nothing_could_be_tried() {
        for (first_bad, gap) in [(3, 0), (10, 5), (13, 5), (20, 0)] {
            let (bisection, end, _) = search(32, |minor| {
                (!(8..13).contains(&minor)).then_some(minor < first_bad)
            });
            assert_eq!(
                (end, bisection.gap().len()),
                (BisectStep::Done, gap),
                "{first_bad}"
            );
        }
    }
}
