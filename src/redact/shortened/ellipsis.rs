//! Reads what tools put in place of the middle of a value: `...`, `…`, `****`, `[12 chars]`.
//! The text is a view's, so it has no spaces.

use std::sync::LazyLock;

use super::super::grammar::Class;
use super::super::literals::Literals;

/// Each glyph, how many of it make an ellipsis, and whether a long run is rare in prose.
const GLYPHS: [(&str, usize, bool); 10] = [
    (".", 2, false),
    ("…", 1, false),
    ("⋯", 1, false),
    ("·", 2, false),
    ("*", 2, true),
    ("•", 2, true),
    ("●", 2, true),
    ("#", 3, false),
    ("x", 3, false),
    ("X", 3, false),
];
const LONG_RUN: usize = 4;

const BRACKETS: [(u8, u8); 3] = [(b'[', b']'), (b'<', b'>'), (b'(', b')')];
/// A note in brackets ends in one of these, or holds an ellipsis.
#[rustfmt::skip]
const NOTE_WORDS: [&str; 14] = [
    "chars", "characters", "bytes", "more", "snip", "snipped", "truncated", "omitted", "elided",
    "skipped", "hidden", "masked", "redacted", "REDACTED",
];
const LONGEST_NOTE: usize = 32;
static IN_NOTE: Class = Class::with(b".*,+-").with_all_but_ascii();

/// For each byte, a bit for each glyph that starts with it.
static GLYPHS_BY_BYTE: [u16; 256] = {
    let mut table = [0; 256];
    let mut number = 0;
    while number < GLYPHS.len() {
        table[GLYPHS[number].0.as_bytes()[0] as usize] |= 1 << number;
        number += 1;
    }
    table
};

/// A run of glyphs and notes.
#[derive(Default)]
pub struct Ellipsis {
    /// Zero if there is none.
    pub length: usize,
    /// Whether more text could lengthen it.
    pub is_open: bool,
    /// Whether it can only mean that something was left out, unlike the dots of `Loading...`.
    pub is_certain: bool,
}

impl Ellipsis {
    #[inline(always)]
    pub fn at_start_of(text: &[u8]) -> Self {
        let mut whole = Self::default();
        loop {
            let rest = &text[whole.length..];
            let next = match rest.first() {
                None => Self {
                    is_open: true,
                    ..Self::default()
                },
                Some(&first) if starts_glyph(first) => glyphs(rest, whole.length > 0),
                Some(&first) => match closer(first) {
                    Some(closer) => note(rest, closer),
                    None => return whole,
                },
            };
            whole.length += next.length;
            whole.is_certain |= next.is_certain;
            whole.is_open |= next.is_open;
            if next.length == 0 {
                return whole;
            }
        }
    }
}

/// Finds the shortest run of each glyph, and the end of each note in words.
static SIGNS: LazyLock<Literals> = LazyLock::new(|| {
    let mut signs = Vec::new();
    for (glyph, least, _) in GLYPHS {
        signs.push(glyph.repeat(least));
    }
    for word in NOTE_WORDS {
        for (_, closer) in BRACKETS {
            signs.push(format!("{}{}", &word[word.len() - 3..], char::from(closer)));
        }
    }
    Literals::new(signs)
});

/// The places in a text where an ellipsis may start, or may once more text has come.
pub struct Starts<'a> {
    text: &'a [u8],
}

impl<'a> Starts<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text }
    }

    #[inline(always)]
    pub fn next(&mut self, from: usize) -> Option<usize> {
        let text = self.text;
        // Whatever is unfinished starts in here.
        let tail = text.len().saturating_sub(LONGEST_NOTE);
        let mut searched = from;
        loop {
            let sign = SIGNS
                .find(text, searched)
                .unwrap_or(tail)
                .min(tail)
                .max(searched);
            let nearby = from.max(sign.saturating_sub(LONGEST_NOTE));
            let mut inside = sign;
            while inside > nearby && IN_NOTE.has(text[inside - 1]) {
                inside -= 1;
            }
            if inside > nearby && closer(text[inside - 1]).is_some() {
                return Some(inside - 1);
            }
            if sign >= tail {
                return (sign..text.len())
                    .find(|&at| starts_glyph(text[at]) || closer(text[at]).is_some());
            }
            if starts_glyph(text[sign]) {
                return Some(sign);
            }
            searched = sign + 1;
        }
    }
}

#[inline(always)]
fn starts_glyph(byte: u8) -> bool {
    GLYPHS_BY_BYTE[usize::from(byte)] != 0
}

#[inline(always)]
fn closer(opener: u8) -> Option<u8> {
    let [a, b, c] = BRACKETS;
    match opener {
        _ if opener == a.0 => Some(a.1),
        _ if opener == b.0 => Some(b.1),
        _ => (opener == c.0).then_some(c.1),
    }
}

fn is_worded(text: &[u8]) -> bool {
    let end = text.last_chunk::<4>();
    let mut words = NOTE_WORDS.iter().map(|word| word.as_bytes());
    words.any(|word| word.last_chunk() == end && text.ends_with(word))
}

/// `text` is not empty.
#[inline(always)]
fn glyphs(text: &[u8], continues: bool) -> Ellipsis {
    let mut found = Ellipsis::default();
    let mut candidates = GLYPHS_BY_BYTE[usize::from(text[0])];
    while candidates != 0 {
        let (glyph, least, is_rare) = GLYPHS[candidates.trailing_zeros() as usize];
        candidates &= candidates - 1;
        let glyph = glyph.as_bytes();
        // How many bytes fit, and how many of those are of an unfinished glyph.
        let mut length = 0;
        let mut partial = 0;
        while length < text.len() && text[length] == glyph[partial] {
            length += 1;
            partial = if partial + 1 == glyph.len() {
                0
            } else {
                partial + 1
            };
        }
        found.is_open |= length == text.len();
        let length = length - partial;
        // After an ellipsis, letters are more likely the value's own.
        if length >= least * glyph.len() && !(continues && glyph[0].is_ascii_alphabetic()) {
            found.length = length;
            found.is_certain = is_rare && length >= LONG_RUN * glyph.len();
        }
    }
    found
}

fn note(text: &[u8], closer: u8) -> Ellipsis {
    let length = text[1..].iter().take(LONGEST_NOTE - 2);
    let length = length.take_while(|&&byte| IN_NOTE.has(byte)).count();
    let inside = &text[1..=length];
    let next = text.get(length + 1);
    // Glyphs on both sides, since `<...tail>` is a shortened value in brackets.
    let is_dotted = || {
        let last = inside.last().filter(|last| !last.is_ascii_alphanumeric());
        last.is_some() && glyphs(inside, true).length > 0
    };
    let is_note = next == Some(&closer) && (is_worded(inside) || is_dotted());
    Ellipsis {
        length: if is_note { length + 2 } else { 0 },
        is_open: next.is_none(),
        is_certain: is_note,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_every_glyph_and_note() {
        let runs = GLYPHS.map(|(glyph, least, _)| glyph.repeat(least));
        let notes = BRACKETS.iter().flat_map(|&(opener, closer)| {
            NOTE_WORDS.map(|word| format!("{}9{word}{}", char::from(opener), char::from(closer)))
        });
        for ellipsis in notes.chain(runs) {
            let text = format!("{0}{ellipsis}{0}", "-".repeat(40));
            assert_eq!(Starts::new(text.as_bytes()).next(0), Some(40), "{ellipsis}");
        }
    }
}
