//! Runs the scanners over bytes as they arrive, and writes the masks.

use std::collections::BTreeMap;
use std::io::{self, Read};

use super::findings::{CONTEXT, Findings, Label};
use super::known::SecretScanner;
use super::numbers::Numbers;
use super::pattern::PatternScan;
use super::shapes::ShapeScan;
use super::{MASK_START, Redacted, Redactor, Tally};

/// Input is scanned in blocks that fit the processor's cache.
const BLOCK: usize = 32 << 10;

/// Why a filter ended before its input did.
pub enum Stopped<E> {
    Reading(io::Error),
    Writing(E),
}

/// Redacts bytes that arrive in pieces. What `push` returns is safe whatever follows, and the
/// whole output is the same wherever the input was cut.
#[derive(Clone)]
pub struct Stream {
    redactor: Redactor,
    /// The input that is held back, after what the scanners still need to look back at.
    text: Vec<u8>,
    /// How much of `text` has been written or masked.
    written: usize,
    /// The latest mask, while a span could still overlap it.
    last_mask: Option<Label>,
    findings: Findings,
    known: SecretScanner,
    shapes: ShapeScan,
    patterns: Vec<PatternScan>,
    /// Whether the redactor's public names stay whole.
    spares_names: bool,
    numbers: Numbers,
    counts: BTreeMap<Label, u64>,
}

impl Stream {
    /// Applies the first `patterns` of the redactor's patterns.
    pub(super) fn new(redactor: Redactor, patterns: usize) -> Self {
        Self {
            redactor,
            text: Vec::new(),
            written: 0,
            last_mask: None,
            findings: Findings::default(),
            known: SecretScanner::new(),
            shapes: ShapeScan::default(),
            patterns: (0..patterns).map(PatternScan::new).collect(),
            numbers: Numbers::default(),
            spares_names: false,
            counts: BTreeMap::new(),
        }
    }

    /// For pretag's own text: without the user's patterns, and sparing public names.
    pub(super) fn composing(redactor: Redactor) -> Self {
        Self {
            spares_names: true,
            ..Self::new(redactor, 0)
        }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Redacted<Vec<u8>> {
        self.advance(bytes, false)
    }

    /// Redacts up to the end of the input. A read takes what is there, so nothing waits.
    pub fn filter<E>(
        mut self,
        mut reader: impl Read,
        mut write: impl FnMut(&Redacted<Vec<u8>>) -> Result<(), E>,
    ) -> Result<(), Stopped<E>> {
        let mut buffer = vec![0; 8 * BLOCK];
        loop {
            match reader.read(&mut buffer) {
                Ok(0) => return write(&self.finish()).map_err(Stopped::Writing),
                Ok(length) => write(&self.push(&buffer[..length])).map_err(Stopped::Writing)?,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Stopped::Reading(error)),
            }
        }
    }

    pub(super) fn fresh(&self) -> Self {
        Self {
            spares_names: self.spares_names,
            ..Self::new(self.redactor.clone(), self.patterns.len())
        }
    }

    /// Releases what was held back. Whatever is pushed afterwards is a new text.
    pub fn finish(&mut self) -> Redacted<Vec<u8>> {
        self.finish_with(&[])
    }

    pub(super) fn finish_with(&mut self, bytes: &[u8]) -> Redacted<Vec<u8>> {
        let output = self.advance(bytes, true);
        *self = Self {
            counts: std::mem::take(&mut self.counts),
            ..self.fresh()
        };
        output
    }

    pub(super) fn finish_text(&mut self, text: &str) -> Redacted<String> {
        Redacted(String::from_utf8_lossy(&self.finish_with(text.as_bytes())).into_owned())
    }

    /// What has been masked so far.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::new();
        self.add_to(&mut tally);
        tally
    }

    pub fn add_to(&self, tally: &mut Tally) {
        for (&label, count) in &self.counts {
            *tally.entry(self.redactor.name(label).into()).or_default() += count;
        }
    }

    /// The name of a known secret that has been masked.
    pub(super) fn secret_met(&self) -> Option<String> {
        let mut labels = self.counts.keys();
        let label = labels.find(|label| matches!(label, Label::Secret(_)))?;
        Some(self.redactor.name(*label).into())
    }

    fn advance(&mut self, bytes: &[u8], last: bool) -> Redacted<Vec<u8>> {
        self.advance_into(Vec::with_capacity(bytes.len() + CONTEXT), bytes, last)
    }

    fn advance_into(
        &mut self,
        mut output: Vec<u8>,
        mut bytes: &[u8],
        last: bool,
    ) -> Redacted<Vec<u8>> {
        loop {
            let (block, rest) = bytes.split_at(bytes.len().min(BLOCK));
            let last = last && rest.is_empty();
            self.text.extend_from_slice(block);
            self.scan(last);
            self.write(last, &mut output);
            if !last {
                self.forget();
            }
            if rest.is_empty() {
                return Redacted(output);
            }
            bytes = rest;
        }
    }

    fn scan(&mut self, last: bool) {
        let text = &self.text;
        let findings = &mut self.findings;
        if let Some(index) = self.redactor.index() {
            self.known.scan(index, text, last, findings);
        }
        self.shapes.scan(&self.redactor, text, last, findings);
        for (scan, pattern) in self.patterns.iter_mut().zip(&self.redactor.rules.patterns) {
            scan.scan(pattern, text, last, findings);
        }
    }

    fn write(&mut self, last: bool, output: &mut Vec<u8>) {
        for span in self.findings.take(&self.text, last) {
            let start = span.range.start;
            let end = span.range.end;
            if end <= self.written
                || (self.spares_names && self.redactor.spares(&self.text[start..end]))
            {
                continue;
            }
            let continues = start < self.written && self.last_mask == Some(span.label);
            (self.numbers).copy_to_mask(&self.text, self.written, &span.range, output);
            if span.label == Label::Mask {
                output.extend_from_slice(&self.text[start..end]);
            } else if !continues {
                for part in [MASK_START, self.redactor.name(span.label), "]"] {
                    output.extend_from_slice(part.as_bytes());
                }
                *self.counts.entry(span.label).or_default() += 1;
            }
            self.numbers.end_mask(&self.text[start..end], output);
            self.written = end;
            self.last_mask = Some(span.label);
        }
        self.last_mask
            .take_if(|_| self.written <= self.findings.decided());
        let end = if last {
            self.text.len()
        } else {
            (self.numbers).releasable(&self.text, self.findings.decided())
        };
        let end = end.max(self.written);
        self.numbers.copy(&self.text, self.written..end, output);
        self.written = end;
        if last {
            self.numbers.close(output);
        }
    }

    fn forget(&mut self) {
        let known = self.redactor.index().map(|_| &mut self.known);
        let oldest = (self.patterns.iter().map(PatternScan::oldest))
            .chain([self.written])
            .chain(known.as_deref().map(SecretScanner::oldest))
            .fold(
                self.findings.decided().min(self.shapes.oldest()),
                usize::min,
            );
        let count = oldest.saturating_sub(CONTEXT);
        self.text.drain(..count);
        self.written -= count;
        self.findings.shift(count);
        self.shapes.shift(count);
        self.numbers.shift(count);
        self.patterns.iter_mut().for_each(|scan| scan.shift(count));
        if let Some(known) = known {
            known.shift(count);
        }
    }
}
