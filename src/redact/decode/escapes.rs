//! Undoes one layer of escapes (backslash, percent and entity), and drops colour codes and the
//! NUL bytes of UTF-16.

use std::cmp::Ordering;

use super::decoded::Decoded;

const ESC: u8 = 0x1b;

/// What an escape stands for.
enum Meaning {
    Byte(u8),
    Character(char),
    Nothing,
}

struct Escape {
    meaning: Meaning,
    length: usize,
}

/// The text without its escapes, unless it has none.
pub fn unescape(text: &[u8]) -> Option<Decoded> {
    let mut decoded = Decoded::default();
    let mut copied = 0;
    for start in escape_starts(text) {
        if start < copied {
            continue;
        }
        let Some(escape) = read(&text[start..]) else {
            continue;
        };
        if copied == 0 {
            decoded.bytes.reserve(text.len());
        }
        decoded.push(&text[copied..start], copied..start);
        copied = start + escape.length;
        match escape.meaning {
            Meaning::Byte(byte) => {
                decoded.push_byte(byte, start..copied);
                decoded.has_more_escapes |=
                    matches!(byte, b'\\' | b'%' | b'&' | b'#' | b';' | ESC | 0);
            }
            Meaning::Character(character) => {
                for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                    decoded.push_byte(byte, start..copied);
                }
            }
            Meaning::Nothing => {}
        }
    }
    if copied == 0 {
        return None;
    }
    decoded.push(&text[copied..], copied..text.len());
    Some(decoded)
}

/// The places where an escape may start, in order. `memchr` looks for at most three bytes at once.
fn escape_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    let mut signs = memchr::memchr3_iter(b'\\', b'%', b'&', text);
    let mut controls = memchr::memchr2_iter(ESC, 0, text);
    let mut sign = signs.next().unwrap_or(text.len());
    let mut control = controls.next().unwrap_or(text.len());
    std::iter::from_fn(move || {
        let start = sign.min(control);
        match sign.cmp(&control) {
            Ordering::Less => sign = signs.next().unwrap_or(text.len()),
            Ordering::Greater => control = controls.next().unwrap_or(text.len()),
            Ordering::Equal => return None,
        }
        Some(start)
    })
}

#[inline]
fn read(text: &[u8]) -> Option<Escape> {
    match text {
        [b'\\', rest @ ..] => backslash(rest),
        [b'%', rest @ ..] => byte(number(rest.get(..2)?, 16)?, 3),
        [b'&', rest @ ..] => entity(rest),
        [ESC, b'[', rest @ ..] => {
            let parameters = rest
                .iter()
                .take(64)
                .position(|byte| !matches!(byte, b'0'..=b'?'))?;
            nothing(parameters + 3)
        }
        [ESC, b'(' | b')', _, ..] => nothing(3),
        [ESC, b'7' | b'8' | b'M', ..] => nothing(2),
        [0, ..] => nothing(text.iter().take_while(|&&byte| byte == 0).count()),
        _ => None,
    }
}

/// Reads what follows a backslash. One that only quotes a sign is left, since a search skips signs.
fn backslash(rest: &[u8]) -> Option<Escape> {
    match rest {
        [sign @ (b'\\' | b'/'), ..] => byte(u32::from(*sign), 2),
        [b'n', ..] => byte(0x0a, 2),
        [b'r', ..] => byte(0x0d, 2),
        [b't', ..] => byte(0x09, 2),
        [b'e' | b'E', b'[', ..] => byte(ESC.into(), 2),
        [b'x', digits @ ..] => byte(number(digits.get(..2)?, 16)?, 4),
        [b'0'..=b'3', ..] => byte(number(rest.get(..3)?, 8)?, 4),
        [b'U', digits @ ..] => character(number(digits.get(..8)?, 16)?, 10),
        [b'u', b'{' | b'[', digits @ ..] => {
            let length = digits
                .iter()
                .take(7)
                .position(|byte| matches!(byte, b'}' | b']'))?;
            character(number(&digits[..length], 16)?, length + 4)
        }
        [b'u', digits @ ..] => utf16(digits),
        _ => None,
    }
}

/// Reads the digits of `\u00e9`, or of a surrogate pair such as `\ud83d\ude00`.
fn utf16(digits: &[u8]) -> Option<Escape> {
    let first = number(digits.get(..4)?, 16)?;
    if !(0xd800..0xdc00).contains(&first) {
        return character(first, 6);
    }
    let second = number(digits[4..].strip_prefix(b"\\u")?.get(..4)?, 16)?;
    character(0x10000 + ((first & 0x3ff) << 10 | second & 0x3ff), 12)
}

fn entity(rest: &[u8]) -> Option<Escape> {
    let end = rest.iter().take(10).position(|&byte| byte == b';')?;
    if !rest[..end]
        .iter()
        .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'#')
    {
        return None;
    }
    let length = end + 2;
    match &rest[..end] {
        [b'#', b'x' | b'X', digits @ ..] => character(number(digits, 16)?, length),
        [b'#', digits @ ..] => character(number(digits, 10)?, length),
        b"amp" => byte(b'&'.into(), length),
        b"lt" => byte(b'<'.into(), length),
        b"gt" => byte(b'>'.into(), length),
        b"quot" => byte(b'"'.into(), length),
        b"apos" => byte(b'\''.into(), length),
        // Every other name stands for a sign or an accented letter, which a search can do without.
        [_, _, ..] => nothing(length),
        _ => None,
    }
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    digits.iter().try_fold(0u32, |value, &digit| {
        value
            .checked_mul(radix)?
            .checked_add(char::from(digit).to_digit(radix)?)
    })
}

fn byte(value: u32, length: usize) -> Option<Escape> {
    Some(Escape {
        meaning: Meaning::Byte(value.try_into().ok()?),
        length,
    })
}

fn character(code: u32, length: usize) -> Option<Escape> {
    if code < 0x80 {
        return byte(code, length);
    }
    Some(Escape {
        meaning: Meaning::Character(char::from_u32(code)?),
        length,
    })
}

fn nothing(length: usize) -> Option<Escape> {
    Some(Escape {
        meaning: Meaning::Nothing,
        length,
    })
}
