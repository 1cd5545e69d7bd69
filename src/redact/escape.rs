//! Reads one escape: backslash, percent, entity, terminal sequence or box-drawing character.

use std::sync::LazyLock;

use super::words::word;

/// How many escapes may be open inside one another.
pub const DEPTH: usize = 4;
pub const ESC: u8 = 0x1b;
/// The first byte of the characters that terminal programs draw boxes with.
pub const BOX: u8 = 0xe2;

pub enum Reading {
    /// More bytes must follow.
    Partial,
    /// No escape after all.
    Literal,
    /// A backslash that only quotes the byte after it.
    Quoting,
    Byte(u8),
    /// A code point, or the second half of a surrogate pair.
    Code(u32),
    /// Colour, cursor movement or a frame.
    Nothing,
}

use Reading::{Byte, Code, Literal, Nothing, Partial, Quoting};

#[inline(always)]
pub const fn opens(byte: u8) -> bool {
    matches!(byte, b'\\' | b'%' | b'&' | ESC | BOX)
}

/// Whether a backslash and this byte stand for white space or a control character.
pub const fn names_space(byte: u8) -> bool {
    matches!(byte, b'n' | b'r' | b't' | b'b' | b'f')
}

/// Whether a backslash and this byte begin a longer escape.
pub const fn continues_backslash(byte: u8) -> bool {
    matches!(byte, b'u' | b'U' | b'x' | b'e' | b'E' | b'0'..=b'3')
}

/// Reads `text`, which was [`Partial`] without its last byte.
#[inline]
pub fn read(text: &[u8]) -> Reading {
    match text {
        [b'%', digits @ ..] => number(digits, 16, 2, |value| Byte(value as u8)),
        [b'\\', rest @ ..] => backslash(rest),
        [b'&', rest @ ..] => entity(rest),
        [ESC, b'[' | b'(' | b')'] | [ESC, b'[', .., b'0'..=b'?'] | [BOX, 0x94 | 0x95] => Partial,
        [ESC, b'[', .., b'@'..=b'~']
        | [ESC, b'(' | b')', b'0'..=b'Z']
        | [ESC, b'7' | b'8' | b'=' | b'>' | b'M']
        | [BOX, _, 0x80..=0xbf] => Nothing,
        _ => Literal,
    }
}

/// Reads the commonest escapes at the start of `text` in one go, and gives their length. What
/// could be part of another escape, or is cut off, is left to [`read`].
#[inline]
pub fn common(text: &[u8]) -> Option<(Reading, usize)> {
    let ascii = |code: u32, length| {
        let byte = u8::try_from(code).ok()?;
        (byte.is_ascii() && !opens(byte)).then_some((Byte(byte), length))
    };
    let character = |code: u32, length| match code {
        // Those between start like a box, or are surrogates.
        0x80..0x2000 | 0x3000..0xd800 | 0xe000..=0xffff => Some((Code(code), length)),
        _ => ascii(code, length),
    };
    match *text {
        [b'\\', b'\\', ..] => Some((Nothing, 1)),
        [b'\\', b'x', _, _, ..] => ascii(value(&text[2..4], 16)?, 4),
        [b'\\', b'u', _, _, _, _, ..] => character(value(&text[2..6], 16)?, 6),
        [b'\\', next, ..] if names_space(next) => Some((Nothing, 2)),
        [b'\\', next, ..] => (!opens(next) && !continues_backslash(next)).then_some((Nothing, 1)),
        [BOX, 0x94 | 0x95, last, ..] => matches!(last, 0x80..=0xbf).then_some((Nothing, 3)),
        [BOX, 0x80..=0x93 | 0x96..=0xbf, ..] => Some((Literal, 2)),
        [first, ..] if text.first_chunk() == Some(&[first; DEPTH + 1]) => Some((Literal, DEPTH)),
        [ESC, b'[', ref rest @ ..] => {
            let end = rest
                .iter()
                .take(64)
                .position(|byte| !matches!(byte, b'0'..=b'?'))?;
            (matches!(rest[end], b'@'..=b'~') && !opens(rest[end])).then_some((Nothing, end + 3))
        }
        [b'&', b'#', ref rest @ ..] => {
            let end = rest.iter().take(4).position(|&byte| byte == b';')?;
            match &rest[..end] {
                [b'x', digits @ ..] => ascii(value(digits, 16)?, end + 3),
                digits => ascii(value(digits, 10)?, end + 3),
            }
        }
        [b'&', ref rest @ ..] => {
            let end = rest
                .iter()
                .take(7)
                .take_while(|byte| byte.is_ascii_alphanumeric())
                .count();
            match *rest.get(end)? {
                b';' => {
                    named(&rest[..end]).map_or(Some((Literal, 1)), |code| character(code, end + 2))
                }
                next => (!opens(next)).then_some((Literal, 1)),
            }
        }
        [b'%', _, _, ..] => ascii(value(&text[1..3], 16)?, 3),
        _ => None,
    }
}

