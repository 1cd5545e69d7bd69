//! Expressions for `ignore` that match chosen places of a text and no others.
//!
//! `ignore` cuts out the whole match. So all that surrounds a place is spelled out: an edit there
//! ends the match, and still counts.

use std::ops::Range;

use crate::config::expression;

/// A version of any scheme, where a quote or the line's end follows it.
pub const VERSION: &str = r"\d[\w.+-]*";
/// For a version amid other text.
pub const SEMVER: &str = r"\d+\.\d+\.\d+(-[\w.]+)?(\+[\w.-]+)?";

const LONGEST_CONTEXT: usize = 1000;

/// A place that a bump rewrites.
#[derive(Clone)]
pub struct Spot {
    pub span: Range<usize>,
    /// An expression for what may stand there.
    pub shape: String,
    /// Whether the rest of its line says what it is, as a marker or a `path` does.
    pub needs_line_end: bool,
}

impl Spot {
    /// The first text of this shape within a part of `text`.
    pub fn find(text: &str, within: Range<usize>, shape: &str) -> Option<Self> {
        let part = text.get(within.clone())?;
        let found = regex::Regex::new(shape).ok()?.find(part)?;
        Some(Self {
            span: within.start + found.start()..within.start + found.end(),
            shape: shape.to_owned(),
            needs_line_end: false,
        })
    }

    pub fn with_line_end(self) -> Self {
        Self {
            needs_line_end: true,
            ..self
        }
    }
}

/// `None` if some spot cannot be told from the rest of the text.
pub fn expressions(text: &str, spots: &[Spot]) -> Option<Vec<String>> {
    let mut spots = spots.to_vec();
    spots.sort_by_key(|spot| spot.span.start);
    spots.dedup_by(|later, earlier| later.span.start < earlier.span.end);
    // From the end, since an expression reaches back and may take earlier spots with it.
    let mut left = spots.as_slice();
    let mut found = Vec::new();
    while let Some(last) = left.last() {
        let rest = text[last.span.end..].split('\n').next()?;
        let end = last.span.end + if last.needs_line_end { rest.len() } else { 0 };
        let mut start = line_start(text, last.span.start);
        loop {
            if end - start > LONGEST_CONTEXT {
                return None;
            }
            let (before, within) = left.split_at(left.partition_point(|s| s.span.start < start));
            let (body, is_telling) = spell(text, start..end, within);
            let pattern = match (start, is_telling) {
                (0, true) => format!(r"(?m)^\x{{FEFF}}?{body}"),
                _ => format!("(?m)^{body}"),
            };
            if is_telling && matches_only(&pattern, text, &spots) {
                found.push(pattern);
            } else if start == 0 {
                found.push(format!(r"\A\x{{FEFF}}?{body}"));
            } else {
                start = line_start(text, start - 1);
                continue;
            }
            left = before;
            break;
        }
    }
    Some(found)
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// An expression for this very text. `ignore` is a template, in which `{%` would open a tag.
pub fn literal(text: &str) -> String {
    let escaped = regex::escape(text).replace(r"\-", "-").replace('\n', r"\n");
    escaped.replace("{%", r"{\x25")
}

/// An expression for any one of these texts.
pub fn any_of<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    format!(
        "({})",
        texts.into_iter().map(literal).collect::<Vec<_>>().join("|")
    )
}

/// Also says whether it holds a word besides `version`, which a later dependency may have too.
fn spell(text: &str, range: Range<usize>, spots: &[Spot]) -> (String, bool) {
    let mut body = String::new();
    let mut is_telling = false;
    let mut from = range.start;
    let places = spots.iter().map(|spot| (spot.span.clone(), &*spot.shape));
    for (span, shape) in places.chain([(range.end..range.end, "")]) {
        let between = &text[from..span.start];
        let mut words = between.split(|c: char| !c.is_alphanumeric() && c != '_');
        is_telling |= words.any(|word| !["", "v", "version"].contains(&word));
        body += &(literal(between) + shape);
        from = span.end;
    }
    (body, is_telling)
}

/// Whether it matches, and each match ends on a line with a spot that it covers.
pub fn matches_only(pattern: &str, text: &str, spots: &[Spot]) -> bool {
    let Ok(pattern) = expression(pattern) else {
        return false;
    };
    let mut matches = pattern.find_iter(text.as_bytes()).peekable();
    matches.peek().is_some()
        && matches.all(|found| {
            let last_line = line_start(text, found.end()).max(found.start());
            spots
                .iter()
                .any(|spot| last_line <= spot.span.start && spot.span.end <= found.end())
        })
}
