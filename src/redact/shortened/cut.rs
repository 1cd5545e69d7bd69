//! Weighs the pieces beside one ellipsis, and masks those that tell enough of a secret.

use std::ops::Range;

use super::super::MASK_START;
use super::super::findings::{CONTEXT, Findings, Label};
use super::super::grammar::begins_word;
use super::super::index::{Piece, Side};
use super::ellipsis::Ellipsis;
use super::lines::{Input, LONGEST_PIECE, Lines};

/// A piece from the middle of a secret needs this many characters.
const MIDDLE: usize = 6;

/// How many characters that are not public it takes: for an end of a secret or a pair of pieces,
/// for any piece that is not a word, and for anything at all.
const FEW: usize = 4;
const SEVERAL: usize = 8;
const MANY: usize = 12;

/// Room for the pieces on both sides, which serves one ellipsis after another.
#[derive(Default)]
pub struct Pieces {
    before: Vec<Piece>,
    after: Vec<Piece>,
}

/// An ellipsis, or what may become one, and the bytes of the view around it that count.
pub struct Cut<'a> {
    input: &'a Input<'a>,
    line_end: usize,
    pub ellipsis: Range<usize>,
    is_certain: bool,
    pub is_decided: bool,
}

impl<'a> Cut<'a> {
    #[inline(always)]
    pub fn at(input: &'a Input, at: usize, lines: &mut Lines) -> Option<Self> {
        let bytes = input.bytes;
        let (end, is_complete) = lines.end(input, at);
        let found = Ellipsis::at_start_of(&bytes[at..end]);
        let after = &bytes[at + found.length..end];
        let may_grow = || after.len() <= LONGEST_PIECE && input.index.holds(after);
        let is_decided = is_complete || !found.is_open && !may_grow();
        (found.length > 0 || found.is_open && !is_complete).then(|| Self {
            input,
            line_end: end,
            ellipsis: at..at + found.length,
            is_certain: found.is_certain,
            is_decided,
        })
    }

    #[inline(always)]
    fn find(&self, side: Side, pieces: &mut Vec<Piece>) {
        let Input { index, bytes, .. } = *self.input;
        let Range { start, end } = self.ellipsis;
        pieces.clear();
        let within = match side {
            Side::Before if index.may_border(bytes, start, side) => {
                self.input.line_start(start)..start
            }
            Side::After if index.may_border(bytes, end, side) => {
                end..self.line_end.min(end + LONGEST_PIECE)
            }
            _ => return,
        };
        index.pieces(bytes, within, side, pieces);
    }

    fn sift(&self, side: Side, pieces: &mut Vec<Piece>) {
        pieces.retain(|piece| piece.range.len() >= MIDDLE || self.is_whole_end(piece, side));
    }

    /// Whether the piece is an end of the secret, and no part of a longer word in the text.
    fn is_whole_end(&self, piece: &Piece, side: Side) -> bool {
        let (input, Range { start, end }) = (self.input, piece.range.clone());
        piece.is_end
            && match side {
                Side::Before => {
                    let before = &input.text[..input.start(start)];
                    begins_word(before) && !ends_in_mask(before)
                }
                Side::After => {
                    end == self.line_end
                        || !is_in_word(input.bytes[end])
                        || input.view.end(end - 1) < input.start(end)
                }
            }
    }

    fn touches(&self, side: Side) -> bool {
        self.input.touches(match side {
            Side::Before => self.ellipsis.start,
            Side::After => self.ellipsis.end,
        })
    }

    fn counts_alone(&self, piece: &Piece, side: Side) -> bool {
        let is_short_end = || {
            (piece.is_random || self.is_certain)
                && !piece.is_prefix
                && self.is_whole_end(piece, side)
                && self.touches(side)
        };
        piece.private >= MANY
            || piece.private >= SEVERAL
                && (piece.is_random || piece.splits_word)
                && !piece.is_prefix
            || piece.private >= FEW && is_short_end()
    }

    fn count_together(&self, before: &Piece, after: &Piece) -> bool {
        let private = before.private + after.private;
        // Spaces and plain words make a line such as `test ... ok`.
        let is_one_value = || {
            before.is_random
                || after.is_random
                || self.touches(Side::Before) && self.touches(Side::After)
        };
        before.secret == after.secret && (private >= MANY || private >= FEW && is_one_value())
    }

    #[inline(always)]
    pub fn report(&self, pieces: &mut Pieces, findings: &mut Findings) {
        self.find(Side::Before, &mut pieces.before);
        self.find(Side::After, &mut pieces.after);
        let most = |pieces: &[Piece]| pieces.iter().fold(0, |most, piece| piece.private.max(most));
        // Nearly every ellipsis in a log ends here.
        if most(&pieces.before) + most(&pieces.after) >= FEW {
            self.weigh(pieces, findings);
        }
    }

    fn weigh(&self, Pieces { before, after }: &mut Pieces, findings: &mut Findings) {
        let Input { view, text, .. } = self.input;
        let mut mask = |first: &Piece, last: &Piece| {
            let range = self.input.start(first.range.start)..view.end(last.range.end - 1);
            findings.add(text, range, Label::Secret(first.secret));
        };
        for (side, pieces) in [(Side::Before, &mut *before), (Side::After, &mut *after)] {
            self.sift(side, pieces);
            let alone = pieces.iter().filter(|piece| self.counts_alone(piece, side));
            alone.for_each(|piece| mask(piece, piece));
        }
        // The ellipsis goes too, since it may tell the secret's length.
        for first in &*before {
            let paired = after.iter().filter(|last| self.count_together(first, last));
            paired.for_each(|last| mask(first, last));
        }
    }

    /// Holds back what a mask may yet cover, and returns the first byte of the view it needs.
    pub fn hold(&self, Pieces { before, .. }: &mut Pieces, findings: &mut Findings) -> usize {
        self.find(Side::Before, before);
        self.sift(Side::Before, before);
        let first = before.iter().map(|piece| piece.range.start).min();
        if let Some(&start) = self
            .input
            .view
            .starts()
            .get(first.unwrap_or(self.ellipsis.end))
        {
            findings.hold(start as usize);
        }
        // A piece also weighs the end of a character that it shares with its neighbour.
        first.map_or(self.ellipsis.start, |first| {
            first.saturating_sub(char::MAX_LEN_UTF8 - 1)
        })
    }
}

/// A mask may stand for a word's letters. Counting it as such keeps a second pass from masking more.
fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == MASK_START.as_bytes()[0]
}

fn ends_in_mask(text: &[u8]) -> bool {
    let end = &text[text.len().saturating_sub(CONTEXT)..];
    end.last() == Some(&b']')
        && memchr::memchr_iter(b'[', end).any(|at| end[at..].starts_with(MASK_START.as_bytes()))
}
