//! Picks out the JSON strings in which models stream their answers, in SSE or JSON Lines.

use std::ops::Range;
use std::sync::LazyLock;

use super::literals::Literals;
use super::words::word_before;

/// The strings under each key are joined apart from those under the others.
pub const KEYS: [&str; 20] = [
    "text",
    "content",
    "delta",
    "partial_json",
    "thinking",
    "arguments",
    "reasoning",
    "reasoning_content",
    "refusal",
    "transcript",
    "completion",
    "response",
    "message",
    "chunk",
    "token",
    "data",
    "output",
    "value",
    "stdout",
    "stderr",
];

/// Only the ends of a long string can join its neighbours, so only they are read.
const EDGE: usize = 128;

/// A string, or one end of a long one.
pub struct Piece {
    pub key: usize,
    pub range: Range<usize>,
    /// Whether the middle of the string, which is left out, comes next.
    pub is_cut: bool,
}

#[derive(Default, Clone, PartialEq)]
enum State {
    #[default]
    Outside,
    AfterKey(usize),
    Inside(Inside),
}

#[derive(Clone, PartialEq)]
struct Inside {
    key: usize,
    /// How many bytes before the cursor may still be handed out.
    pending: usize,
    head_taken: bool,
    /// Whether a backslash quotes the byte at the cursor.
    escaped: bool,
}

#[derive(Default, Clone, PartialEq)]
pub struct Deltas {
    at: usize,
    state: State,
}

impl Deltas {
    pub fn next(&mut self, text: &[u8], last: bool) -> Option<Piece> {
        /// The last two letters of each key, and its `":`.
        static KEY_ENDS: LazyLock<Literals> = LazyLock::new(|| {
            Literals::new(KEYS.map(|key| format!("{}\":", &key[key.len() - 2..])))
        });
        loop {
            match std::mem::take(&mut self.state) {
                State::Outside => {
                    let Some(hit) = KEY_ENDS.find(text, self.at) else {
                        self.at = self.at.max(text.len().saturating_sub(3));
                        return None;
                    };
                    self.at = hit + 1;
                    if text[hit + 2..hit + 4] == *b"\":"
                        && let Some(key) = key_before(&text[..hit + 2])
                    {
                        (self.at, self.state) = (hit + 4, State::AfterKey(key));
                    }
                }
                State::AfterKey(key) => match text.get(self.at) {
                    None => {
                        self.state = State::AfterKey(key);
                        return None;
                    }
                    Some(b' ') => (self.at, self.state) = (self.at + 1, State::AfterKey(key)),
                    Some(b'"') => {
                        self.at += 1;
                        self.state = State::Inside(Inside {
                            key,
                            pending: 0,
                            head_taken: false,
                            escaped: false,
                        });
                    }
                    Some(_) => {}
                },
                State::Inside(inside) => return self.read(text, last, inside),
            }
        }
    }

    fn read(&mut self, text: &[u8], last: bool, mut inside: Inside) -> Option<Piece> {
        let key = inside.key;
        let from = self.at;
        let is_escaped = |at: usize| {
            let backslashes = text[from..at]
                .iter()
                .rev()
                .take_while(|&&byte| byte == b'\\');
            let backslashes = backslashes.count();
            (backslashes % 2 == 1) != (inside.escaped && at - backslashes == from)
        };
        let end = memchr::memchr2_iter(b'"', b'\n', &text[from..])
            .map(|at| from + at)
            .find(|&at| text[at] == b'\n' || !is_escaped(at))
            .or(last.then_some(text.len()));
        self.at = end.unwrap_or(text.len());
        inside.escaped = is_escaped(self.at);
        inside.pending += self.at - from;
        let start = self.at - inside.pending;
        let is_cut = !inside.head_taken && inside.pending > 2 * EDGE;
        inside.head_taken |= is_cut;
        if inside.head_taken {
            inside.pending = EDGE;
        }
        let range = if is_cut {
            start..start + EDGE
        } else {
            self.at - inside.pending..self.at
        };
        if is_cut || end.is_none() {
            self.state = State::Inside(inside);
        }
        (is_cut || end.is_some()).then_some(Piece { key, range, is_cut })
    }

    /// Where the part of a string starts that may still be handed out.
    pub fn pending(&self) -> Option<usize> {
        match &self.state {
            State::Inside(inside) => Some(self.at - inside.pending),
            _ => None,
        }
    }

    pub fn oldest(&self) -> usize {
        self.pending().unwrap_or(self.at)
    }

    pub fn shift(&mut self, count: usize) {
        self.at -= count;
    }
}

fn key_before(text: &[u8]) -> Option<usize> {
    /// The last four letters of each key, as a number.
    const ENDS: [u32; KEYS.len()] = {
        let mut ends = [0; KEYS.len()];
        let mut number = 0;
        while number < KEYS.len() {
            ends[number] = u32::from_le_bytes(*KEYS[number].as_bytes().last_chunk().unwrap());
            number += 1;
        }
        ends
    };
    let end = (word_before(text, text.len()) >> 32) as u32;
    let is_key = |key: &str| {
        (text.strip_suffix(key.as_bytes())).is_some_and(|rest| rest.last() == Some(&b'"'))
    };
    (0..KEYS.len()).find(|&number| ENDS[number] == end && is_key(KEYS[number]))
}
