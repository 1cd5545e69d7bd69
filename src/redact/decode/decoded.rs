//! Decoded bytes that remember where in their source they came from.

use std::ops::Range;

use crate::redact::findings::Findings;

#[derive(Default)]
pub struct Decoded {
    pub bytes: Vec<u8>,
    /// Whether undoing escapes brought out others, as `%2541` brings out `%41`.
    pub has_more_escapes: bool,
    /// In the order of `bytes`.
    segments: Vec<Segment>,
}

/// Decoded bytes that are spread evenly over a stretch of the source.
struct Segment {
    decoded: Range<usize>,
    source: Range<usize>,
}

impl Segment {
    /// Where the part of `range` that lies in this segment is spelled.
    fn source_of(&self, range: &Range<usize>) -> Range<usize> {
        let first = range.start.max(self.decoded.start) - self.decoded.start;
        let past = range.end.min(self.decoded.end) - self.decoded.start;
        let start = first * self.source.len() / self.decoded.len();
        let end = (past * self.source.len()).div_ceil(self.decoded.len());
        self.source.start + start..self.source.start + end
    }
}

impl Decoded {
    /// Adds the bytes that this stretch of the source spells, each with an equal share of it.
    #[inline]
    pub fn push(&mut self, bytes: &[u8], source: Range<usize>) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.mark(start, source);
    }

    #[inline]
    pub fn push_byte(&mut self, byte: u8, source: Range<usize>) {
        self.bytes.push(byte);
        self.mark(self.bytes.len() - 1, source);
    }

    /// Notes the source of the bytes that have been added from `start` on.
    #[inline]
    pub fn mark(&mut self, start: usize, source: Range<usize>) {
        if start < self.bytes.len() {
            self.segments.push(Segment {
                decoded: start..self.bytes.len(),
                source,
            });
        }
    }

    /// Adds a line break that the source does not spell, to keep unrelated bytes apart.
    pub fn separate(&mut self) {
        if self.bytes.last().is_some_and(|&last| last != b'\n') {
            self.bytes.push(b'\n');
        }
    }

    /// Adds what was found in the decoded bytes to the findings of their source.
    pub fn trace_back(&self, found: Findings, source: &[u8], findings: &mut Findings) {
        for span in found.spans {
            for range in self.sources(&span.range, source) {
                findings.add(range, span.label);
            }
        }
        for open in found.unfinished {
            if let Some(segment) = self.segments_from(open.start).first() {
                let start = open.start.max(segment.decoded.start);
                findings.add_unfinished(segment.source_of(&(start..start)).start, open.reach);
            }
        }
    }

    /// The stretches of the source that spell a range. They are joined where only a separator lies
    /// between them, but never across a line break or the end of a JSON string.
    fn sources(&self, range: &Range<usize>, source: &[u8]) -> Vec<Range<usize>> {
        let mut stretches: Vec<Range<usize>> = Vec::new();
        for segment in self.segments_from(range.start) {
            if segment.decoded.start >= range.end {
                break;
            }
            let next = segment.source_of(range);
            match stretches.last_mut() {
                Some(last)
                    if last.start <= next.start
                        && is_separator(&source[last.end.min(next.start)..next.start]) =>
                {
                    last.end = last.end.max(next.end);
                }
                _ => stretches.push(next),
            }
        }
        stretches
    }

    fn segments_from(&self, start: usize) -> &[Segment] {
        let first = self
            .segments
            .partition_point(|segment| segment.decoded.end <= start);
        &self.segments[first..]
    }
}

fn is_separator(between: &[u8]) -> bool {
    between.len() <= 32 && memchr::memchr3(b'\n', b'\r', b'"', between).is_none()
}
