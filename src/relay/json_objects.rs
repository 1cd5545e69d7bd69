//! Picks the JSON objects out of a body as it streams by.
//!
//! What stands between objects is passed over, so one reader serves for a single object, an array,
//! JSON Lines and server-sent events.

use memchr::{memchr, memchr2};

/// A longer string is content, which is replaced with an empty string.
const STRING_LIMIT: usize = 2048;
/// If an object is larger even without those strings, the rest of the body is not read.
const OBJECT_LIMIT: usize = 1 << 20;
/// What starts each further line of an event that spans several.
const NEXT_EVENT_LINE: &[u8] = b"\ndata:";

#[derive(Default)]
pub struct JsonObjects {
    object: Vec<u8>,
    /// How many braces are open.
    depth: usize,
    string: Option<OpenString>,
    has_given_up: bool,
}

struct OpenString {
    /// Where its content starts in the object.
    start: usize,
    length: usize,
    is_after_backslash: bool,
}

impl JsonObjects {
    /// Calls `found` with the text of each outermost object that this chunk completes.
    pub fn push(&mut self, mut chunk: &[u8], mut found: impl FnMut(&[u8])) {
        while !chunk.is_empty() && !self.has_given_up {
            let used = if self.string.is_some() {
                self.read_string(chunk)
            } else {
                self.read_structure(chunk)
            };
            chunk = &chunk[used..];
            if self.depth == 0 && !self.object.is_empty() {
                found(&self.object);
                self.object.clear();
            }
            self.has_given_up = self.object.len() > OBJECT_LIMIT;
        }
    }

    /// Whether a part of the body was not read, or it stopped inside an object.
    pub fn is_incomplete(&self) -> bool {
        self.depth > 0
    }

    /// Reads up to the next string or the object's end, and returns how many bytes that took.
    fn read_structure(&mut self, chunk: &[u8]) -> usize {
        let start = match self.depth {
            0 => memchr(b'{', chunk).unwrap_or(chunk.len()),
            _ => 0,
        };
        for (index, &byte) in chunk.iter().enumerate().skip(start) {
            self.object.push(byte);
            match byte {
                b'{' => self.depth += 1,
                b'}' => self.depth -= 1,
                b':' if self.object.ends_with(NEXT_EVENT_LINE) => {
                    self.object
                        .truncate(self.object.len() - NEXT_EVENT_LINE.len());
                }
                b'"' => {
                    self.string = Some(OpenString {
                        start: self.object.len(),
                        length: 0,
                        is_after_backslash: false,
                    });
                }
                _ => {}
            }
            if self.depth == 0 || self.string.is_some() {
                return index + 1;
            }
        }
        chunk.len()
    }

    /// Reads up to the next backslash or the string's end, and returns how many bytes that took.
    fn read_string(&mut self, chunk: &[u8]) -> usize {
        let Some(string) = &mut self.string else {
            return 0;
        };
        let (used, special) = match memchr2(b'"', b'\\', chunk) {
            _ if string.is_after_backslash => (1, None),
            Some(index) => (index + 1, Some(chunk[index])),
            None => (chunk.len(), None),
        };
        string.is_after_backslash = special == Some(b'\\');
        string.length = string.length.saturating_add(used);

        let is_kept = string.length <= STRING_LIMIT;
        if is_kept {
            self.object.extend_from_slice(&chunk[..used]);
        } else {
            self.object.truncate(string.start);
        }
        if special == Some(b'"') {
            if !is_kept {
                self.object.push(b'"');
            }
            self.string = None;
        }
        used
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_are_found_however_the_body_is_framed_and_cut() {
        let long = r#"\"}"#.repeat(STRING_LIMIT);
        let body = format!(
            "event: a\ndata: {{\"a\":\"}}\\\\\",\ndata:\"b\":{{}}}}\n\n[{{\"c\":\"{long}\"}},{{}}]"
        );
        for size in [1, 2, 7, body.len()] {
            let mut objects = JsonObjects::default();
            let mut found = Vec::new();
            for chunk in body.as_bytes().chunks(size) {
                objects.push(chunk, |text| found.push(text.to_vec()));
            }
            let wanted = [r#"{"a":"}\\","b":{}}"#, r#"{"c":""}"#, "{}"];
            assert_eq!(found, wanted.map(str::as_bytes));
            assert!(!objects.is_incomplete());
        }
    }

    #[test]
    fn an_endless_object_is_not_kept() {
        let mut objects = JsonObjects::default();
        for _ in 0..64 {
            objects.push(&[b'{'; 1 << 16], |_| {});
        }
        assert!(objects.is_incomplete() && objects.object.len() < 2 * OBJECT_LIMIT);
    }
}
