//! Looks for known secrets in three readings of a stream: as it is, decoded, and as the joined
//! deltas of a model's answer.

use std::ops::Range;

use super::deltas::{self, Deltas, Piece};
use super::findings::{Findings, Label};
use super::index::{Index, Match};
use super::shortened::{Input, Shortened};
use super::view::View;

/// The most bytes that may lie between two characters of a secret.
const GAP: usize = 4096;
/// This much of a secret may stay at the end of a line. Without the allowance nearly every line
/// would wait for the next one, because its last character could begin a wrapped fragment.
const HEAD: usize = 5;

#[derive(Clone, PartialEq)]
pub struct SecretScanner {
    /// How much of the text has been read.
    read: usize,
    /// Where the earliest unfinished match starts in the text as it is.
    unfinished: usize,
    decoded: Reading,
    deltas: Deltas,
    joined: [Reading; deltas::KEYS.len()],
}

impl SecretScanner {
    pub fn new() -> Self {
        Self {
            read: 0,
            unfinished: 0,
            decoded: Reading {
                shortened: Some(Shortened::default()),
                ..Reading::new(b'\n')
            },
            deltas: Deltas::default(),
            joined: std::array::from_fn(|_| Reading::new(b'"')),
        }
    }

    pub fn scan(&mut self, index: &Index, text: &[u8], last: bool, findings: &mut Findings) {
        self.scan_verbatim(index, text, last, findings);
        self.decoded.view.extend(text, self.read);
        self.decoded.scan(index, text, last, findings);
        while let Some(Piece { key, range, is_cut }) = self.deltas.next(text, last) {
            let view = &mut self.joined[key].view;
            view.extend(&text[..range.end], range.start);
            view.settle();
            if is_cut {
                view.interrupt(range.end);
            }
        }
        let handed_out = &text[..self.deltas.pending().unwrap_or(text.len())];
        findings.hold(handed_out.len());
        for reading in &mut self.joined {
            if reading.view.oldest().is_some() {
                reading.scan(index, handed_out, last, findings);
            }
        }
        self.read = text.len();
    }

    /// Decoding can swallow the edge of a secret, as in `C:\` before `new-password`.
    fn scan_verbatim(&mut self, index: &Index, text: &[u8], last: bool, findings: &mut Findings) {
        let from = self.unfinished;
        let rest = &text[from..];
        index.find(rest, |found| {
            if from + found.range.end > self.read {
                let Range { mut start, mut end } = found.whole_characters();
                // These may as well belong to a JSON string around the secret.
                while start < end && matches!(rest[start], b'"' | b'\\') {
                    start += 1;
                }
                while start < end && matches!(rest[end - 1], b'"' | b'\\') {
                    end -= 1;
                }
                findings.add(
                    text,
                    from + start..from + end,
                    Label::Secret(found.secret()),
                );
            }
        });
        if !last {
            let starts = index
                .unfinished(rest)
                .into_iter()
                .map(|found| found.range.start);
            self.unfinished = from + starts.min().unwrap_or(rest.len());
            findings.hold(self.unfinished);
        }
    }

    /// The earliest place in the text that is still needed.
    pub fn oldest(&self) -> usize {
        let readings = self.joined.iter().chain([&self.decoded]);
        let oldest = readings.filter_map(|reading| reading.view.oldest());
        oldest.fold(self.unfinished.min(self.deltas.oldest()), usize::min)
    }

    pub fn shift(&mut self, count: usize) {
        self.read -= count;
        self.unfinished -= count;
        self.deltas.shift(count);
        for reading in self.joined.iter_mut().chain([&mut self.decoded]) {
            reading.view.shift(count);
        }
    }
}

#[derive(Clone, PartialEq)]
struct Reading {
    view: View,
    /// How much of the view has been searched.
    searched: usize,
    /// Like a line break, this byte ends a mask, and the secret's next piece gets its own.
    divider: u8,
    shortened: Option<Shortened>,
}

