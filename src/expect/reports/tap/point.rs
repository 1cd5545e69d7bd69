//! Reads a line such as `ok 3 - name # SKIP reason`.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Directive {
    Skip,
    Todo,
}

pub struct Point {
    pub is_ok: bool,
    pub number: Option<usize>,
    pub name: String,
    /// The name with its directive, for a runner that turns out not to have meant one.
    pub description: String,
    pub directive: Option<Directive>,
    pub is_timed: bool,
    /// Whether its subtests may follow it, in braces.
    pub opens_brace: bool,
}

impl Point {
    pub fn parse(line: &str) -> Option<Self> {
        static NOTE: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?:^|\s)# (?:(?<time>time=)[0-9.]+m?s|timeout after [0-9]+s)(?: \{)?$";
            Regex::new(pattern).expect("a valid pattern")
        });
        let (is_ok, rest) = match line.strip_prefix("not ") {
            Some(rest) => (false, rest.trim_start().strip_prefix("ok")?),
            None => (true, line.strip_prefix("ok")?),
        };
        let ends_word = |rest: &str| {
            rest.chars()
                .next()
                .is_none_or(|c| c.is_whitespace() || c == '#')
        };
        if !ends_word(rest) {
            return None;
        }
        let rest = rest.trim_start();
        let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let (digits, rest) = if ends_word(after_digits) {
            rest.split_at(rest.len() - after_digits.len())
        } else {
            ("", rest)
        };
        let rest = rest.trim_start();
        let rest = rest.strip_prefix('-').unwrap_or(rest).trim_start();
        let directive = directive(rest, is_ok);
        let name = directive.map_or(rest, |(at, _)| rest[..at].trim_end());
        let note = NOTE.captures(name);
        let name = &name[..note
            .as_ref()
            .map_or(name.len(), |note| note.get_match().start())];
        Some(Self {
            is_ok,
            number: (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX)),
            name: unescape(name),
            description: unescape(directive.map_or(name, |_| rest)),
            directive: directive.map(|(_, directive)| directive),
            is_timed: note.is_some_and(|note| note.name("time").is_some()),
            opens_brace: rest.ends_with('{'),
        })
    }

    /// The brace turns out to be no part of the name.
    pub fn close_brace(&mut self) {
        for name in [&mut self.name, &mut self.description] {
            name.truncate(name.strip_suffix('{').unwrap_or(name).trim_end().len());
        }
    }
}

/// Few runners escape a `#` in a name, so what could be either is read as the worse outcome.
fn directive(text: &str, is_ok: bool) -> Option<(usize, Directive)> {
    text.match_indices('#').find_map(|(at, _)| {
        let before = &text[..at];
        let after = &text[at + 1..];
        let word = after
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()?;
        let directive = match &*word.to_ascii_lowercase() {
            "todo" => Directive::Todo,
            "skip" | "skipped" => Directive::Skip,
            longer if is_ok && longer.starts_with("skip") => Directive::Skip,
            _ => return None,
        };
        let space_before = before.chars().next_back().is_none_or(char::is_whitespace);
        let space_after = after.starts_with(char::is_whitespace);
        let is_capitals = !word.chars().any(char::is_lowercase);
        let is_meant = if space_before {
            space_after || is_capitals || is_ok
        } else {
            is_ok && space_after && is_capitals && !before.ends_with('\\')
        };
        is_meant.then_some((at, directive))
    })
}

fn unescape(name: &str) -> String {
    name.trim().replace("\\#", "#")
}
