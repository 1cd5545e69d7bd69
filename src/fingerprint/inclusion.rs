//! Stores how each file enters a lane's fingerprint. Neighbouring files that enter alike share one
//! range, so the cost of a lane depends on what it names, not on the size of the repository.

use std::ops::Range;

use rangemap::{RangeMap, RangeSet};

/// How one file enters a fingerprint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inclusion {
    Excluded,
    /// The file counts with the mode and id that the snapshot has for it.
    Whole,
    /// The file counts with another mode and id, which `TreeDigests` keeps under this number. This
    /// is for an untracked file, and for one of which only a part counts.
    Substituted(usize),
}

/// The inclusion of every file of a snapshot. Excluded files are not stored.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Inclusions(RangeMap<usize, Inclusion>);

/// Makes a set from ascending indexes, with one insertion for each run of neighbours.
pub fn index_set(ascending: &[usize]) -> RangeSet<usize> {
    ascending
        .chunk_by(|index, next| index + 1 == *next)
        .map(|run| run[0]..run[0] + run.len())
        .collect()
}

impl Inclusions {
    pub fn get(&self, index: usize) -> Inclusion {
        self.0.get(&index).copied().unwrap_or(Inclusion::Excluded)
    }

    pub fn includes(&self, index: usize) -> bool {
        self.0.contains_key(&index)
    }

    /// Returns the ranges of included files, in order.
    pub fn ranges(&self) -> impl Iterator<Item = (Range<usize>, Inclusion)> {
        self.0
            .iter()
            .map(|(range, inclusion)| (range.clone(), *inclusion))
    }

    /// Returns the ranges of included files, cut to `bounds`.
    pub fn ranges_within(&self, bounds: &Range<usize>) -> Vec<(Range<usize>, Inclusion)> {
        self.0
            .overlapping(bounds)
            .map(|(range, inclusion)| {
                (
                    range.start.max(bounds.start)..range.end.min(bounds.end),
                    *inclusion,
                )
            })
            .collect()
    }

    /// Returns those of the ascending indexes that are included. This runs for every lane, so it
    /// walks the shorter of the two lists and searches the other.
    pub fn included_among(&self, ascending: &[usize]) -> Vec<usize> {
        if ascending.len() < self.0.len() {
            return ascending
                .iter()
                .copied()
                .filter(|index| self.includes(*index))
                .collect();
        }
        let mut included = Vec::new();
        for (range, _) in self.0.iter() {
            let start = ascending.partition_point(|index| *index < range.start);
            let end = ascending.partition_point(|index| *index < range.end);
            included.extend_from_slice(&ascending[start..end]);
        }
        included
    }

    pub fn set(&mut self, index: usize, inclusion: Inclusion) {
        self.set_range(index..index + 1, inclusion);
    }

    pub fn set_all(&mut self, files: &RangeSet<usize>, inclusion: Inclusion) {
        for range in files.iter() {
            self.set_range(range.clone(), inclusion);
        }
    }

    fn set_range(&mut self, range: Range<usize>, inclusion: Inclusion) {
        match inclusion {
            Inclusion::Excluded => self.0.remove(range),
            _ => self.0.insert(range, inclusion),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_set, vec};
    use proptest::sample::select;
    use proptest::test_runner::TestRunner;

    use super::*;

    const FILES: usize = 24;

    #[test]
    fn ranges_say_the_same_as_one_inclusion_for_each_file() {
        let kinds = vec![
            Inclusion::Excluded,
            Inclusion::Whole,
            Inclusion::Substituted(0),
        ];
        let changes = vec((btree_set(0..FILES, 0..FILES), select(kinds)), 1..6);
        let result = TestRunner::deterministic().run(&changes, |changes| {
            let mut inclusions = Inclusions::default();
            let mut expected = [Inclusion::Excluded; FILES];
            for (indexes, inclusion) in changes {
                let indexes: Vec<_> = indexes.into_iter().collect();
                let mut included = indexes.clone();
                included.retain(|index| expected[*index] != Inclusion::Excluded);
                assert_eq!(inclusions.included_among(&indexes), included);

                inclusions.set_all(&index_set(&indexes), inclusion);
                for index in indexes {
                    expected[index] = inclusion;
                }
                assert_eq!(std::array::from_fn(|index| inclusions.get(index)), expected);
            }
            let mut one_by_one = Inclusions::default();
            for (index, inclusion) in expected.into_iter().enumerate() {
                one_by_one.set(index, inclusion);
            }
            assert_eq!(one_by_one, inclusions);
            Ok(())
        });
        result.unwrap();
    }
}
