//! Picks out the JSON strings in which models stream their answers, in SSE or JSON Lines.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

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

/// As much of one string as has arrived.
pub struct Value {
    pub key: usize,
    pub range: Range<usize>,
    pub ended: bool,
}

#[derive(Default, Clone, Copy)]
enum State {
    #[default]
    Outside,
    AfterKey(usize),
    Inside {
        key: usize,
        escaped: bool,
    },
}

#[derive(Default)]
pub struct Deltas {
    at: usize,
    state: State,
}

impl Deltas {
    pub fn next(&mut self, text: &[u8]) -> Option<Value> {
        static KEY_END: LazyLock<Finder> = LazyLock::new(|| Finder::new("\":"));
        while self.at < text.len() {
            match self.state {
                State::Outside => {
                    let Some(found) = KEY_END.find(&text[self.at..]) else {
                        self.at = text.len() - 1;
                        return None;
                    };
                    let end = self.at + found;
                    self.state = key_before(&text[..end]).map_or(State::Outside, State::AfterKey);
                    self.at = end + 2;
                }
                State::AfterKey(key) => {
                    let escaped = false;
                    match text[self.at] {
                        b' ' => {}
                        b'"' => self.state = State::Inside { key, escaped },
                        _ => self.state = State::Outside,
                    }
                    self.at += 1;
                }
                State::Inside { key, escaped } => return Some(self.read(text, key, escaped)),
            }
        }
        None
    }

    /// `escaped` says whether a backslash quotes the first byte.
    fn read(&mut self, text: &[u8], key: usize, escaped: bool) -> Value {
        let start = self.at;
        let is_escaped = |at: usize| {
            let backslashes = text[start..at]
                .iter()
                .rev()
                .take_while(|&&byte| byte == b'\\');
            let backslashes = backslashes.count();
            (backslashes % 2 == 1) != (escaped && at - backslashes == start)
        };
        let end = memchr::memchr2_iter(b'"', b'\n', &text[start..])
            .map(|at| start + at)
            .find(|&at| text[at] == b'\n' || !is_escaped(at));
        self.at = end.unwrap_or(text.len());
        self.state = match end {
            Some(_) => State::Outside,
            None => State::Inside {
                key,
                escaped: is_escaped(text.len()),
            },
        };
        Value {
            key,
            range: start..self.at,
            ended: end.is_some(),
        }
    }

    pub fn oldest(&self) -> usize {
        self.at
    }

    pub fn shift(&mut self, count: usize) {
        self.at -= count;
    }
}

fn key_before(text: &[u8]) -> Option<usize> {
    KEYS.iter().position(|key| {
        text.last() == key.as_bytes().last()
            && (text.strip_suffix(key.as_bytes())).is_some_and(|before| before.ends_with(b"\""))
    })
}
