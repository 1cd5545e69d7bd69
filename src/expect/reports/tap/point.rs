//! Reads a line such as `ok 3 - name # SKIP reason`.

use std::sync::LazyLock;

use regex::Regex;

/// Matches the time, or the timeout, that a runner notes after a test's name.
static TIME_NOTE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:^|\s)# (?:time=[0-9.]+m?s|timeout after [0-9]+s)(?: \{)?$";
    Regex::new(pattern).expect("a valid pattern")
});

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Directive {
    Skip,
    Todo,
}

/// The line that gives the result of one test or suite.
pub struct Point {
    pub is_ok: bool,
    pub number: Option<usize>,
    pub name: String,
    /// The name with its directive, for a runner that turns out not to have meant one.
    pub description: String,
    pub directive: Option<Directive>,
    /// Whether the line notes how long the test took, as Vitest's do.
    pub is_timed: bool,
    /// Whether its subtests may follow it, in braces.
    pub opens_brace: bool,
}

impl Point {
    pub fn parse(line: &str) -> Option<Self> {
        let (is_ok, rest) = match line.strip_prefix("not ") {
            Some(rest) => (false, rest.trim_start().strip_prefix("ok")?),
            None => (true, line.strip_prefix("ok")?),
        };
        if !is_at_word_end(rest) {
            return None;
        }
        let (number, rest) = split_number(rest.trim_start());
        let rest = rest.trim_start();
        let rest = rest.strip_prefix('-').unwrap_or(rest).trim_start();

        let (name, directive) = split_directive(rest, is_ok);
        let (name, note) = match TIME_NOTE.find(name) {
            Some(note) => name.split_at(note.start()),
            None => (name, ""),
        };
        let description = if directive.is_some() { rest } else { name };
        Some(Self {
            is_ok,
            number,
            name: unescape(name),
            description: unescape(description),
            directive,
            is_timed: note.contains("time="),
            opens_brace: rest.ends_with('{'),
        })
    }

    /// Removes the opening brace, once it has turned out to be no part of the name.
    pub fn remove_brace(&mut self) {
        for name in [&mut self.name, &mut self.description] {
            name.truncate(name.strip_suffix('{').unwrap_or(name).trim_end().len());
        }
    }
}

/// Whether the word that came before `rest` ends there.
fn is_at_word_end(rest: &str) -> bool {
    rest.chars()
        .next()
        .is_none_or(|next| next.is_whitespace() || next == '#')
}

/// Splits off the test's number, if the text starts with one.
fn split_number(text: &str) -> (Option<usize>, &str) {
    let rest = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let digits = &text[..text.len() - rest.len()];
    if digits.is_empty() || !is_at_word_end(rest) {
        return (None, text);
    }
    (Some(digits.parse().unwrap_or(usize::MAX)), rest)
}

/// Splits a description into the test's name and its directive.
fn split_directive(text: &str, is_ok: bool) -> (&str, Option<Directive>) {
    for (offset, _) in text.match_indices('#') {
        let before = &text[..offset];
        if let Some(directive) = directive_between(before, &text[offset + 1..], is_ok) {
            return (before.trim_end(), Some(directive));
        }
    }
    (text, None)
}

/// Reads the directive that the `#` between two texts starts. Few runners escape a `#` in a name,
/// so what could be either is read as the worse outcome.
fn directive_between(before: &str, after: &str, is_ok: bool) -> Option<Directive> {
    let word = after
        .trim_start()
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .next()?;
    let directive = match word.to_ascii_lowercase().as_str() {
        "todo" => Directive::Todo,
        "skip" | "skipped" => Directive::Skip,
        longer if is_ok && longer.starts_with("skip") => Directive::Skip,
        _ => return None,
    };
    let has_space_before = before.chars().next_back().is_none_or(char::is_whitespace);
    let has_space_after = after.starts_with(char::is_whitespace);
    let is_capitals = !word.chars().any(char::is_lowercase);
    let is_meant = if has_space_before {
        has_space_after || is_capitals || is_ok
    } else {
        is_ok && has_space_after && is_capitals && !before.ends_with('\\')
    };
    if is_meant { Some(directive) } else { None }
}

fn unescape(name: &str) -> String {
    name.trim().replace("\\#", "#")
}
