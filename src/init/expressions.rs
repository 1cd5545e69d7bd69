//! Builds the regular expression for what precedes a place: as little of the text as tells it from
//! the other numbers in its file.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::places::VersionPlace;
use crate::config::{VersionUse, compile_regex};

/// The most bytes of the text that one expression may spell out.
const LONGEST_CONTEXT: usize = 300;

/// One file, with all its places.
pub struct PlacedText<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub places: &'a BTreeMap<usize, VersionPlace>,
}

/// An expression, and the offsets of the places that it finds.
pub struct PlaceExpression {
    pub pattern: String,
    pub offsets: Vec<usize>,
}

impl PlacedText<'_> {
    /// The expression for the place at this offset, whose package has this `version`.
    pub fn expression_for(&self, offset: usize, version: &str) -> Option<PlaceExpression> {
        let place = self.places.get(&offset)?;
        let limit = self
            .text
            .ceil_char_boundary(offset.saturating_sub(LONGEST_CONTEXT));
        let name_start = place
            .name
            .as_ref()
            .and_then(|name| self.last_start_of(name, limit, offset));
        for start in (limit..=name_start.unwrap_or(offset)).rev() {
            let Some(pattern) = self.pattern_from(start, offset, place.holds) else {
                continue;
            };
            if let Some(expression) =
                self.try_pattern(&pattern, offset, version, name_start.is_some())
            {
                return Some(expression);
            }
        }
        None
    }

    /// Accepts the pattern if it finds the place at `offset`, and no number but in places like it.
    /// A pattern that names the package may also find its other versions, which are not left out.
    pub fn try_pattern(
        &self,
        pattern: &str,
        offset: usize,
        version: &str,
        names_package: bool,
    ) -> Option<PlaceExpression> {
        let place = self.places.get(&offset)?;
        let mut offsets = Vec::new();
        for found in compile_regex(pattern).ok()?.find_iter(self.text.as_bytes()) {
            let is_alike = self
                .places
                .get(&found.end())
                .is_some_and(|other| other.package == place.package && other.holds == place.holds);
            let following = self.text.get(found.end()..)?;
            if is_alike {
                offsets.push(found.end());
            } else if !place
                .holds
                .agreeing_spans(following, version, self.path)
                .is_empty()
                || (!names_package && following.starts_with(|c: char| c.is_ascii_digit()))
            {
                return None;
            }
        }
        if !offsets.contains(&offset) {
            return None;
        }
        Some(PlaceExpression {
            pattern: pattern.to_owned(),
            offsets,
        })
    }

    /// Where `name` last stands between two offsets, as a whole word.
    fn last_start_of(&self, name: &str, from: usize, to: usize) -> Option<usize> {
        let passage = &self.text[from..to];
        let mut found = passage.rmatch_indices(name).map(|(index, _)| index);
        let index = found.find(|&index| {
            !name.is_empty()
                && !passage[..index].ends_with(char::is_alphanumeric)
                && !passage[index + name.len()..].starts_with(char::is_alphanumeric)
        })?;
        Some(from + index)
    }

    /// The pattern for a passage, if a pattern may start there: with a line, or with a word.
    fn pattern_from(&self, start: usize, end: usize, holds: VersionUse) -> Option<String> {
        let passage = self.text.get(start..end)?;
        let before = &self.text[..start];
        let is_json = self.path.ends_with(".json");
        // The key `version` alone would also find a dependency that is added later.
        let is_distinctive = passage
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| !["", "v", "version"].contains(&word));
        if before.is_empty() || before.ends_with('\n') {
            if holds == VersionUse::Range && !is_distinctive {
                return None;
            }
            let rest = passage.trim_start_matches([' ', '\t']);
            let indentation = &passage[..passage.len() - rest.len()];
            return Some(format!("(?m)^{indentation}{}", spelled_out(rest, is_json)));
        }
        let starts_word = before.ends_with([' ', '\t', ',', '{', '(', '`'])
            && !passage.starts_with(char::is_whitespace);
        if !starts_word || !is_distinctive {
            return None;
        }
        // Without this, `lib` would also find `other-lib`.
        let starts_name = passage.starts_with(char::is_alphanumeric);
        let boundary = if starts_name { r"[\s,{(`]" } else { "" };
        Some(format!("{boundary}{}", spelled_out(passage, is_json)))
    }
}

/// An expression for this passage, in which versions and line breaks may vary. So may all the layout
/// of JSON.
fn spelled_out(passage: &str, is_json: bool) -> String {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?s)(?<version>[0-9]+(\.[0-9]+)+(-[a-z]+\.?[0-9]*)?)|(?<space>\s+)|.";
        Regex::new(pattern).expect("a valid pattern")
    });
    const ANY_SPACE: &str = r"\s*";

    let mut pattern = String::new();
    let mut is_in_string = false;
    for piece in PIECE.captures_iter(passage) {
        let text = &piece[0];
        is_in_string ^= text == "\"";
        if piece.name("version").is_some() {
            pattern += r"\S+?";
        } else if piece.name("space").is_none() || !(is_json || text.contains('\n')) {
            pattern += &literal(text);
            if is_json && !is_in_string && [":", ",", "{", "["].contains(&text) {
                pattern += ANY_SPACE;
            }
        } else if !pattern.ends_with(ANY_SPACE) {
            pattern += ANY_SPACE;
        }
    }
    pattern
}

/// An expression for exactly this text, written to be easy to read in a config.
fn literal(text: &str) -> String {
    match text {
        "-" | "~" | "&" => text.to_owned(),
        // `ignore` is a template, in which `{%` would open a tag.
        "%" => r"\x25".to_owned(),
        _ => regex::escape(text),
    }
}
