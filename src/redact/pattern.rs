//! The user's own patterns, matched in a stream.

use std::sync::Arc;

use regex::bytes::{Regex, RegexBuilder};
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};

use super::findings::{Findings, Label, fits_mask};

/// A match must be recognisable within this many bytes.
const UNDECIDED: usize = 8 << 10;

/// One of the user's own patterns, over bytes: `\w`, `\d`, `\s` and `\b` are ASCII.
/// If it has a group named `secret`, only that is masked.
#[derive(Debug, Clone)]
pub struct Pattern {
    pub(super) name: String,
    regex: Regex,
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
        if name.is_empty() || !name.chars().all(fits_mask) {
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
            regex: compiled,
            stepper: Arc::new(stepper),
        })
    }

    pub(super) fn is_match(&self, text: &[u8]) -> bool {
        self.regex.is_match(text)
    }

    pub(super) fn find(&self, text: &[u8], label: Label, findings: &mut Findings) {
        let mut last_end = 0;
        for groups in self.regex.captures_iter(text) {
            let found = groups.get_match();
            findings.add(groups.name("secret").unwrap_or(found).range(), label);
            if found.end() == text.len() && found.len() >= UNDECIDED {
                findings.add_unfinished(found.start(), found.len() + 1);
            } else if found.end() < text.len() {
                last_end = found.end();
            }
        }
        if let Some(start) = self.first_unfinished(text, last_end) {
            findings.add_unfinished(start, UNDECIDED + 1);
        }
    }

    /// The first place from `from` on where more input could change whether or how far the pattern matches.
    fn first_unfinished(&self, text: &[u8], from: usize) -> Option<usize> {
        let mut walk = Walk {
            dfa: &self.stepper,
            cache: self.stepper.create_cache(),
            steps_left: 16 * UNDECIDED,
        };
        let mut starts = from.max(text.len().saturating_sub(UNDECIDED))..text.len();
        starts.find(|&start| walk.is_unfinished(text, start).unwrap_or(true))
    }
}

/// Steps through a pattern's automaton.
struct Walk<'a> {
    dfa: &'a DFA,
    cache: Cache,
    /// Running out of steps only holds text back for longer.
    steps_left: usize,
}

impl Walk<'_> {
    /// Whether a match that starts here could go on past the text. `None` if the walk gave up.
    fn is_unfinished(&mut self, text: &[u8], start: usize) -> Option<bool> {
        let input = Input::new(text).range(start..).anchored(Anchored::Yes);
        let mut state = self.dfa.start_state_forward(&mut self.cache, &input).ok()?;
        for &byte in &text[start..] {
            state = self.dfa.next_state(&mut self.cache, state, byte).ok()?;
            if state.is_dead() {
                return Some(false);
            }
            self.steps_left = self.steps_left.checked_sub(1)?;
        }
        // A match is reported one byte late, so the automaton outlives it by that byte.
        Some(
            !state.is_match()
                || (0..=u8::MAX).any(|byte| {
                    let next = self.dfa.next_state(&mut self.cache, state, byte);
                    next.is_ok_and(|next| !next.is_dead())
                }),
        )
    }
}
