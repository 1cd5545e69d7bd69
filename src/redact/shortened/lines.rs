//! How much of the line around an ellipsis counts.

use super::super::index::Index;
use super::super::view::View;

/// How many bytes of the text count before an ellipsis, and from its start on.
const BEFORE: usize = 256;
const AFTER: usize = 2048;
/// A longer piece is a fragment in any case.
pub const LONGEST_PIECE: usize = 64;

pub struct Input<'a> {
    pub index: &'a Index,
    pub view: &'a View,
    pub text: &'a [u8],
    pub last: bool,
    /// The view's.
    pub bytes: &'a [u8],
    starts: &'a [u32],
    /// How much of the text the view covers.
    arrived: usize,
}

impl<'a> Input<'a> {
    pub fn new(index: &'a Index, view: &'a View, text: &'a [u8], last: bool) -> Self {
        let arrived = view.unfinished().unwrap_or(text.len());
        Self {
            index,
            view,
            text,
            last,
            bytes: view.bytes(),
            starts: view.starts(),
            arrived,
        }
    }

    #[inline(always)]
    pub(super) fn start(&self, index: usize) -> usize {
        self.starts[index] as usize
    }

    /// The first byte of the view that counts before the one at `at`, on its line.
    pub(super) fn line_start(&self, at: usize) -> usize {
        let first = at.saturating_sub(LONGEST_PIECE);
        let from = self.start(first).max(self.start(at).saturating_sub(BEFORE));
        let line_break = memchr::memrchr2(b'\n', b'\r', &self.text[from..self.start(at)]);
        let from = from + line_break.unwrap_or(0);
        first + self.starts[first..at].partition_point(|&start| (start as usize) < from)
    }

    /// Whether no space parts the view's byte at `index` from the one before it.
    pub(super) fn touches(&self, index: usize) -> bool {
        let between = &self.text[self.start(index - 1)..self.start(index)];
        !between.iter().any(u8::is_ascii_whitespace)
    }
}

/// Remembers the last line's end, so that no part of a line is searched twice.
#[derive(Default)]
pub struct Lines {
    /// The next line break in the text, or the end of what has arrived.
    line_break: usize,
    /// The last answer.
    end: usize,
}

impl Lines {
    /// The end of what counts from the view's byte at `at` on, and whether all of that has arrived.
    /// `at` only grows.
    #[inline(always)]
    pub fn end(&mut self, input: &Input, at: usize) -> (usize, bool) {
        let from = input.start(at);
        if self.line_break <= from {
            let rest = &input.text[from..input.arrived.max(from)];
            self.line_break = from
                + match rest {
                    [_, b'\n' | b'\r', ..] => 1,
                    _ => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                };
        }
        let limit = self.line_break.min(from + AFTER);
        let is_before = |start: &u32| (*start as usize) < limit;
        // Steps that double, since the end is often near.
        let mut end = self.end.max(at);
        let mut step = 1;
        while input.starts.get(end + step - 1).is_some_and(is_before) {
            (end, step) = (end + step, 2 * step);
        }
        while step > 1 {
            step /= 2;
            end += step * usize::from(input.starts.get(end + step - 1).is_some_and(is_before));
        }
        self.end = end;
        (
            end.min(at + AFTER),
            input.last || self.line_break < input.arrived || limit == from + AFTER,
        )
    }
}
