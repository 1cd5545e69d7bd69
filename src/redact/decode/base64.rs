//! Decodes base64 in either alphabet, wherever it starts and however it is wrapped.

use std::ops::Range;

use super::decoded::Decoded;
use super::runs::{Alphabet, CAPITALS, DIGITS, SMALL_LETTERS};

/// Eight bytes take this many characters.
const SHORTEST: usize = 11;

static IN_BLOCK: Alphabet = Alphabet::new(&[CAPITALS, DIGITS], &[SMALL_LETTERS, b"+/-_\r\n"]);
const NO_DIGIT: u8 = 64;
static VALUES: [u8; 256] = {
    let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut values = [NO_DIGIT; 256];
    let mut value = 0;
    while value < alphabet.len() {
        values[alphabet[value] as usize] = value as u8;
        value += 1;
    }
    values[b'-' as usize] = 62;
    values[b'_' as usize] = 63;
    values
};

/// What a value stands for, if all of it is base64.
pub fn whole_base64(value: &[u8]) -> Option<Vec<u8>> {
    let mut digits: Vec<u8> = value
        .iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace())
        .collect();
    while digits.pop_if(|last| *last == b'=').is_some() {}
    if digits.len() < SHORTEST
        || !digits.iter().all(|&byte| is_digit(byte))
        || !has_capital(&digits)
    {
        return None;
    }
    let mut bytes = Vec::new();
    decode(&digits, &mut bytes);
    Some(bytes)
}

/// Decodes all that may be base64 in a text. Nothing marks where base64 starts after other
/// letters, so each block is decoded from each of its first four characters.
pub fn base64(text: &[u8]) -> Decoded {
    let mut decoded = Decoded::default();
    let mut lines = Vec::new();
    let mut digits = Vec::new();
    let mut from = 0;
    while let Some(run) = IN_BLOCK.next_run(text, from) {
        from = run.end;
        if run.len() < SHORTEST || !has_capital(&text[run.clone()]) {
            continue;
        }
        lines.clear();
        from = from.max(read_lines(text, run.start, &mut lines));
        digits.clear();
        for line in &lines {
            digits.extend_from_slice(&text[line.clone()]);
        }
        for skipped in 0..digits.len().min(4) {
            decoded.separate();
            decode_lines(&digits, skipped, &lines, &mut decoded);
        }
    }
    decoded
}

/// Collects the lines of the block at `start`, and returns its end. Indentation or a frame may
/// stand between two lines.
fn read_lines(text: &[u8], mut start: usize, lines: &mut Vec<Range<usize>>) -> usize {
    loop {
        let length = text[start..]
            .iter()
            .take_while(|&&byte| is_digit(byte))
            .count();
        let end = start + length;
        lines.push(start..end);
        let gap = text[end..]
            .iter()
            .take_while(|&&byte| !is_digit(byte))
            .count();
        if !text[end..end + gap]
            .iter()
            .any(|byte| matches!(byte, b'\n' | b'\r'))
            || text[end] == b'='
        {
            return end;
        }
        start = end + gap;
    }
}

/// Decodes the joined `digits` of these lines, without the first few.
fn decode_lines(digits: &[u8], skipped: usize, lines: &[Range<usize>], decoded: &mut Decoded) {
    let mut done = skipped;
    let mut line_start = 0;
    for line in lines {
        let line_end = line_start + line.len();
        // A group of four that the line break divides goes with the line on which it starts.
        let end = digits
            .len()
            .min(skipped + line_end.saturating_sub(skipped).next_multiple_of(4));
        if done < end && done < line_end {
            let start = decoded.bytes.len();
            decode(&digits[done..end], &mut decoded.bytes);
            let first = if line_start == 0 {
                line.start + skipped
            } else {
                line.start
            };
            decoded.mark(start, first..line.end);
            done = end;
        }
        line_start = line_end;
    }
}

fn decode(digits: &[u8], bytes: &mut Vec<u8>) {
    let (groups, rest) = digits.as_chunks::<4>();
    let start = bytes.len();
    bytes.resize(start + 3 * groups.len(), 0);
    for (decoded, group) in bytes[start..].as_chunks_mut().0.iter_mut().zip(groups) {
        *decoded = decode_group(group);
    }
    if rest.len() >= 2 {
        let mut padded = [b'A'; 4];
        padded[..rest.len()].copy_from_slice(rest);
        bytes.extend_from_slice(&decode_group(&padded)[..rest.len() - 1]);
    }
}

#[inline]
fn decode_group(group: &[u8; 4]) -> [u8; 3] {
    let bits = group.iter().fold(0u32, |bits, &digit| {
        bits << 6 | u32::from(VALUES[usize::from(digit)])
    });
    let [_, bytes @ ..] = bits.to_be_bytes();
    bytes
}

fn is_digit(byte: u8) -> bool {
    VALUES[usize::from(byte)] != NO_DIGIT
}

/// Base64 of any length has capitals, unlike most long names, paths and digests.
fn has_capital(text: &[u8]) -> bool {
    text.iter()
        .fold(false, |found, byte| found | byte.is_ascii_uppercase())
}
