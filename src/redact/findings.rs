//! What a scan has found in a text, and the masks that stand for it.

use std::collections::BTreeMap;
use std::ops::Range;

pub const MASK_START: &str = "[REDACTED:";

/// How often each name was masked.
pub type Tally = BTreeMap<String, u64>;

/// Whether a mask's name may hold this character and still fit in a JSON string or a file name.
pub fn fits_mask(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

/// Whose mask a span gets. Where two spans are equal, the earlier variant wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    /// A known secret, by the number of its name.
    Secret(usize),
    /// One of the user's patterns, by its number.
    Pattern(usize),
    /// Something that nobody declared.
    BuiltIn(&'static str),
}

#[derive(Debug, Clone)]
pub struct Span {
    pub range: Range<usize>,
    pub label: Label,
}

/// A place where text that has not been seen yet could complete a match.
#[derive(Clone, Copy)]
pub struct Unfinished {
    pub start: usize,
    /// After this much text from the start on, the match is given up.
    pub reach: usize,
}

/// How much text on either side of a place usually decides whether it is masked.
pub const CONTEXT: usize = 4 << 10;
/// The reach of a long match, such as a private key or a gzip stream.
pub const LONG_REACH: usize = 32 << 10;

#[derive(Default)]
pub struct Findings {
    pub spans: Vec<Span>,
    pub unfinished: Vec<Unfinished>,
}

impl Findings {
    pub fn add_unfinished(&mut self, start: usize, reach: usize) {
        self.unfinished.push(Unfinished { start, reach });
    }

    /// Where the first match starts that text after `end` could still complete, from `from` on.
    pub fn first_unfinished(&self, from: usize, end: usize) -> Option<usize> {
        let in_reach = self
            .unfinished
            .iter()
            .filter(|open| open.start >= from && open.start + open.reach > end);
        in_reach.map(|open| open.start).min()
    }

    pub fn append(&mut self, more: Self) {
        self.spans.extend(more.spans);
        self.unfinished.extend(more.unfinished);
    }

    /// The same findings in a text that has so many more bytes in front.
    pub fn shifted(mut self, count: usize) -> Self {
        for span in &mut self.spans {
            span.range = span.range.start + count..span.range.end + count;
        }
        for unfinished in &mut self.unfinished {
            unfinished.start += count;
        }
        self
    }

    pub fn add(&mut self, range: Range<usize>, label: Label) {
        if !range.is_empty() {
            self.spans.push(Span { range, label });
        }
    }
}
