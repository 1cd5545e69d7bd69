//! Redacts bytes as they arrive, and writes the masks.

use std::io::{self, Read};
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use super::announcements::Announcements;
use super::findings::{CONTEXT, Findings, Label, MASK_START, Span, Tally};
use super::json::NumberFinder;
use super::redacted::Redacted;
use super::rules::Rules;
use super::search::Author;

/// How much input is scanned at once.
const BLOCK: usize = 2 << 20;
/// The most that is held back for the sake of one match.
const LONGEST_MATCH: usize = 1 << 20;

/// Why a filter ended before its input did.
pub enum Stopped<E> {
    Reading(io::Error),
    Writing(E),
}

/// Redacts bytes that arrive in pieces. A line comes out once it is finished, unless it may hold
/// the start of a secret that the next lines complete.
pub struct Stream {
    pub(super) rules: Arc<Rules>,
    author: Author,
    /// The input that is held back, after the context that has been written already.
    text: Vec<u8>,
    /// How much of `text` has been written or masked.
    written: usize,
    announcements: Announcements,
    /// The mask that the output ends in, if it does.
    last_mask: Option<Label>,
    tally: Tally,
}

impl Stream {
    pub(super) fn new(rules: Arc<Rules>, author: Author) -> Self {
        Self {
            rules,
            author,
            text: Vec::new(),
            written: 0,
            announcements: Announcements::default(),
            last_mask: None,
            tally: Tally::new(),
        }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Redacted<Vec<u8>> {
        self.learn_announced(bytes);
        let mut output = Vec::with_capacity(bytes.len());
        let last_block = self.take_blocks(bytes, &mut output);
        match memchr::memrchr2(b'\n', b'\r', last_block) {
            Some(at) if last_block.len() - at <= CONTEXT => {
                let line_end = self.text.len() - last_block.len() + at + 1;
                self.release(line_end, line_end, &mut output);
            }
            _ if self.text.len() > self.written + 2 * CONTEXT => {
                self.release_all_but_context(&mut output)
            }
            _ => {}
        }
        Redacted(output)
    }

    /// Releases what was held back. Whatever is pushed afterwards is a new text.
    pub fn finish(&mut self) -> Redacted<Vec<u8>> {
        self.redact(&[])
    }

    /// Redacts up to the end of the input. A read takes what is there, so nothing waits.
    pub fn filter<E>(
        self,
        reader: impl Read + Send + 'static,
        mut write: impl FnMut(&Redacted<Vec<u8>>) -> Result<(), E>,
    ) -> Result<(), Stopped<E>> {
        // The next block is redacted while this thread writes the last one. After a failed write,
        // nobody waits for the other thread, whose input may never end.
        let (sender, blocks) = mpsc::sync_channel(1);
        let redacting = thread::Builder::new()
            .spawn(move || self.send_blocks(reader, &sender))
            .map_err(Stopped::Reading)?;
        for block in blocks {
            write(&block).map_err(Stopped::Writing)?;
        }
        let ended = redacting
            .join()
            .unwrap_or_else(|panic| resume_unwind(panic));
        ended.map_err(Stopped::Reading)
    }

    /// Sends the redacted input until it ends, or nobody receives it.
    fn send_blocks(
        mut self,
        mut reader: impl Read,
        sender: &SyncSender<Redacted<Vec<u8>>>,
    ) -> io::Result<()> {
        let mut buffer = vec![0; BLOCK];
        loop {
            let (block, is_last) = match reader.read(&mut buffer) {
                Ok(0) => (self.finish(), true),
                Ok(length) => (self.push(&buffer[..length]), false),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            };
            if sender.send(block).is_err() || is_last {
                return Ok(());
            }
        }
    }

    /// What has been masked so far.
    pub fn tally(&self) -> Tally {
        self.tally.clone()
    }

    pub(super) fn add_to(&self, tally: &mut Tally) {
        for (name, count) in &self.tally {
            *tally.entry(name.clone()).or_default() += count;
        }
    }

    /// Redacts the last bytes of a text.
    pub(super) fn redact(&mut self, bytes: &[u8]) -> Redacted<Vec<u8>> {
        self.redact_part(bytes, 0..bytes.len())
    }

    pub(super) fn redact_text(&mut self, text: &str) -> Redacted<String> {
        Redacted(String::from_utf8_lossy(&self.redact(text.as_bytes())).into_owned())
    }

    /// Redacts `bytes[part]`, with the bytes around it as context, and ends the text.
    pub(super) fn redact_part(&mut self, bytes: &[u8], part: Range<usize>) -> Redacted<Vec<u8>> {
        self.learn_announced(bytes);
        self.learn_announced(b"\n");
        let mut output = Vec::with_capacity(part.len());
        self.text.extend_from_slice(&bytes[..part.start]);
        self.written += part.start;
        self.take_blocks(&bytes[part.clone()], &mut output);
        let end = self.text.len();
        self.text.extend_from_slice(&bytes[part.end..]);
        let findings = self.rules.scan(&self.text, self.author);
        self.write(&findings.spans, end, &mut output);
        self.text.clear();
        self.written = 0;
        self.last_mask = None;
        Redacted(output)
    }

    /// Takes in the bytes, and returns their last block, which has not been scanned yet.
    fn take_blocks<'a>(&mut self, mut bytes: &'a [u8], output: &mut Vec<u8>) -> &'a [u8] {
        while bytes.len() > BLOCK {
            let (block, rest) = bytes.split_at(BLOCK);
            self.text.extend_from_slice(block);
            self.release_all_but_context(output);
            bytes = rest;
        }
        self.text.extend_from_slice(bytes);
        bytes
    }

    fn release_all_but_context(&mut self, output: &mut Vec<u8>) {
        self.release(self.text.len(), self.text.len() - CONTEXT, output);
    }

    /// Scans `text[..scanned]`, and writes as much of `text[..limit]` as later input cannot change.
    fn release(&mut self, scanned: usize, limit: usize, output: &mut Vec<u8>) {
        let findings = self.rules.scan(&self.text[..scanned], self.author);
        let mut end = decided_end(&findings, self.written..limit, scanned);
        if end + LONGEST_MATCH < limit {
            end = limit;
        }
        self.write(&findings.spans, end, output);
        self.forget();
    }

    fn learn_announced(&mut self, bytes: &[u8]) {
        if self.author == Author::Pretag {
            return;
        }
        for secret in self.announcements.read(bytes) {
            if !self.rules.knows(&secret) {
                Arc::make_mut(&mut self.rules).learn(&secret);
            }
        }
    }

    /// Writes the text up to `end`, with a mask for each span that starts before that.
    fn write(&mut self, spans: &[Span], end: usize, output: &mut Vec<u8>) {
        let mut numbers = NumberFinder::default();
        // The end and the closing quote of the JSON number that is being written as a string.
        let mut open_number: Option<(usize, String)> = None;
        for span in spans.iter().take_while(|span| span.range.start < end) {
            if span.range.end <= self.written {
                continue;
            }
            if let Some((number_end, quote)) =
                open_number.take_if(|(number_end, _)| *number_end <= span.range.start)
            {
                self.copy_up_to(number_end, output);
                output.extend_from_slice(quote.as_bytes());
            }
            if open_number.is_none()
                && let Some(number) = numbers.number_around(&self.text, &span.range)
                && number.range.start >= self.written
            {
                self.copy_up_to(number.range.start, output);
                output.extend_from_slice(number.quote.as_bytes());
                open_number = Some((number.range.end, number.quote));
            }
            self.write_mask(span, output);
        }
        if let Some((number_end, quote)) = open_number {
            self.copy_up_to(number_end.min(end), output);
            output.extend_from_slice(quote.as_bytes());
        }
        self.copy_up_to(end, output);
    }

    fn write_mask(&mut self, span: &Span, output: &mut Vec<u8>) {
        let continues_last_mask =
            span.range.start < self.written && self.last_mask == Some(span.label);
        self.copy_up_to(span.range.start, output);
        if !continues_last_mask {
            let name = self.rules.name(span.label);
            output.extend_from_slice(format!("{MASK_START}{name}]").as_bytes());
            *self.tally.entry(name.to_owned()).or_default() += 1;
        }
        self.written = span.range.end;
        self.last_mask = Some(span.label);
    }

    fn copy_up_to(&mut self, end: usize, output: &mut Vec<u8>) {
        if self.written < end {
            output.extend_from_slice(&self.text[self.written..end]);
            self.written = end;
            self.last_mask = None;
        }
    }

    /// Drops the text that is no longer needed as context, at the start of a line if possible.
    fn forget(&mut self) {
        let oldest = self.written.saturating_sub(CONTEXT);
        let line_start = memchr::memrchr(b'\n', &self.text[..oldest]).map_or(0, |at| at + 1);
        let count = if oldest - line_start < CONTEXT {
            line_start
        } else {
            oldest
        };
        self.text.drain(..count);
        self.written -= count;
    }
}

/// How much of the `pending` text may be written: not an unfinished match, and not half of a span.
fn decided_end(findings: &Findings, pending: Range<usize>, scanned: usize) -> usize {
    let unfinished = findings.first_unfinished(pending.start, scanned);
    let mut end = unfinished.unwrap_or(pending.end).min(pending.end);
    for span in findings.spans.iter().rev() {
        if span.range.start < end && end < span.range.end {
            end = span.range.start;
        }
    }
    end
}
