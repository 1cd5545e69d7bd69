//! Searches output for the patterns that show a step was blocked, and did not fail.
//!
//! The config and the messages call such a pattern a "signal".

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;

use super::output_lines::{OutputLine, last_lines};
use super::problem::Problem;
use crate::config::SignalKind;
use crate::support::text::{Sample, Text};

/// What `START` stands for in a built-in pattern: the start of a line, or a wrapper's
/// colon or quote.
const MESSAGE_START: &str = r#"(?:^\s*|[:=|>\]]\s*(?:b?["'`])?|[(\[,]\s*["'`])"#;

/// The agent pi reports a failed request in full, and prints this later if its next try worked.
const RECOVERY_NOTICE: &str = r#""type":"auto_retry_end","success":true"#;

/// Matches what a test runner puts before a message that it merely quotes.
static QUOTING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)\b(expect(ed|s)?|should|want(ed)?|assert(_\w+|equals?|in)?|passed)\b|^\s*(ok \d|test |\xe2\x9c[\x93\x94]|(left|right):)";
    pattern.parse().expect("a valid pattern")
});
/// How many bytes before a match are searched for [`QUOTING`].
const QUOTING_REACH: usize = 80;

static BUILT_IN: LazyLock<Vec<BlockedPattern>> = LazyLock::new(|| {
    let file: PatternFile =
        toml::from_str(include_str!("blocked_patterns.toml")).expect("valid built-in signals");
    file.rule.into_iter().map(PatternEntry::compile).collect()
});

/// The content of `blocked_patterns.toml`.
#[derive(Deserialize)]
struct PatternFile {
    rule: Vec<PatternEntry>,
}

#[derive(Deserialize)]
struct PatternEntry {
    name: String,
    kind: SignalKind,
    matches: String,
    #[serde(default)]
    retry: bool,
}

impl PatternEntry {
    fn compile(self) -> BlockedPattern {
        let source = format!("(?-u){}", self.matches.replace("START", MESSAGE_START));
        BlockedPattern {
            name: self.name,
            kind: self.kind,
            regex: source.parse().expect("a valid pattern"),
            is_retry_notice: self.retry,
        }
    }
}

/// A message which shows that the product was never really tried, such as a spent quota.
#[derive(Debug)]
pub struct BlockedPattern {
    pub name: String,
    pub kind: SignalKind,
    pub regex: Regex,
    /// Whether the message announces a retry. It then counts only as the last one before a timeout.
    pub is_retry_notice: bool,
}

/// Where a pattern comes from. A gate's own patterns count on any line, while the built-in ones
/// must not mistake a quoted or outdated message for a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PatternOrigin {
    Gate,
    BuiltIn,
}

/// A search for blocked patterns in what one failed command left behind.
pub struct PatternSearch {
    /// The gate's own patterns, which are tried first.
    pub gate_patterns: Vec<BlockedPattern>,
    pub uses_built_in: bool,
    pub timed_out: bool,
    /// Text that the step is meant to print, such as a refusal that it tests. It blocks nothing.
    pub expected_texts: Vec<String>,
}

impl PatternSearch {
    /// A search with only the built-in patterns, for a command that ended by itself.
    pub fn built_in_only() -> Self {
        Self {
            gate_patterns: Vec::new(),
            uses_built_in: true,
            timed_out: false,
            expected_texts: Vec::new(),
        }
    }

    /// Returns the block that the end of one of these streams shows.
    pub fn find_in_output(&self, streams: &[Text]) -> Option<Problem> {
        let lines_by_stream: Vec<_> = streams.iter().map(last_lines).collect();
        for origin in [PatternOrigin::Gate, PatternOrigin::BuiltIn] {
            for (stream, lines) in streams.iter().zip(&lines_by_stream) {
                if let Some((line, pattern)) = self.last_match(lines, origin) {
                    let message = format!("the output matches the signal `{}`", pattern.name);
                    let mut block = Problem::new(pattern.kind.into(), message);
                    block.sample = stream.sample_line_at(line.offset);
                    block.matched_pattern = Some(pattern.name.clone());
                    return Some(block);
                }
            }
        }
        None
    }

