//! Turns the end of a stream into plain lines that blocked patterns can be matched against.

use std::sync::LazyLock;

use regex::{Captures, Regex};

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
    /// Where the raw line that this one comes from starts in the stream.
    pub offset: u64,
    pub text: String,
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
        // A wrapper may have escaped many lines into one.
        for text in normalise(raw_line).lines().map(str::trim_end) {
            in_prompt = if in_prompt {
                !is_codex_line(text)
            } else {
                ends_with_codex_banner(&lines)
            };
            if !in_prompt && !text.is_empty() {
                let text = text.to_owned();
                lines.push(OutputLine { offset, text });
            }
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