fn backslash(rest: &[u8]) -> Reading {
    match rest {
        [byte] if names_space(*byte) => Byte(b' '),
        [byte] if !continues_backslash(*byte) => Quoting,
        [b'e' | b'E'] => Byte(ESC),
        [_] | [b'u', b'{'] | [b'u' | b'x', b'['] => Partial,
        // ksh's brackets.
        [b'x', b'[', digits @ .., b']'] => value(digits, 16).map_or(Literal, |v| Byte(v as u8)),
        [b'u', b'[', digits @ .., b']'] => value(digits, 16).map_or(Literal, Code),
        [b'u' | b'x', b'[', digits @ ..] => number(digits, 16, 7, |_| Literal),
        [b'x', digits @ ..] => number(digits, 16, 2, |value| Byte(value as u8)),
        [b'U', digits @ ..] => number(digits, 16, 8, Code),
        [b'u', b'{', digits @ .., b'}'] => value(digits, 16).map_or(Literal, Code),
        [b'u', b'{', digits @ ..] => number(digits, 16, 7, |_| Literal),
        // The second half of a pair has been decoded by now, to three bytes.
        [b'u', _, _, _, _, 0xed] | [b'u', _, _, _, _, 0xed, 0xb0..=0xbf] => Partial,
        [b'u', .., 0xed, upper, lower] => value(&rest[1..5], 16).map_or(Literal, |high| {
            let low = u32::from(upper & 0xf) << 6 | u32::from(lower & 0x3f);
            Code(0x10000 + ((high & 0x3ff) << 10 | low))
        }),
        [b'u', digits @ ..] => number(digits, 16, 4, |code| match code {
            0xd800..0xdc00 => Partial,
            _ => Code(code),
        }),
        digits => number(digits, 8, 3, |value| Byte(value as u8)),
    }
}

fn entity(rest: &[u8]) -> Reading {
    match rest {
        [b'#'] | [b'#', b'x' | b'X'] => Partial,
        [b'#', b'x' | b'X', digits @ .., b';'] => value(digits, 16).map_or(Literal, Code),
        [b'#', b'x' | b'X', digits @ ..] => number(digits, 16, 8, |_| Literal),
        [b'#', digits @ .., b';'] => value(digits, 10).map_or(Literal, Code),
        [b'#', digits @ ..] => number(digits, 10, 8, |_| Literal),
        [name @ .., b';'] => named(name).map_or(Literal, Code),
        [.., last] if last.is_ascii_alphanumeric() && rest.len() <= 7 => Partial,
        _ => Literal,
    }
}

/// Reads a number of exactly `width` digits.
#[inline]
fn number(digits: &[u8], radix: u32, width: usize, done: impl Fn(u32) -> Reading) -> Reading {
    match digits.last() {
        Some(&last) if digits.len() < width && char::from(last).is_digit(radix) => Partial,
        _ if digits.len() == width => value(digits, radix).map_or(Literal, done),
        _ => Literal,
    }
}

#[inline]
fn value(digits: &[u8], radix: u32) -> Option<u32> {
    digits.iter().try_fold(0u32, |value, &digit| {
        Some(value.wrapping_mul(radix) + char::from(digit).to_digit(radix)?)
    })
}

fn named(name: &[u8]) -> Option<u32> {
    /// Each list names consecutive code points, from the one given.
    const NAMES: [(char, &str); 7] = [
        ('\t', "Tab NewLine"),
        (
            '!',
            "excl quot num dollar percnt amp apos lpar rpar ast plus comma hyphen period sol",
        ),
        (':', "colon semi lt equals gt quest commat"),
        ('[', "lbrack bsol rsqb Hat lowbar grave"),
        ('{', "lbrace vert rcub"),
        ('€', "euro"),
        (
            '\u{a0}',
            "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr \
             deg plusmn sup2 sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 \
             frac34 iquest Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc \
             Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash \
             Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring \
             aelig ccedil egrave eacute ecirc euml igrave iacute icirc iuml eth ntilde ograve \
             oacute ocirc otilde ouml divide oslash ugrave uacute ucirc uuml yacute thorn yuml",
        ),
    ];
    /// Sorted by name. No name is longer than a word.
    static CODES: LazyLock<Vec<(u64, u32)>> = LazyLock::new(|| {
        let key = |name: &str| word(name.as_bytes(), 0);
        let lists = NAMES.iter();
        let mut codes: Vec<_> = lists
            .flat_map(|&(first, names)| names.split(' ').map(key).zip(first.into()..))
            .collect();
        codes.sort_unstable();
        codes
    });
    match name {
        b"amp" => Some('&'.into()),
        b"lt" => Some('<'.into()),
        b"quot" => Some('"'.into()),
        b"gt" => Some('>'.into()),
        _ if name.len() > 8 => None,
        _ => Some(
            CODES[CODES
                .binary_search_by_key(&word(name, 0), |code| code.0)
                .ok()?]
            .1,
        ),
    }
}

/// The bytes of a code point in UTF-8, surrogates included.
pub fn encode(code: u32, buffer: &mut [u8; 4]) -> &[u8] {
    match char::from_u32(code) {
        Some(character) => character.encode_utf8(buffer).as_bytes(),
        None => {
            *buffer = [
                0xed,
                0x80 | (code >> 6 & 0x3f) as u8,
                0x80 | (code & 0x3f) as u8,
                0,
            ];
            &buffer[..3]
        }
    }
}

/// What wrapping, indenting, quoting and UTF-16 put between the characters of a value.
#[inline(always)]
pub const fn is_layout(byte: u8) -> bool {
    matches!(
        byte,
        0..=b' ' | 0x7f | b'"' | b'\'' | b'\\' | b'|' | b'^' | b'`'
    )
}

/// `quoted` says that a backslash comes before the byte.
pub const fn is_dropped(byte: u8, quoted: bool) -> bool {
    is_layout(byte) || quoted && names_space(byte)
}

pub const fn needs_decoding(byte: u8, quoted: bool) -> bool {
    byte != b'\\' && opens(byte) || quoted && continues_backslash(byte)
}
