//! Finds fragments of the secrets' forms.

mod buckets;
mod ends;
mod matches;
mod pieces;
mod table;

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use secrecy::ExposeSecret;

use super::Secret;
use super::forms::Scope;
use ends::Ends;
pub use matches::Match;
pub use pieces::{Piece, Side};
use table::Table;

/// In bytes of secrets: a lighter part is always made anew, and a heavier one never.
const LIGHT: usize = 512;
const HEAVY: usize = 64 << 10;

/// The indexes of one list of secrets. Each is built at first use, from what had been built for
/// fewer secrets.
#[derive(Default)]
pub struct Indexes {
    /// The widest of each scope, among all the lists that grew from the same one.
    shared: Arc<[Mutex<Index>; 2]>,
    text: OnceLock<Index>,
    screen: OnceLock<Index>,
}

impl Indexes {
    /// For a longer list.
    pub fn successor(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            ..Self::default()
        }
    }

    pub fn text(&self, secrets: &[Arc<Secret>]) -> &Index {
        self.text.get_or_init(|| self.build(secrets, Scope::All))
    }

    pub fn screen(&self, secrets: &[Arc<Secret>]) -> &Index {
        (self.screen).get_or_init(|| {
            self.build(secrets, Scope::Screen)
                .joined(self.text(secrets))
        })
    }

    fn build(&self, secrets: &[Arc<Secret>], scope: Scope) -> Index {
        let shared =
            || (self.shared[scope as usize].lock()).unwrap_or_else(PoisonError::into_inner);
        let earlier = shared().clone();
        let built = earlier.grown(secrets, scope);
        let mut shared = shared();
        if built.secrets() >= shared.secrets() {
            *shared = built.clone();
        }
        built
    }
}

/// Secrets that come later get a part of their own, and parts of like size are merged. So a new
/// secret costs little however many there are, and the parts stay few.
#[derive(Clone, Default)]
pub struct Index {
    parts: Vec<Arc<Part>>,
}

struct Part {
    table: Table,
    ends: Ends,
    numbers: Range<usize>,
    /// Its last secret. Only lists that are the same up to there share this very one.
    last: Arc<Secret>,
    weight: usize,
}

impl Index {
    /// An index of `secrets`, with those parts of this one that fit them.
    fn grown(mut self, secrets: &[Arc<Secret>], scope: Scope) -> Self {
        self.parts.retain(|part| {
            let last = secrets.get(part.numbers.end - 1);
            last.is_some_and(|last| Arc::ptr_eq(last, &part.last))
        });
        let mut first = self.secrets();
        let new = &secrets[first..];
        let Some(last) = new.last().cloned() else {
            return self;
        };
        let mut weight: usize = new
            .iter()
            .map(|secret| secret.value.expose_secret().len())
            .sum();
        while let Some(part) =
            (self.parts).pop_if(|part| part.weight < (2 * weight).clamp(LIGHT, HEAVY))
        {
            (first, weight) = (part.numbers.start, weight + part.weight);
        }
        let table = Table::new(secrets, first, scope);
        if !table.entries.is_empty() {
            let ends = Ends::new(&table);
            let numbers = first..secrets.len();
            self.parts.push(Arc::new(Part {
                table,
                ends,
                numbers,
                last,
                weight,
            }));
        }
        self
    }

    /// How many secrets it covers.
    fn secrets(&self) -> usize {
        self.parts.last().map_or(0, |part| part.numbers.end)
    }

    fn joined(mut self, other: &Self) -> Self {
        self.parts.extend_from_slice(&other.parts);
        self
    }

    #[cfg(test)]
    pub fn parts(&self) -> usize {
        self.parts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Every match that counts.
    pub fn find<'a>(&'a self, text: &[u8], mut found: impl FnMut(Match<'a>)) {
        for part in &self.parts {
            part.table.find(text, &mut found);
        }
    }

    /// Every match that reaches the end of `text`, and that more text could lengthen.
    pub fn unfinished(&self, text: &[u8]) -> Vec<Match<'_>> {
        let mut matches = Vec::new();
        for part in &self.parts {
            part.table.unfinished(text, &mut matches);
        }
        matches
    }

    /// False if no form holds these bytes.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        self.parts.iter().any(|part| part.table.holds(bytes))
    }

    /// False if no piece touches `text[edge]` from this side.
    #[inline(always)]
    pub fn may_border(&self, text: &[u8], edge: usize, side: Side) -> bool {
        for part in &self.parts {
            let gram = side.window(edge, part.table.gram, &(0..text.len()));
            if gram.is_some_and(|at| part.table.may_hold_gram(text, at))
                || part.ends.may_border(text, edge, side)
            {
                return true;
            }
        }
        false
    }

    /// Adds the pieces in `text[within]` that reach its end, if it stands before the ellipsis, or
    /// else start at its start.
    pub fn pieces(&self, text: &[u8], within: Range<usize>, side: Side, pieces: &mut Vec<Piece>) {
        for part in &self.parts {
            part.ends.pieces(text, &within, side, pieces);
            pieces::add_long(&part.table, text, &within, side, pieces);
        }
    }
}
