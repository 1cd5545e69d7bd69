//! Builds regular expressions for `ignore` that match the versions in a text and nothing else.
//!
//! `ignore` cuts out the whole match. So an expression spells out all the text around a version:
//! an edit there stops it from matching, and the edit still makes evidence stale.

use std::ops::Range;

use regex::Regex;

use crate::config::compile_regex;

/// Matches a version of any scheme, provided that a quote or the end of the line follows it.
pub const VERSION: &str = r"\d[\w.+-]*";
/// Matches a semantic version, also amid other text.
pub const SEMVER: &str = r"\d+\.\d+\.\d+(-[\w.]+)?(\+[\w.-]+)?";

/// The most bytes of the text that one expression may span.
const LONGEST_CONTEXT: usize = 1000;
/// `ignore` sees a file's byte order mark, so an expression for its first line must allow one.
const OPTIONAL_BOM: &str = r"\x{FEFF}?";

/// A part of a text that a version bump rewrites: a version, a part of one, or a release date.
#[derive(Clone)]
pub struct VersionSpan {
    pub range: Range<usize>,
    /// A regular expression for whatever may stand there.
    pattern: String,
    /// Whether the rest of the line is what identifies it, as a marker or a `path = …` does.
    needs_line_end: bool,
}

impl VersionSpan {
    /// The first match of `pattern` within a part of `text`.
    pub fn find(text: &str, within: Range<usize>, pattern: &str) -> Option<Self> {
        let part = text.get(within.clone())?;
        let found = Regex::new(pattern).ok()?.find(part)?;
        Some(Self {
            range: within.start + found.start()..within.start + found.end(),
            pattern: pattern.to_owned(),
            needs_line_end: false,
        })
    }

    /// Makes the span's expression spell out the rest of its line too.
    pub fn with_line_end(self) -> Self {
        Self {
            needs_line_end: true,
            ..self
        }
    }
}

/// Expressions that together match every span, or `None` if some span cannot be told from the
/// rest of the text.
pub fn expressions(text: &str, spans: &[VersionSpan]) -> Option<Vec<String>> {
    let mut spans = spans.to_vec();
    spans.sort_by_key(|span| span.range.start);
    spans.dedup_by(|later, earlier| later.range.start < earlier.range.end);

    // This works from the end, since an expression reaches back and may take in earlier spans.
    let mut remaining = spans.as_slice();
    let mut expressions = Vec::new();
    while !remaining.is_empty() {
        let (expression, before) = expression_for_last(text, remaining, &spans)?;
        expressions.push(expression);
        remaining = before;
    }
    Some(expressions)
}

/// Builds an expression for the last of the `remaining` spans, taking in one earlier line after
/// another until it matches nothing but versions. Also returns the spans that lie before it.
fn expression_for_last<'a>(
    text: &str,
    remaining: &'a [VersionSpan],
    all_spans: &[VersionSpan],
) -> Option<(String, &'a [VersionSpan])> {
    let last = remaining.last()?;
    let end = if last.needs_line_end {
        line_end(text, last.range.end)
    } else {
        last.range.end
    };
    let mut start = line_start(text, last.range.start);
    while end - start <= LONGEST_CONTEXT {
        let first_within = remaining.partition_point(|span| span.range.start < start);
        let (before, within) = remaining.split_at(first_within);
        let passage = PassagePattern::new(text, start..end, within);
        if passage.is_distinctive {
            let bom = if start == 0 { OPTIONAL_BOM } else { "" };
            let expression = format!("(?m)^{bom}{}", passage.pattern);
            if matches_only(&expression, text, all_spans) {
                return Some((expression, before));
            }
        }
        if start == 0 {
            return Some((format!(r"\A{OPTIONAL_BOM}{}", passage.pattern), before));
        }
        start = line_start(text, start - 1);
    }
    None
}

/// A regular expression for one passage of a text, in which only the versions may vary.
#[derive(Default)]
struct PassagePattern {
    pattern: String,
    /// Whether the passage has a word besides `version`. If it has none, the expression could also
    /// match a dependency that is added later.
    is_distinctive: bool,
}

impl PassagePattern {
    fn new(text: &str, range: Range<usize>, spans: &[VersionSpan]) -> Self {
        let mut passage = Self::default();
        let mut position = range.start;
        for span in spans {
            passage.push_literal(&text[position..span.range.start]);
            passage.pattern.push_str(&span.pattern);
            position = span.range.end;
        }
        passage.push_literal(&text[position..range.end]);
        passage
    }

    fn push_literal(&mut self, text: &str) {
        let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        self.is_distinctive |= words.any(|word| !["", "v", "version"].contains(&word));
        self.pattern.push_str(&literal(text));
    }
}

/// Whether the expression matches at all, and each match has one of the spans on its last line.
pub fn matches_only(pattern: &str, text: &str, spans: &[VersionSpan]) -> bool {
    let Ok(regex) = compile_regex(pattern) else {
        return false;
    };
    regex.is_match(text.as_bytes())
        && regex.find_iter(text.as_bytes()).all(|found| {
            let last_line = line_start(text, found.end()).max(found.start())..found.end();
            spans
                .iter()
                .any(|span| last_line.start <= span.range.start && span.range.end <= last_line.end)
        })
}

pub fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

fn line_end(text: &str, offset: usize) -> usize {
    text[offset..]
        .find('\n')
        .map_or(text.len(), |length| offset + length)
}

/// An expression for exactly this text, written to be easy to read in a config.
pub fn literal(text: &str) -> String {
    regex::escape(text)
        .replace(r"\-", "-")
        .replace('\n', r"\n")
        // `ignore` is a template, in which `{%` would open a tag.
        .replace("{%", r"{\x25")
}

/// An expression for any one of these texts.
pub fn any_of<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let choices: Vec<_> = texts.into_iter().map(literal).collect();
    format!("({})", choices.join("|"))
}
