//! Runs the scanners over bytes as they arrive, and writes the masks.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::thread;

use super::findings::{CONTEXT, Findings, Label};
use super::known::SecretScanner;
use super::numbers::Numbers;
use super::pattern::PatternScan;
use super::shapes::ShapeScan;
use super::{MASK_START, Redacted, Redactor, Tally};

/// Input is scanned in blocks that fit the processor's cache.
const BLOCK: usize = 32 << 10;
/// The least input that is worth a thread, and how far before its share that thread starts.
const SHARE: usize = 256 << 10;
pub(super) const RUN_UP: usize = 8 << 10;

pub(super) static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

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

/// A piece of text that was redacted before the text in front of it.
pub(super) struct Guess {
    start: Stream,
    output: Redacted<Vec<u8>>,
    end: Stream,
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
        match bytes.len() / SHARE {
            0 | 1 => self.advance(bytes, false),
            shares => self.advance_in_shares(bytes, shares.min(*THREADS), RUN_UP),
        }
    }

    /// Gives each later share to another thread.
    pub fn advance_in_shares(
        &mut self,
        bytes: &[u8],
        shares: usize,
        run_up: usize,
    ) -> Redacted<Vec<u8>> {
        let cut = |share: usize| bytes.len() * share / shares;
        thread::scope(|scope| {
            let helpers: Vec<_> = (1..shares)
                .map(|share| {
                    let (before, own) = bytes[..cut(share + 1)].split_at(cut(share));
                    let fresh = self.fresh();
                    let before = &before[before.len().saturating_sub(run_up)..];
                    let helper = thread::Builder::new()
                        .spawn_scoped(scope, move || fresh.guess(before, own));
                    (own, helper)
                })
                .collect();
            let mut output = self.advance_into(
                Vec::with_capacity(bytes.len() + CONTEXT),
                &bytes[..cut(1)],
                false,
            );
            for (own, helper) in helpers {
                let guess = helper.ok().and_then(|helper| helper.join().ok());
                output.0.extend_from_slice(&self.push_guessed(own, guess));
            }
            output
        })
    }

    /// Redacts `own` ahead of its turn, from the state that the end of the text before it leads to.
    pub(super) fn guess(&self, before: &[u8], own: &[u8]) -> Guess {
        let mut end = self.fresh();
        end.advance(before, false);
        end.counts.clear();
        Guess {
            start: end.clone(),
            output: end.advance(own, false),
            end,
        }
    }

    /// A guess at `own` counts only if it started exactly where this stream stands.
    pub(super) fn push_guessed(&mut self, own: &[u8], guess: Option<Guess>) -> Redacted<Vec<u8>> {
        let Some(guess) = guess.filter(|guess| self.stands_like(&guess.start)) else {
            return self.advance(own, false);
        };
        for (label, count) in std::mem::replace(self, guess.end).counts {
            *self.counts.entry(label).or_default() += count;
        }
        guess.output
    }

    fn stands_like(&self, other: &Self) -> bool {
        (&self.text, self.written, self.last_mask) == (&other.text, other.written, other.last_mask)
            && (&self.findings, &self.known) == (&other.findings, &other.known)
            && (&self.shapes, &self.patterns) == (&other.shapes, &other.patterns)
            && self.numbers == other.numbers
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
