//! Joins the JSON strings in which models stream their answers, as server-sent events or JSON Lines.

use std::ops::Range;

use super::decoded::Decoded;

/// The strings under each key are joined apart from those under the others.
const KEYS: [&str; 20] = [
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

/// Only the ends of a long string can join its neighbours, so only this much of each end is taken.
const EDGE: usize = 32;

/// One text for each key that has strings. Their escapes are left as they are.
pub fn joined_deltas(text: &[u8]) -> Vec<Decoded> {
    let mut joined: [Decoded; KEYS.len()] = Default::default();
    for colon in memchr::memchr_iter(b':', text) {
        let Some(key_end) = colon.checked_sub(1).filter(|&quote| text[quote] == b'"') else {
            continue;
        };
        let Some(start) = string_start(text, key_end + 2) else {
            continue;
        };
        let Some(key) = key_before(&text[..key_end]) else {
            continue;
        };
        add(text, start..string_end(text, start), &mut joined[key]);
    }
    joined
        .into_iter()
        .filter(|decoded| !decoded.bytes.is_empty())
        .collect()
}

fn add(text: &[u8], string: Range<usize>, joined: &mut Decoded) {
    if string.len() <= 2 * EDGE {
        return joined.push(&text[string.clone()], string);
    }
    let head = string.start..string.start + EDGE;
    let tail = string.end - EDGE..string.end;
    joined.push(&text[head.clone()], head);
    joined.separate();
    joined.push(&text[tail.clone()], tail);
}

fn key_before(text: &[u8]) -> Option<usize> {
    let length = text.iter().rev().take(20).position(|&byte| byte == b'"')?;
    let key = &text[text.len() - length..];
    KEYS.iter().position(|known| known.as_bytes() == key)
}

fn string_start(text: &[u8], after_colon: usize) -> Option<usize> {
    match text[after_colon..] {
        [b'"', ..] => Some(after_colon + 1),
        [b' ', b'"', ..] => Some(after_colon + 2),
        _ => None,
    }
}

fn string_end(text: &[u8], start: usize) -> usize {
    let string = &text[start..];
    let end = memchr::memchr2_iter(b'"', b'\n', string)
        .find(|&at| string[at] == b'\n' || !is_escaped(string, at));
    start + end.unwrap_or(string.len())
}

fn is_escaped(string: &[u8], at: usize) -> bool {
    string[..at]
        .iter()
        .rev()
        .take_while(|&&byte| byte == b'\\')
        .count()
        % 2
        == 1
}
