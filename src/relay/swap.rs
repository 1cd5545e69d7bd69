//! Replaces texts with others of the same length, in whole values and in streams.

use std::cmp::Reverse;
use std::sync::Arc;

use bytes::Bytes;
use memchr::memmem::Finder;

/// Texts to find, each with its replacement.
#[derive(Clone, Default)]
pub struct Swaps(Vec<Arc<SwapPair>>);

struct SwapPair {
    from: Finder<'static>,
    to: Vec<u8>,
}

impl Swaps {
    /// Adds a pair. Both texts have one length, so that a `Content-Length` stays true.
    pub fn add(&mut self, from: &[u8], to: &[u8]) {
        let is_known = self.0.iter().any(|pair| pair.from.needle() == from);
        if is_known || from.is_empty() || from.len() != to.len() {
            return;
        }
        self.0.push(Arc::new(SwapPair {
            from: Finder::new(from).into_owned(),
            to: to.to_vec(),
        }));
        // A text that holds another must be replaced before it.
        self.0.sort_by_key(|pair| Reverse(pair.to.len()));
    }

    /// Returns whether anything was replaced.
    pub fn apply(&self, text: &mut [u8]) -> bool {
        self.apply_before(text, text.len())
    }

    /// Replaces the matches that start before `end`.
    fn apply_before(&self, text: &mut [u8], end: usize) -> bool {
        let mut has_replaced = false;
        for pair in &self.0 {
            let mut position = 0;
            while let Some(offset) = pair.from.find(&text[position..])
                && position + offset < end
            {
                let start = position + offset;
                position = start + pair.to.len();
                text[start..position].copy_from_slice(&pair.to);
                has_replaced = true;
            }
        }
        has_replaced
    }

    /// Where the end of `text` begins that more bytes could turn into a match.
    fn undecided_from(&self, text: &[u8]) -> usize {
        let mut earliest = text.len();
        for pair in &self.0 {
            let needle = pair.from.needle();
            let first_possible = text.len().saturating_sub(needle.len() - 1);
            earliest = (first_possible..earliest)
                .find(|&start| text[start] == needle[0] && needle.starts_with(&text[start..]))
                .unwrap_or(earliest);
        }
        earliest
    }
}

/// Replaces across the borders of chunks. It holds back only bytes that may begin a match, so a
/// streamed event does not wait for the next.
pub struct StreamSwapper {
    swaps: Swaps,
    held: Vec<u8>,
}

impl StreamSwapper {
    pub fn new(swaps: Swaps) -> Self {
        let held = Vec::new();
        Self { swaps, held }
    }

    /// Returns what can be passed on now.
    pub fn push(&mut self, chunk: &[u8], is_last: bool) -> Bytes {
        let mut text = std::mem::take(&mut self.held);
        text.extend_from_slice(chunk);
        let end = if is_last {
            text.len()
        } else {
            self.swaps.undecided_from(&text)
        };
        self.swaps.apply_before(&mut text, end);
        self.held = text[end..].to_vec();
        text.truncate(end);
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn swapper() -> StreamSwapper {
        let mut swaps = Swaps::default();
        swaps.add(b"real-real-key", b"fake-fake-val");
        StreamSwapper::new(swaps)
    }

    #[test]
    fn a_key_is_replaced_however_the_stream_is_cut() {
        let text = b"real-real-real-key, real-real-keyreal-real-key, real";
        for size in 1..=text.len() {
            let mut swapper = swapper();
            let mut passed = Vec::new();
            for chunk in text.chunks(size) {
                passed.extend(swapper.push(chunk, false));
            }
            passed.extend(swapper.push(b"", true));
            assert_eq!(
                passed,
                b"real-fake-fake-val, fake-fake-valfake-fake-val, real"
            );
        }
    }

    #[test]
    fn only_the_possible_start_of_a_key_is_held_back() {
        assert_eq!(swapper().push(b"data: 1\n\n", false), "data: 1\n\n");
        assert_eq!(swapper().push(b"data: real-", false), "data: ");
    }
}
