//! Turns the end of a stream into plain lines that signals can be matched against.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::agent_event::AgentEvent;
use crate::support::text::{Text, plain};

/// How much of the end of a stream is read.
const TAIL_BYTES: u64 = 1 << 20;
/// How a line of Codex's own starts, which ends its echo of the prompt. `20` starts a timestamp.
const CODEX_LINE_STARTS: [&str; 5] = ["ERROR", "warning:", "codex", "thinking", "20"];

/// Matches an escape with any number of backslashes, since wrappers may have escaped it repeatedly.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\\+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([nrt"'/]))"#).expect("a valid pattern")
});

/// A line of output without colours or escapes.
pub struct OutputLine {
    /// The text has line breaks where a wrapper has escaped many lines into this one.
    pub text: String,
    pub kind: LineKind,
    /// Where the line starts in the stream.
    offset: u64,
    raw: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Text,
    /// An agent's JSON event without an error. The text holds only its type.
    Event,
    /// An agent's JSON event with an error. The text holds nothing that the agent read.
    ErrorEvent,
}

impl OutputLine {
    fn new(raw: &[u8], offset: u64) -> Self {
        let (text, kind) = match AgentEvent::parse(raw) {
            Some(event) if event.has_error => {
                (normalise(event.text.as_bytes()), LineKind::ErrorEvent)
            }
            Some(event) => (event.text, LineKind::Event),
            None => (normalise(raw), LineKind::Text),
        };
        Self {
            text: text.trim_end().to_owned(),
            kind,
            offset,
            raw: raw.to_vec(),
        }
    }

    /// Whether the line belongs to the message above it, as indented lines and closing brackets do.
    pub fn continues_message(&self) -> bool {
        self.kind == LineKind::Text && self.text.starts_with([' ', '\t', '}', ']'])
    }

    /// Says about where in the stream a passage of the text stands, so that it can be quoted.
    pub fn offset_of(&self, passage: &[u8]) -> u64 {
        // Words and spaces look the same before and after escapes are undone.
        let longest_words = passage
            .split(|byte| !byte.is_ascii_alphanumeric() && !b" _".contains(byte))
            .max_by_key(|words| words.len())
            .unwrap_or_default();
        let position =
            memchr::memmem::rfind(&self.raw, longest_words).filter(|&found| found < self.raw.len());
        self.offset + position.unwrap_or(0) as u64
    }
}

/// Returns the stream's last lines, without the empty ones.
///
/// The prompt that Codex echoes under its banner is left out too, because a prompt may
/// say anything.
pub fn last_lines(stream: &Text) -> Vec<OutputLine> {
    let mut offset = stream.len().saturating_sub(TAIL_BYTES);
    let tail = stream.read(offset..stream.len()).unwrap_or_default();
    let mut lines = Vec::new();
    let mut in_prompt = false;
    for raw_line in tail.split_inclusive(|byte| *byte == b'\n') {
        let line = OutputLine::new(raw_line, offset);
        in_prompt = if in_prompt {
            !is_codex_line(&line.text)
        } else {
            ends_with_codex_banner(&lines)
        };
        if !in_prompt && !line.text.is_empty() {
            lines.push(line);
        }
        offset += raw_line.len() as u64;
    }
    lines
}

fn is_codex_line(text: &str) -> bool {
    CODEX_LINE_STARTS
        .iter()
        .any(|start| text.starts_with(start))
}

fn ends_with_codex_banner(lines: &[OutputLine]) -> bool {
    matches!(lines, [.., rule, speaker] if rule.text == "--------" && speaker.text == "user")
}

/// Undoes escapes, straightens apostrophes and removes colours.
fn normalise(raw_line: &[u8]) -> String {
    let line = String::from_utf8_lossy(raw_line);
    let straightened = ESCAPE
        .replace_all(&line, unescape)
        .replace('\u{2019}', "'")
        // This is the same curly apostrophe, after it was escaped byte by byte.
        .replace("\u{e2}\u{80}\u{99}", "'");
    plain(straightened.as_bytes())
}

fn unescape(escape: &Captures) -> String {
    if let Some(hex) = escape.get(1).or(escape.get(2)) {
        let code = u32::from_str_radix(hex.as_str(), 16).ok();
        return code.and_then(char::from_u32).unwrap_or(' ').to_string();
    }
    match escape.get(3).map(|letter| letter.as_str()) {
        Some("n") => "\n".to_owned(),
        Some("r" | "t") | None => " ".to_owned(),
        Some(punctuation) => punctuation.to_owned(),
    }
}
