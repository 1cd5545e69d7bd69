//! Keeps JSON and UTF-8 valid around a mask.

use std::ops::Range;

/// How far back a list of numbers is followed to its bracket. A longer one is taken for JSON.
const LONGEST_LIST: usize = 512;

/// Moves the ends of a mask so that it cuts no character or escape in half, and takes no quote
/// that may start or end a string.
pub fn fit(text: &[u8], range: Range<usize>) -> Range<usize> {
    let Range { mut start, mut end } = range;
    while start < end && text[start] == b'"' && !is_escaped(text, start) {
        start += 1;
    }
    while start < end
        && (text[end - 1] == b'"' && !is_escaped(text, end - 1)
            || text[end - 1] == b'\\' && is_escaped(text, end))
    {
        end -= 1;
    }
    if start == end {
        return start..end;
    }
    let start = unit_around(text, start).start;
    start..unit_around(text, end - 1).end
}

/// The character or the JSON escape that `text[at]` is part of.
fn unit_around(text: &[u8], at: usize) -> Range<usize> {
    for start in (at.saturating_sub(5)..=at).rev() {
        let length = match &text[start..] {
            [b'\\', ..] if is_escaped(text, start) => continue,
            [b'\\', b'u', rest @ ..]
                if rest
                    .get(..4)
                    .is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)) =>
            {
                6
            }
            [
                b'\\',
                b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                ..,
            ] => 2,
            rest @ [0xc2..=0xf4, ..] => first_character_length(rest),
            _ => continue,
        };
        if at < start + length {
            return start..start + length;
        }
    }
    at..at + 1
}

fn first_character_length(text: &[u8]) -> usize {
    let first = text[..text.len().min(4)].utf8_chunks().next();
    first
        .and_then(|chunk| chunk.valid().chars().next())
        .map_or(1, char::len_utf8)
}

/// Whether an odd number of backslashes stands before `text[at]`.
fn is_escaped(text: &[u8], at: usize) -> bool {
    backslashes_before(text, at) % 2 == 1
}

fn backslashes_before(text: &[u8], at: usize) -> usize {
    text[..at]
        .iter()
        .rev()
        .take(64)
        .take_while(|&&byte| byte == b'\\')
        .count()
}

/// A JSON number that gets a mask, and so must become a string.
pub struct Number {
    pub range: Range<usize>,
    /// The quote to put around it, which is escaped if the JSON lies within a string.
    pub quote: String,
}

/// Finds the numbers around masks. It must be asked about one text, from its start to its end.
#[derive(Default)]
pub struct NumberFinder {
    /// How much of the text has been read, and whether that ends inside a string.
    read: usize,
    is_in_string: bool,
}

impl NumberFinder {
    pub fn number_around(&mut self, text: &[u8], masked: &Range<usize>) -> Option<Number> {
        // A list of bytes is masked as one.
        if !text[masked.clone()]
            .iter()
            .all(|byte| is_in_number(byte) || b", ".contains(byte))
        {
            return None;
        }
        let start = masked.start
            - text[..masked.start]
                .iter()
                .rev()
                .take(64)
                .take_while(|byte| is_in_number(byte))
                .count();
        let end = masked.end
            + text[masked.end..]
                .iter()
                .take(64)
                .take_while(|byte| is_in_number(byte))
                .count();
        if !matches!(text[start], b'0'..=b'9' | b'-') {
            return None;
        }
        self.read_up_to(text, start);
        let before = text[..start].trim_ascii_end();
        let backslashes = match before.strip_suffix(b":").map(<[u8]>::trim_ascii_end) {
            Some(key)
                if key.ends_with(b"\"") && self.is_in_string == is_escaped(key, key.len() - 1) =>
            {
                if self.is_in_string {
                    backslashes_before(key, key.len() - 1)
                } else {
                    0
                }
            }
            None if !self.is_in_string && is_in_list(before) => 0,
            _ => return None,
        };
        Some(Number {
            range: start..end,
            quote: "\\".repeat(backslashes) + "\"",
        })
    }

    fn read_up_to(&mut self, text: &[u8], end: usize) {
        let unread = &text[self.read.min(end)..end];
        let last_line = self.read + memchr::memrchr(b'\n', unread).unwrap_or(0);
        for at in last_line..end {
            match text[at] {
                b'\n' => self.is_in_string = false,
                b'"' if !is_escaped(text, at) => self.is_in_string = !self.is_in_string,
                _ => {}
            }
        }
        self.read = self.read.max(end);
    }
}

fn is_in_number(byte: &u8) -> bool {
    byte.is_ascii_digit() || b"-+.eE".contains(byte)
}

/// Whether an item of a JSON list comes after this text, as opposed to a field of a CSV file.
fn is_in_list(before: &[u8]) -> bool {
    let stop = before
        .iter()
        .rev()
        .take(LONGEST_LIST)
        .find(|byte| !is_scalar(byte));
    let starts_like_json = match stop {
        Some(byte) => b"[]}\"".contains(byte),
        None => before.len() > LONGEST_LIST,
    };
    matches!(before.last(), Some(b'[' | b',')) && starts_like_json
}

fn is_scalar(byte: &u8) -> bool {
    is_in_number(byte) || byte.is_ascii_whitespace() || b",truefalsn".contains(byte)
}
