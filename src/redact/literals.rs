//! Finds where any of some literals starts.

use aho_corasick::{AhoCorasick, Input, MatchKind};

pub struct Literals(AhoCorasick);

impl Literals {
    pub fn new(literals: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .build(literals);
        Self(automaton.expect("a few short literals fit an automaton"))
    }

    /// The first place from `from` on where a literal starts.
    pub fn find(&self, text: &[u8], from: usize) -> Option<usize> {
        let found = self
            .0
            .find(Input::new(text).range(from.min(text.len())..))?;
        Some(found.start())
    }
}
