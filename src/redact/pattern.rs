//! The user's own patterns, matched in a stream.

use std::sync::Arc;

use regex::bytes::{Regex, RegexBuilder};
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};

use super::findings::{Findings, Label};

/// A match must be recognisable within this many bytes,
const UNDECIDED: usize = 8 << 10;
/// and may then grow to this many.
const LONGEST: usize = 1 << 20;

/// One of the user's own patterns, over bytes: `\w`, `\d`, `\s` and `\b` are ASCII. If it has a group named `secret`, only that is masked.
#[derive(Debug, Clone)]
pub struct Pattern {
    pub(super) name: String,
    regex: Regex,
    group: Option<usize>,
    /// The same pattern, for asking whether more input could still complete a match.
    stepper: Arc<DFA>,
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.regex.as_str() == other.regex.as_str()
    }
}

impl Pattern {
    /// Fails with the reason when `regex` cannot be used.
    pub fn new(name: &str, regex: &str) -> Result<Self, String> {
        if name.is_empty() || !name.chars().all(super::fits_mask) {
            return Err("a pattern's name takes only letters, digits, `_`, `-` and `.`".into());
        }
        let compiled = RegexBuilder::new(regex)
            .unicode(false)
            .multi_line(true)
            .crlf(true)
            .build();
        let compiled = compiled.map_err(|error| error.to_string())?;
        if compiled.is_match(b"") {
            return Err("the pattern matches empty text; make it require a character".into());
        }
        let stepper = DFA::builder()
            .configure(DFA::config().skip_cache_capacity_check(true))
            .syntax(
                syntax::Config::new()
                    .unicode(false)
                    .utf8(false)
                    .multi_line(true)
                    .crlf(true),
            )
            .thompson(thompson::Config::new().utf8(false))
            .build(regex)
            .map_err(|error| error.to_string())?;
        Ok(Self {
            name: name.to_owned(),
            group: compiled
                .capture_names()
                .position(|name| name == Some("secret")),
            regex: compiled,
            stepper: Arc::new(stepper),
        })
    }
}

#[derive(Clone)]
pub struct PatternScan {
    number: usize,
    at: usize,
    cache: Option<Cache>,
}

impl PartialEq for PatternScan {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl PatternScan {
    pub fn new(number: usize) -> Self {
        Self {
            number,
            at: 0,
            cache: None,
        }
    }

    pub fn scan(&mut self, pattern: &Pattern, text: &[u8], last: bool, findings: &mut Findings) {
        let mut open = if last {
            text.len()
        } else {
            self.first_open(pattern, text)
        };
        while self.at < open
            && let Some(found) = pattern.regex.find_at(text, self.at)
            && found.start() < open
        {
            if !last && found.end() + 1 >= text.len() && (UNDECIDED..LONGEST).contains(&found.len())
            {
                open = found.start();
                break;
            }
            let secret = pattern.group.and_then(|group| {
                let groups = pattern.regex.captures_at(text, found.start())?;
                groups.get(group)
            });
            findings.add(
                text,
                secret.unwrap_or(found).range(),
                Label::Pattern(self.number),
            );
            self.at = found.end().max(found.start() + 1);
            if self.at > open {
                open = self.first_open(pattern, text);
            }
        }
        self.at = self.at.max(open);
        findings.hold(self.at);
    }

    /// The first place where more input could change whether or how far the pattern matches.
    fn first_open(&mut self, pattern: &Pattern, text: &[u8]) -> usize {
        let dfa = &*pattern.stepper;
        let cache = self.cache.get_or_insert_with(|| dfa.create_cache());
        // Running out of steps only holds text back for longer.
        let mut steps = 16 * UNDECIDED;
        let mut starts = self.at.max(text.len().saturating_sub(UNDECIDED))..text.len();
        let open =
            starts.find(|&start| is_open(dfa, cache, text, start, &mut steps).unwrap_or(true));
        open.unwrap_or(text.len())
    }

    pub fn oldest(&self) -> usize {
        self.at
    }

    pub fn shift(&mut self, count: usize) {
        self.at -= count;
    }
}

fn is_open(
    dfa: &DFA,
    cache: &mut Cache,
    text: &[u8],
    start: usize,
    steps: &mut usize,
) -> Option<bool> {
    let input = Input::new(text).range(start..).anchored(Anchored::Yes);
    let mut state = dfa.start_state_forward(cache, &input).ok()?;
    for &byte in &text[start..] {
        state = dfa.next_state(cache, state, byte).ok()?;
        *steps = steps.saturating_sub(1);
        if state.is_dead() || *steps == 0 {
            return Some(!state.is_dead());
        }
    }
    // A match is reported one byte late, so the automaton outlives it by that byte.
    let goes_on = |byte| {
        let next = dfa.next_state(cache, state, byte);
        next.is_ok_and(|next| !next.is_dead())
    };
    Some(!state.is_match() || (0..=u8::MAX).any(goes_on))
}
