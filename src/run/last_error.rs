//! Finds a program's own last error, and says whether it is a signal.
//!
//! A provider's words elsewhere in the output prove nothing: they may be a test's source, a mock's
//! log, a file that an agent read, or an error from which the program recovered.

use std::ops::Range;

use super::blocked_patterns::{BUILT_IN, BlockedPattern};
use super::output_lines::{LineKind, OutputLine, last_lines};
use super::problem::Problem;
use crate::support::text::{Sample, Text};

/// How many messages may follow the error of a program that gave up, such as advice on what to do.
const MESSAGES_AFTER_ERROR: usize = 5;
/// How many bytes at the start of a line, and before a signal, are searched for a word that quotes it.
const QUOTING_REACH: usize = 80;
/// A step expects a signal if its expected text has at least this many bytes in common with it.
const EXPECTED_OVERLAP: usize = 10;

/// How the program whose output is searched came to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProgramEnd {
    /// It exited with 0, so an error counts only if it stands in place of the program's answer.
    Success,
    /// It ran out of time, so an error counts only if nothing came after it.
    Timeout,
    /// It exited with an error, or its end says nothing about its output.
    Other,
}

/// A search for signals in what one command left behind.
pub struct SignalSearch {
    /// The gate's own patterns, which are tried first.
    pub gate_patterns: Vec<BlockedPattern>,
    pub uses_built_in: bool,
    /// Text that the step is meant to print, such as a refusal that it tests. It blocks nothing.
    pub expected_texts: Vec<String>,
}

/// What a stream ends with.
enum LastError {
    Signal(Problem),
    /// A check of the script's own failed.
    Assertion,
    /// The stream ends with another error, or with none.
    Other,
}

impl SignalSearch {
    pub fn built_in_only() -> Self {
        Self {
            gate_patterns: Vec::new(),
            uses_built_in: true,
            expected_texts: Vec::new(),
        }
    }

    /// Returns the block that the last error in these streams shows. Stdout comes first.
    pub fn find_in_output(&self, streams: &[Text], end: ProgramEnd) -> Option<Problem> {
        let mut block = None;
        for stream in streams.iter().filter(|stream| !stream.is_empty()) {
            match self.last_error(stream, end) {
                LastError::Signal(found) => block = block.or(Some(found)),
                LastError::Assertion => return None,
                LastError::Other => {}
            }
            // A program that answered on stdout and succeeded has only its log on stderr.
            if end == ProgramEnd::Success {
                break;
            }
        }
        block
    }

    /// Returns the first file's block, if every file shows one. A file that shows none failed for
    /// a reason of its own, which no other file excuses.
    pub fn find_in_every_file(&self, files: &[Text]) -> Option<Problem> {
        let mut blocks = Vec::new();
        for file in files {
            blocks.push(self.find_in_output(std::slice::from_ref(file), ProgramEnd::Other)?);
        }
        let mut block = blocks.into_iter().next()?;
        block.message = block.message.replacen("the output", "a checked file", 1);
        block.sample = block.sample.and_then(Sample::detached);
        Some(block)
    }

    /// Reads the stream's messages backwards, until one shows how the program ended.
    fn last_error(&self, stream: &Text, end: ProgramEnd) -> LastError {
        let shapes = &BUILT_IN.lines;
        let lines = last_lines(stream);
        let messages = lines.chunk_by(|_, next| next.continues_message());
        let mut plain_messages = 0;
        for (messages_after, message) in messages.rev().enumerate() {
            let head = &message[0];
            if shapes.retry.matches(&head.text)
                && (end != ProgramEnd::Timeout || messages_after > 0)
            {
                break;
            }
            if head.kind == LineKind::Event {
                if shapes.progress.matches(&head.text) {
                    break;
                }
                continue;
            }
            if let Some(block) = self.find_in_message(message, stream) {
                return LastError::Signal(block);
            }
            if head.kind == LineKind::ErrorEvent {
                break;
            }
            if shapes.epilogue.matches(&head.text) {
                continue;
            }
            if shapes.assertion.matches(&head.text) {
                return LastError::Assertion;
            }
            plain_messages += 1;
            if shapes.error.matches(&head.text)
                || end != ProgramEnd::Other
                || plain_messages > MESSAGES_AFTER_ERROR
            {
                break;
            }
        }
        LastError::Other
    }

    /// Searches one message, which is a line and the lines that are indented under it.
    fn find_in_message(&self, mut message: &[OutputLine], stream: &Text) -> Option<Problem> {
        // The details of a failed assertion are the values that it compared.
        if BUILT_IN.lines.quoting.matches(&message[0].text) {
            message = &message[..1];
        }
        for pattern in self.patterns() {
            for line in message {
                if let Some(passage) = self.find_in_line(&line.text, pattern) {
                    let message = format!("the output matches the signal `{}`", pattern.name);
                    let mut block = Problem::new(pattern.kind.into(), message);
                    block.sample = stream.sample_line_at(line.offset_of(passage));
                    block.matched_pattern = Some(pattern.name.as_str().into());
                    return Some(block);
                }
            }
        }
        None
    }

    fn patterns(&self) -> impl Iterator<Item = &BlockedPattern> {
        let built_in: &[_] = if self.uses_built_in {
            &BUILT_IN.signals
        } else {
            &[]
        };
        self.gate_patterns.iter().chain(built_in)
    }

    /// Returns the passage that matches the pattern, if it is in the program's own words.
    fn find_in_line<'t>(&self, text: &'t str, pattern: &BlockedPattern) -> Option<&'t [u8]> {
        // A wrapper may have escaped many lines into one.
        for line in text.lines() {
            if let Some(found) = pattern.regex.find(line.as_bytes())
                && !is_quoted(line, found.start())
                && !self.is_expected(line, found.range())
            {
                return Some(found.as_bytes());
            }
        }
        None
    }

    /// Whether the step asks for the passage, or for a text on its line that is a signal itself.
    fn is_expected(&self, line: &str, passage: Range<usize>) -> bool {
        self.expected_texts.iter().any(|text| {
            let Some(start) = line.find(text.as_str()) else {
                return false;
            };
            let overlap = passage.start.max(start)..passage.end.min(start + text.len());
            overlap.len() >= EXPECTED_OVERLAP
                || self
                    .patterns()
                    .any(|pattern| pattern.regex.is_match(text.as_bytes()))
        })
    }
}

/// Whether a test runner says in this stream that a test failed.
pub fn shows_failed_test(stream: &Text) -> bool {
    // What an event or a wrapper holds in escaped lines is not the step's own summary.
    last_lines(stream)
        .iter()
        .filter(|line| line.kind == LineKind::Text)
        .filter_map(|line| line.text.lines().next())
        .any(|line| BUILT_IN.lines.failed_test.matches(line))
}

/// Whether the line is not the program's own, or a test quotes the passage that starts here.
fn is_quoted(line: &str, passage_start: usize) -> bool {
    let shapes = &BUILT_IN.lines;
    let before = &line.as_bytes()[..passage_start];
    let line_start = &before[..before.len().min(QUOTING_REACH)];
    let just_before = &before[before.len().saturating_sub(QUOTING_REACH)..];
    shapes.foreign.matches(line)
        || shapes.quoting.matches(line_start)
        || shapes.quoting.matches(just_before)
}
