//! How each file counts for a lane, kept as stretches of neighbours that count alike. A lane then
//! costs as much as what it names, not as much as the repository.

use std::ops::Range;

/// [`OUT`], [`WHOLE`], or a number that stands for some other content.
pub type State = u32;
pub const OUT: State = 0;
pub const WHOLE: State = 1;

/// Indexes into a snapshot's entries.
pub type Stretch = Range<usize>;

/// In order. What lies between them is [`OUT`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct States(Vec<(Stretch, State)>);

/// Joins the neighbours among ascending indexes.
pub fn stretches(ascending: impl IntoIterator<Item = usize>) -> Vec<Stretch> {
    let mut stretches = Vec::<Stretch>::new();
    for at in ascending {
        match stretches.last_mut() {
            Some(last) if last.end == at => last.end += 1,
            _ => stretches.push(at..at + 1),
        }
    }
    stretches
}

impl States {
    pub fn get(&self, at: usize) -> State {
        self.within(at..at + 1)
            .next()
            .map_or(OUT, |(_, state)| state)
    }

    pub fn all(&self) -> impl Iterator<Item = (Stretch, State)> {
        self.0.iter().cloned()
    }

    /// Cut to `range`.
    pub fn within(&self, range: Stretch) -> impl Iterator<Item = (Stretch, State)> {
        let first = self.0.partition_point(|(own, _)| own.end <= range.start);
        let cut = self.0[first..]
            .iter()
            .map(move |(own, state)| (own.start.max(range.start)..own.end.min(range.end), *state));
        cut.take_while(|(own, _)| !own.is_empty())
    }

    /// Those of these ascending indexes that count.
    pub fn among(&self, ascending: &[usize]) -> Vec<usize> {
        if ascending.len() < self.0.len() {
            return ascending
                .iter()
                .copied()
                .filter(|at| self.get(*at) != OUT)
                .collect::<Vec<_>>();
        }
        let from = |start| ascending.partition_point(|at| *at < start);
        let inside = self.0.iter().map(|(own, _)| from(own.start)..from(own.end));
        inside
            .flat_map(|range| &ascending[range])
            .copied()
            .collect()
    }

    pub fn mark(&mut self, stretches: &[Stretch], state: State) {
        self.set(stretches.iter().map(|stretch| (stretch.clone(), state)));
    }

    pub fn set_each(&mut self, ascending: impl IntoIterator<Item = (usize, State)>) {
        self.set(ascending.into_iter().map(|(at, state)| (at..at + 1, state)));
    }

    fn set(&mut self, ascending: impl Iterator<Item = (Stretch, State)>) {
        let mut old = std::mem::take(&mut self.0).into_iter().peekable();
        let mut done = 0;
        for (new, state) in ascending.chain([(usize::MAX..usize::MAX, OUT)]) {
            while let Some((own, state)) = old.peek().cloned() {
                self.push(own.start.max(done)..own.end.min(new.start), state);
                if own.end > new.end {
                    break;
                }
                old.next();
            }
            done = new.end;
            self.push(new, state);
        }
    }

    fn push(&mut self, stretch: Stretch, state: State) {
        match self.0.last_mut() {
            _ if stretch.is_empty() || state == OUT => {}
            Some((last, own)) if last.end == stretch.start && *own == state => {
                last.end = stretch.end;
            }
            _ => self.0.push((stretch, state)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_set, vec};
    use proptest::test_runner::TestRunner;

    use super::*;

    #[test]
    fn stretches_say_what_a_state_for_each_file_would() {
        let marks = vec((btree_set(0..24usize, 0..24), 0..3u32), 1..6);
        let played = TestRunner::deterministic().run(&marks, |marks| {
            let mut states = States::default();
            let mut each = [OUT; 24];
            for (indexes, state) in marks {
                let indexes = Vec::from_iter(indexes);
                let counting = indexes.iter().copied().filter(|at| each[*at] != OUT);
                assert_eq!(states.among(&indexes), Vec::from_iter(counting));
                indexes.iter().for_each(|at| each[*at] = state);
                states.mark(&stretches(indexes), state);
                assert_eq!(std::array::from_fn(|at| states.get(at)), each);
            }
            let mut anew = States::default();
            anew.set_each(each.into_iter().enumerate());
            assert_eq!(anew, states);
            Ok(())
        });
        played.unwrap();
    }
}