    /// Returns the first file's block, if every file shows one. A file that shows none failed for
    /// a reason of its own, which no other file excuses.
    pub fn find_in_every_file(&self, files: &[Text]) -> Option<Problem> {
        let mut blocks = Vec::new();
        for file in files {
            blocks.push(self.find_in_output(std::slice::from_ref(file))?);
        }
        let mut block = blocks.into_iter().next()?;
        block.message = block.message.replacen("the output", "a checked file", 1);
        block.sample = block.sample.and_then(Sample::detached);
        Some(block)
    }

    fn patterns(&self, origin: PatternOrigin) -> &[BlockedPattern] {
        match origin {
            PatternOrigin::Gate => &self.gate_patterns,
            PatternOrigin::BuiltIn if self.uses_built_in => &BUILT_IN,
            PatternOrigin::BuiltIn => &[],
        }
    }

    /// Finds the last line that shows a block, and the pattern that it matches.
    fn last_match<'l>(
        &self,
        lines: &'l [OutputLine],
        origin: PatternOrigin,
    ) -> Option<(&'l OutputLine, &BlockedPattern)> {
        let patterns = self.patterns(origin);
        let is_retry_detail = mark_retry_details(lines, patterns);
        // Indented lines and closing brackets belong to the message above them.
        let last_message = lines
            .iter()
            .rposition(|line| !line.text.starts_with([' ', '\t', '}']));

        for (index, line) in lines.iter().enumerate().rev() {
            if origin == PatternOrigin::BuiltIn && line.text.contains(RECOVERY_NOTICE) {
                break;
            }
            if is_retry_detail[index] {
                continue;
            }
            let Some(pattern) = matching_pattern(&line.text, patterns, origin) else {
                continue;
            };
            // A retry that was followed by anything but a timeout has recovered.
            let is_last_before_timeout = self.timed_out && Some(index) == last_message;
            if pattern.is_retry_notice && !is_last_before_timeout {
                continue;
            }
            if !self.is_expected(&line.text, pattern) {
                return Some((line, pattern));
            }
        }
        None
    }

    /// Whether the line holds a text that the step expects, and that itself matches the pattern.
    fn is_expected(&self, line: &str, pattern: &BlockedPattern) -> bool {
        self.expected_texts
            .iter()
            .any(|text| pattern.regex.is_match(text.as_bytes()) && line.contains(text.as_str()))
    }
}

/// Returns the first pattern that the line matches. Retry notices come before all others, because
/// a notice often repeats the error that it retries.
fn matching_pattern<'p>(
    line: &str,
    patterns: &'p [BlockedPattern],
    origin: PatternOrigin,
) -> Option<&'p BlockedPattern> {
    let retry_notices = patterns.iter().filter(|pattern| pattern.is_retry_notice);
    let others = patterns.iter().filter(|pattern| !pattern.is_retry_notice);
    retry_notices.chain(others).find(|pattern| {
        let Some(found) = pattern.regex.find(line.as_bytes()) else {
            return false;
        };
        origin == PatternOrigin::Gate || !is_quoted(line, found.start())
    })
}

fn is_quoted(line: &str, match_start: usize) -> bool {
    let before = &line.as_bytes()[match_start.saturating_sub(QUOTING_REACH)..match_start];
    QUOTING.is_match(before)
}

/// Says for each line whether it is indented under a retry notice. Such a line describes a failed
/// try, and not how the command ended.
fn mark_retry_details(lines: &[OutputLine], patterns: &[BlockedPattern]) -> Vec<bool> {
    let mut marks = Vec::new();
    let mut notice_indent = None;
    for OutputLine { text, .. } in lines {
        let indent = text.len() - text.trim_start().len();
        let is_detail = notice_indent.is_some_and(|notice| indent > notice);
        marks.push(is_detail);
        if !is_detail {
            let is_notice = patterns
                .iter()
                .any(|pattern| pattern.is_retry_notice && pattern.regex.is_match(text.as_bytes()));
            notice_indent = if is_notice { Some(indent) } else { None };
        }
    }
    marks
}
