//! Tells a blocked step from a failed one, by what it printed last.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

use super::problem::Problem;
use crate::config::SignalKind;
use crate::support::text::{Sample, Text, plain};

/// How much of the end of each stream is examined.
const TAIL: u64 = 1 << 20;
const START: &str = r#"(?:^\s*|[:=|>\]]\s*(?:b?["'`])?|[(\[,]\s*["'`])"#;

#[derive(Debug)]
pub struct Rule {
    pub name: String,
    pub kind: SignalKind,
    pub expression: regex::bytes::Regex,
    pub is_retry: bool,
}

static BUILT_IN: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Data {
        rule: Vec<Written>,
    }
    #[derive(Deserialize)]
    struct Written {
        name: String,
        kind: SignalKind,
        matches: String,
        #[serde(default)]
        retry: bool,
    }
    let data: Data =
        toml::from_str(include_str!("blocked_patterns.toml")).expect("valid built-in signals");
    let compile = |written: Written| Rule {
        expression: format!("(?-u){}", written.matches.replace("START", START))
            .parse()
            .expect("a valid pattern"),
        name: written.name,
        kind: written.kind,
        is_retry: written.retry,
    };
    data.rule.into_iter().map(compile).collect()
});

/// What a test runner puts before a message that it merely quotes.
static QUOTING: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)\b(expect(ed|s)?|should|want(ed)?|assert(_\w+|equals?|in)?|passed)\b|^\s*(ok \d|test |\xe2\x9c[\x93\x94]|(left|right):)";
    pattern.parse().expect("a valid pattern")
});

/// pi reports a failed request in full, and says only later that the next try worked.
const RECOVERED: &str = r#""type":"auto_retry_end","success":true"#;

pub struct Examination<'a> {
    /// The gate's own rules, which come first.
    pub own: &'a [Rule],
    pub built_in: bool,
    pub timed_out: bool,
    /// Text that the step is meant to print, such as a refusal that it tests.
    pub awaited: &'a [String],
}

impl Examination<'_> {
    pub fn of(&self, streams: &[Text]) -> Option<Problem> {
        let lines: Vec<_> = streams
            .iter()
            .map(|stream| (stream, lines(stream)))
            .collect();
        let built_in = || if self.built_in { &BUILT_IN[..] } else { &[] };
        let search = |is_own: bool| {
            lines.iter().find_map(|(stream, lines)| {
                let rules = if is_own { self.own } else { built_in() };
                let (offset, rule) = self.last_match(lines, rules, is_own)?;
                let problem = Problem::new(
                    rule.kind.into(),
                    format!("the output matches the signal `{}`", rule.name),
                );
                Some(Problem {
                    rule: Some(rule.name.clone()),
                    ..problem.showing(stream.line_at(offset))
                })
            })
        };
        search(true).or_else(|| search(false))
    }

    /// A file without a signal failed for a reason of its own, which no other file excuses.
    pub fn of_every(&self, files: &[Text]) -> Option<Problem> {
        let each = files.iter().map(|file| self.of(std::slice::from_ref(file)));
        let first = each.collect::<Option<Vec<_>>>()?.into_iter().next()?;
        Some(Problem {
            message: first.message.replacen("the output", "a checked file", 1),
            sample: first.sample.and_then(Sample::detached),
            ..first
        })
    }

    fn last_match<'r>(
        &self,
        lines: &[(u64, String)],
        rules: &'r [Rule],
        is_own: bool,
    ) -> Option<(u64, &'r Rule)> {
        // Indented lines and closing brackets belong to the message above them.
        let last_message = lines
            .iter()
            .rposition(|(_, line)| !line.starts_with([' ', '\t', '}']));
        let narrated = details_of_retries(lines, rules);
        lines
            .iter()
            .enumerate()
            .rev()
            .take_while(|(_, (_, line))| is_own || !line.contains(RECOVERED))
            .filter(|(index, _)| !narrated[*index])
            .find_map(|(index, (offset, line))| {
                let fits = |rule: &&Rule| {
                    let found = rule.expression.find(line.as_bytes());
                    found
                        .is_some_and(|found| is_own || !QUOTING.is_match(lead(line, found.start())))
                };
                let rule = match rules.iter().filter(|rule| rule.is_retry).find(fits) {
                    // A retry that was followed by anything else has recovered.
                    Some(retry) => {
                        Some(retry).filter(|_| self.timed_out && Some(index) == last_message)
                    }
                    None => rules.iter().find(fits),
                }?;
                let awaited = self.awaited.iter().any(|text| {
                    rule.expression.is_match(text.as_bytes()) && line.contains(text.as_str())
                });
                (!awaited).then_some((*offset, rule))
            })
    }
}

/// For each line, whether it is indented under a notice of a retry, and so is not the last word.
fn details_of_retries(lines: &[(u64, String)], rules: &[Rule]) -> Vec<bool> {
    let mut notice_indent = None;
    let is_detail = |(_, line): &(u64, String)| {
        let indent = line.len() - line.trim_start().len();
        if notice_indent.is_some_and(|notice| indent > notice) {
            return true;
        }
        let announces = |rule: &Rule| rule.is_retry && rule.expression.is_match(line.as_bytes());
        notice_indent = rules.iter().any(announces).then_some(indent);
        false
    };
    lines.iter().map(is_detail).collect()
}

/// The few words before a match.
fn lead(line: &str, at: usize) -> &[u8] {
    &line.as_bytes()[at.saturating_sub(80)..at]
}

/// The last lines of a stream, readable, each with its offset.
fn lines(stream: &Text) -> Vec<(u64, String)> {
    let mut offset = stream.len().saturating_sub(TAIL);
    let tail = stream.read(offset..stream.len()).unwrap_or_default();
    let mut lines: Vec<(u64, String)> = Vec::new();
    let mut in_prompt = false;
    for raw in tail.split_inclusive(|byte| *byte == b'\n') {
        // A wrapper may have escaped many lines into one.
        for line in readable(raw).lines().map(str::trim_end) {
            // Codex echoes the prompt under its banner, and the prompt may say anything.
            in_prompt = if in_prompt {
                !["ERROR", "warning:", "codex", "thinking", "20"]
                    .iter()
                    .any(|word| line.starts_with(word))
            } else {
                matches!(&lines[..], [.., (_, rule), (_, user)] if rule == "--------" && user == "user")
            };
            if !in_prompt && !line.is_empty() {
                lines.push((offset, line.to_owned()));
            }
        }
        offset += raw.len() as u64;
    }
    lines
}

/// Undoes a wrapper's escapes at any depth, removes colours and straightens apostrophes.
fn readable(line: &[u8]) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\\+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([nrt"'/]))"#)
            .expect("a valid pattern")
    });
    let line = String::from_utf8_lossy(line);
    let unescaped = ESCAPE.replace_all(&line, |escape: &Captures| {
        let code = escape
            .get(1)
            .or(escape.get(2))
            .and_then(|hex| u32::from_str_radix(hex.as_str(), 16).ok());
        match (
            code.and_then(char::from_u32),
            escape.get(3).map(|letter| letter.as_str()),
        ) {
            (Some(character), _) => character.to_string(),
            (_, Some("n")) => "\n".to_owned(),
            (_, Some("r" | "t") | None) => " ".to_owned(),
            (_, Some(itself)) => itself.to_owned(),
        }
    });
    // The second is the same apostrophe, escaped byte by byte.
    let straight = unescaped
        .replace('\u{2019}', "'")
        .replace("\u{e2}\u{80}\u{99}", "'");
    plain(straight.as_bytes())
}
