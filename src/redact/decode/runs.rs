//! Finds the long runs of a text that are made of certain bytes.

use std::ops::Range;

use super::decoded::Decoded;
use crate::redact::words::has_variety;

pub const CAPITALS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ";
pub const SMALL_LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz";
pub const DIGITS: &[u8] = b"0123456789";

/// A text is tried in chunks of this length, so every run of 15 bytes is found, and some shorter ones.
const CHUNK: usize = 8;

/// The bytes that a run may hold, and among them the typical ones, of which it must hold some.
/// Each byte has a weight, so that one sum tells both for a whole chunk.
pub struct Alphabet([u8; 256]);

impl Alphabet {
    const OTHER: u8 = 0;
    const TYPICAL: u8 = 1;
    const OUTSIDE: u8 = CHUNK as u8 + 1;

    pub const fn new(typical: &[&[u8]], others: &[&[u8]]) -> Self {
        Self([Self::OUTSIDE; 256])
            .weigh(typical, Self::TYPICAL)
            .weigh(others, Self::OTHER)
    }

    const fn weigh(mut self, mut groups: &[&[u8]], weight: u8) -> Self {
        while let [group, later @ ..] = groups {
            let mut at = 0;
            while at < group.len() {
                self.0[group[at] as usize] = weight;
                at += 1;
            }
            groups = later;
        }
        self
    }

    #[inline]
    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)] != Self::OUTSIDE
    }

    #[inline]
    fn fills(&self, chunk: &[u8; CHUNK]) -> bool {
        let sum: u8 = chunk.iter().map(|&byte| self.0[usize::from(byte)]).sum();
        (Self::TYPICAL..Self::OUTSIDE).contains(&sum)
    }

    /// The next long run that starts at or after `from`.
    pub fn next_run(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        let (chunks, _) = text[from..].as_chunks();
        let first = chunks.iter().position(|chunk| self.fills(chunk))?;
        let count = chunks[first..]
            .iter()
            .take_while(|chunk| self.fills(chunk))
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
