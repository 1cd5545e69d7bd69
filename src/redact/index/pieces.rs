//! The short pieces of a secret that can stand beside an ellipsis, and how much each one tells.

use std::ops::Range;

use super::matches::Match;
use super::table::Table;

/// A secret that repeats itself has a gram in countless places, which are all alike.
pub const MOST_PLACES: usize = 16;

/// Where a piece stands, seen from the ellipsis.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Before,
    After,
}

impl Side {
    /// The end of `within` that touches the ellipsis.
    #[inline(always)]
    pub(super) fn edge(self, within: &Range<usize>) -> usize {
        match self {
            Self::Before => within.end,
            Self::After => within.start,
        }
    }

    /// Where the `length` bytes on this side of `edge` start, if they lie `within`.
    #[inline(always)]
    pub(super) fn window(self, edge: usize, length: usize, within: &Range<usize>) -> Option<usize> {
        match self {
            Self::Before => (edge >= within.start + length).then(|| edge - length),
            Self::After => (edge + length <= within.end).then_some(edge),
        }
    }
}

#[derive(PartialEq)]
pub struct Piece {
    pub range: Range<usize>,
    pub secret: usize,
    /// Whether it is the secret's start, before the ellipsis, or its end, after it.
    pub is_end: bool,
    /// How many of the secret's bytes it shows that are not public.
    pub private: usize,
    /// Whether it looks like neither words nor a number.
    pub is_random: bool,
    /// Whether the ellipsis falls inside a word of the secret.
    pub splits_word: bool,
    /// Whether it looks like the `sk_live_` that all of a provider's keys start with.
    pub is_prefix: bool,
}

/// Adds the pieces that hold a whole gram.
#[inline]
pub fn add_long(
    table: &Table,
    text: &[u8],
    within: &Range<usize>,
    side: Side,
    pieces: &mut Vec<Piece>,
) {
    if let Some(at) = side.window(side.edge(within), table.gram, within)
        && table.may_hold_gram(text, at)
    {
        for place in table.places(text, at).take(MOST_PLACES) {
            let found = table
                .at(place, at - within.start)
                .extended(&text[within.clone()]);
            // Each would be paired with each on the other side.
            let piece = Piece::of(&found, within.start, side);
            pieces.extend(piece.filter(|piece| !pieces.contains(piece)));
        }
    }
}

impl Piece {
    /// `offset` is added to the match's range.
    pub(super) fn of(found: &Match, offset: usize, side: Side) -> Option<Self> {
        let form = found.form;
        let is_plain = found.entry.is_plain;
        let start = found.at;
        let end = found.at + found.range.len();
        let (is_end, cut) = match side {
            Side::Before => (start == 0, end),
            Side::After => (end == form.len(), start),
        };
        // An ellipsis past a secret's end, or before its start, has left nothing out.
        let left = kind(form[cut.checked_sub(1)?]);
        let right = kind(*form.get(cut)?);
        let mut private = 0;
        let mut kinds = 0;
        let mut previous = 0;
        let mut has_inner_capital = false;
        for (&byte, role) in form[start..end].iter().zip(&found.roles[start..end]) {
            if !role.is_public() {
                let kind = kind(byte);
                has_inner_capital |= (previous & LETTER != 0) & (kind == CAPITAL);
                (private, kinds, previous) = (private + 1, kinds | kind, kind);
            }
        }
        let has = |kind| kinds & kind != 0;
        let range = found.whole_characters();
        (!range.is_empty()).then(|| Self {
            range: offset + range.start..offset + range.end,
            secret: found.secret(),
            is_end: is_end && is_plain,
            // An encoding takes more characters to tell as much.
            private: private * if is_plain { 4 } else { 3 } / 4,
            is_random: has(LETTER) && has(DIGIT | SIGN) || has(SMALL) && has_inner_capital,
            splits_word: left & LETTER != 0 && right & LETTER != 0 || left & right == DIGIT,
            is_prefix: start == 0 && matches!(form[end - 1], b'-' | b'_') && !has(CAPITAL),
        })
    }
}

const SMALL: u8 = 1;
const CAPITAL: u8 = 2;
const LETTER: u8 = SMALL | CAPITAL;
const DIGIT: u8 = 4;
/// Punctuation other than that of names, paths and numbers.
const SIGN: u8 = 8;

#[inline(always)]
fn kind(byte: u8) -> u8 {
    static KINDS: [u8; 256] = {
        let mut kinds = [0; 256];
        let mut byte = 0u8;
        while byte < 128 {
            kinds[byte as usize] = match byte {
                b'a'..=b'z' => SMALL,
                b'A'..=b'Z' => CAPITAL,
                b'0'..=b'9' => DIGIT,
                b'-' | b'_' | b'.' | b',' | b':' | b'/' | b'=' => 0,
                _ if byte.is_ascii_punctuation() => SIGN,
                _ => 0,
            };
            byte += 1;
        }
        kinds
    };
    KINDS[usize::from(byte)]
}
