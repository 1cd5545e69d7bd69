//! Finds the long runs of a text that are made of certain bytes.

use std::ops::Range;
use std::sync::OnceLock;

use super::decoded::Decoded;
use crate::redact::words::has_variety;

pub const CAPITALS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ";
pub const SMALL_LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz";
pub const DIGITS: &[u8] = b"0123456789";

/// A text is tried in chunks of this length, so every run of 15 bytes is found, and some shorter ones.
const CHUNK: usize = 8;

/// The bytes that a run may hold, and among them the typical ones, of which it must hold some.
/// Each byte has a weight, so that one sum tells both for a whole chunk.
pub struct Alphabet {
    weights: [u8; 256],
    /// The weight of any two bytes, which halves the look-ups for a chunk.
    pair_weights: OnceLock<Vec<u8>>,
}

impl Alphabet {
    const OTHER: u8 = 0;
    const TYPICAL: u8 = 1;
    const OUTSIDE: u8 = CHUNK as u8 + 1;

    pub const fn new(typical: &[&[u8]], others: &[&[u8]]) -> Self {
        let empty = Self {
            weights: [Self::OUTSIDE; 256],
            pair_weights: OnceLock::new(),
        };
        empty
            .weigh(typical, Self::TYPICAL)
            .weigh(others, Self::OTHER)
    }

    const fn weigh(mut self, mut groups: &[&[u8]], weight: u8) -> Self {
        while let [group, later @ ..] = groups {
            let mut at = 0;
            while at < group.len() {
                self.weights[group[at] as usize] = weight;
                at += 1;
            }
            groups = later;
        }
        self
    }

    #[inline]
    pub fn has(&self, byte: u8) -> bool {
        self.weights[usize::from(byte)] != Self::OUTSIDE
    }

    fn pair_weights(&self) -> &[u8] {
        self.pair_weights.get_or_init(|| {
            let rows = self.weights.iter();
            rows.flat_map(|second| self.weights.map(|first| first + second))
                .collect()
        })
    }

    #[inline]
    fn fills(pair_weights: &[u8], chunk: &[u8; CHUNK]) -> bool {
        let (pairs, _) = chunk.as_chunks();
        let sum: u8 = pairs
            .iter()
            .map(|&pair| pair_weights[usize::from(u16::from_le_bytes(pair))])
            .sum();
        (Self::TYPICAL..Self::OUTSIDE).contains(&sum)
    }

    /// The next long run that starts at or after `from`.
    pub fn next_run(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        // The known length spares each look-up its bounds check.
        let weights = &self.pair_weights()[..1 << 16];
        let (chunks, _) = text[from..].as_chunks();
        // The compiler unrolls the loop over a batch, since it knows its length.
        let batches = chunks.as_chunks::<4>().0.iter();
        let skipped = 4 * batches
            .take_while(|batch| !batch.iter().any(|chunk| Self::fills(weights, chunk)))
            .count();
        let first = skipped
            + chunks[skipped..]
                .iter()
                .position(|chunk| Self::fills(weights, chunk))?;
        let count = chunks[first..]
            .iter()
            .take_while(|chunk| Self::fills(weights, chunk))
            .count();
        let start = from + first * CHUNK;
        let end = start + count * CHUNK;
        let before = text[from..start]
            .iter()
            .rev()
            .take_while(|&&byte| self.has(byte))
            .count();
        let after = text[end..]
            .iter()
            .take_while(|&&byte| self.has(byte))
            .count();
        Some(start - before..end + after)
    }
}

/// The readable text among other bytes, as the `strings` command finds it, but in UTF-16 too.
pub fn strings(bytes: &[u8]) -> Decoded {
    static READABLE: Alphabet = Alphabet::new(
        &[CAPITALS, SMALL_LETTERS, DIGITS],
        &[b" !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\n\r\t\x1b\0"],
    );
    let mut strings = Decoded::default();
    let mut from = 0;
    while let Some(run) = READABLE.next_run(bytes, from) {
        from = run.end;
        // A grey area of an image reads as `3333`, which in hex is `33` again, and so on.
        if !has_variety(&bytes[run.clone()], 3) {
            continue;
        }
        strings.separate();
        strings.push(&bytes[run.clone()], run);
    }
    // More input may make the last run long.
    let last = bytes[from..]
        .iter()
        .rev()
        .take_while(|&&byte| READABLE.has(byte))
        .count();
    if last >= CHUNK / 2 {
        let run = bytes.len() - last..bytes.len();
        strings.separate();
        strings.push(&bytes[run.clone()], run);
    }
    strings
}