impl Reading {
    fn new(divider: u8) -> Self {
        Self {
            view: View::default(),
            searched: 0,
            divider,
            shortened: None,
        }
    }

    fn scan(&mut self, index: &Index, text: &[u8], last: bool, findings: &mut Findings) {
        if last {
            self.view.settle();
        }
        index.find(self.view.bytes(), |found| {
            if found.range.end > self.searched {
                self.report(text, found, findings);
            }
        });
        let input = Input::new(index, &self.view, text, last);
        let near_ellipsis = self
            .shortened
            .as_mut()
            .map(|scan| scan.scan(&input, findings));
        if !last {
            let needed = self.hold(index, text, findings);
            let needed = near_ellipsis.map_or(needed, |near| near.min(needed));
            self.shortened
                .iter_mut()
                .for_each(|scan| scan.forget(needed));
            self.view.forget(needed);
            self.searched = self.view.bytes().len();
        }
    }

    fn report(&self, text: &[u8], mut rest: Match, findings: &mut Findings) {
        let starts = self.view.starts();
        let label = Label::Secret(rest.secret());
        while !rest.range.is_empty() {
            let run = rest.narrowed(self.after_last_gap(&rest.range)..rest.range.end);
            if run.counts() {
                let range = run.whole_characters();
                let mut first = range.start.max(self.after_head(text, run.range.start));
                while first < range.end {
                    let start = starts[first] as usize;
                    let end = starts[range.end - 1] as usize;
                    let divider = memchr::memchr3(b'\n', b'\r', self.divider, &text[start..end]);
                    let next = divider.map_or(range.end, |at| self.index_after(first, start + at));
                    findings.add(text, start..self.view.end(next - 1), label);
                    first = next;
                }
            }
            rest.range.end = run.range.start;
        }
    }

    /// Holds back what a match may yet cover, and returns the first byte of the view it needs.
    fn hold(&self, index: &Index, text: &[u8], findings: &mut Findings) -> usize {
        let starts = self.view.starts();
        let next = self.view.unfinished().unwrap_or(text.len());
        findings.hold(next);
        let mut needed = starts.len();
        if starts.last().is_none_or(|&last| next - last as usize > GAP) {
            return needed;
        }
        for found in index.unfinished(self.view.bytes()) {
            let found = found.narrowed(self.after_last_gap(&found.range)..found.range.end);
            needed = needed.min(found.range.start);
            let undecided = if found.counts() {
                self.after_last_divider(text, found.range.start, starts.len())
            } else {
                self.after_head(text, found.range.start)
            };
            if let Some(&start) = starts.get(undecided) {
                findings.hold(start as usize);
            }
        }
        needed
    }

    fn after_last_gap(&self, range: &Range<usize>) -> usize {
        let starts = &self.view.starts()[range.clone()];
        if (starts[starts.len() - 1] - starts[0]) as usize <= GAP {
            return range.start;
        }
        let gap = (starts.windows(2)).rposition(|pair| (pair[1] - pair[0]) as usize > GAP);
        range.start + gap.map_or(0, |gap| gap + 1)
    }

    fn after_head(&self, text: &[u8], first: usize) -> usize {
        self.after_last_divider(text, first, first + HEAD)
    }

    /// The byte of the view after the last divider between its bytes `first` and `last`.
    fn after_last_divider(&self, text: &[u8], first: usize, last: usize) -> usize {
        let starts = self.view.starts();
        let start = starts[first] as usize;
        let end = starts.get(last).map(|&end| end as usize);
        let end = end.or(self.view.unfinished()).unwrap_or(text.len());
        let divider = memchr::memrchr3(b'\n', b'\r', self.divider, &text[start..end]);
        divider.map_or(first, |at| self.index_after(first, start + at))
    }

    /// The first byte of the view that starts after `place` in the text.
    fn index_after(&self, from: usize, place: usize) -> usize {
        let starts = self.view.starts()[from..].iter();
        from + starts.take_while(|&&start| start as usize <= place).count()
    }
}
