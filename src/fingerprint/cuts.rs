//! Leaves out the parts of a file that `ignore` names.

use std::collections::HashMap;
use std::ops::Range;

use regex::bytes::Regex;
use serde::de::IgnoredAny;

use crate::config::{ConfigPlace, VersionUse, compile_regex, leading_version};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::text::decode_exactly;
use crate::sys::git::Snapshot;

/// How many bytes after a match are searched for a version or a range.
const LONGEST_VERSION: usize = 256;
/// This stands in for a version, so that taking one away is a change.
const VERSION_MARK: char = '\0';

/// One entry of `ignore`, as it applies to the files of one snapshot.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Cut {
    /// Whatever the expression matches is left out.
    Matches(String),
    /// What follows a match is left out where it agrees with the `declared` version.
    Version {
        after: String,
        holds: VersionUse,
        declared: String,
    },
}

/// Compiles each expression and reads each declared version once, for all lanes.
pub struct Cutter<'a> {
    snapshot: &'a Snapshot,
    expressions: HashMap<String, Regex>,
    /// The key is a file, and the expression for what precedes its version.
    versions: HashMap<(String, String), Option<String>>,
}

impl<'a> Cutter<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            expressions: HashMap::new(),
            versions: HashMap::new(),
        }
    }

    /// The glob and the cut of each partial entry of the lane's `ignore`. If a version is not
    /// declared where it should be, its entries are left out, and so its places count.
    pub fn cuts_of<'l>(
        &mut self,
        lane: &'l Lane,
        place: &ConfigPlace,
    ) -> Result<Vec<(&'l str, Cut)>> {
        let mut cuts = Vec::new();
        let mut declared_by_file = HashMap::new();
        for part in lane.ignored_parts() {
            let Some(file) = &part.version_of else {
                cuts.push((part.file.as_str(), Cut::Matches(part.matches.clone())));
                continue;
            };
            if !declared_by_file.contains_key(file) {
                declared_by_file.insert(file, self.declared_version(lane, file, place)?);
            }
            if let Some(declared) = &declared_by_file[file] {
                let cut = Cut::Version {
                    after: part.matches.clone(),
                    holds: part.holds.unwrap_or_default(),
                    declared: declared.clone(),
                };
                cuts.push((part.file.as_str(), cut));
            }
        }
        Ok(cuts)
    }

    fn declared_version(
        &mut self,
        lane: &Lane,
        file: &str,
        place: &ConfigPlace,
    ) -> Result<Option<String>> {
        let Some(declaration) = lane.version_declaration(file) else {
            return Ok(None);
        };
        let key = (file.to_owned(), declaration.matches.clone());
        if let Some(version) = self.versions.get(&key) {
            return Ok(version.clone());
        }
        let content = self.snapshot.read(file)?.unwrap_or_default();
        let text = decode_exactly(&content).unwrap_or_default();
        let version = self
            .regex(&declaration.matches, place)?
            .find_iter(text.as_bytes())
            .find_map(|found| leading_version(text.get(found.end()..)?))
            .map(String::from);
        self.versions.insert(key, version.clone());
        Ok(version)
    }

    /// Returns what counts of the file at `path`.
    pub fn apply(
        &mut self,
        cuts: &[Cut],
        path: &str,
        mut content: Vec<u8>,
        place: &ConfigPlace,
    ) -> Result<Vec<u8>> {
        let has_versions = cuts.iter().any(|cut| matches!(cut, Cut::Version { .. }));
        let mut is_json = false;
        if has_versions && let Some(text) = decode_exactly(&content) {
            is_json = path.ends_with(".json") && serde_json::from_str::<IgnoredAny>(&text).is_ok();
            let spans = self.version_spans(cuts, path, &text, place)?;
            content = with_marks(&text, spans).into_bytes();
        }
        for cut in cuts {
            if let Cut::Matches(expression) = cut {
                content = self
                    .regex(expression, place)?
                    .replace_all(&content, b"")
                    .into_owned();
            }
        }
        // Release tools write a JSON file anew, in a layout of their own.
        if is_json {
            content = without_layout(&content);
        }
        Ok(content)
    }

    fn version_spans(
        &mut self,
        cuts: &[Cut],
        path: &str,
        text: &str,
        place: &ConfigPlace,
    ) -> Result<Vec<Range<usize>>> {
        let mut spans = Vec::new();
        for cut in cuts {
            let Cut::Version {
                after,
                holds,
                declared,
            } = cut
            else {
                continue;
            };
            for found in self.regex(after, place)?.find_iter(text.as_bytes()) {
                let start = found.end();
                let end = text.floor_char_boundary(start + LONGEST_VERSION);
                let following = text.get(start..end).unwrap_or_default();
                for span in holds.agreeing_spans(following, declared, path) {
                    spans.push(start + span.start..start + span.end);
                }
            }
        }
        Ok(spans)
    }

    fn regex(&mut self, expression: &str, place: &ConfigPlace) -> Result<&Regex> {
        if !self.expressions.contains_key(expression) {
            let regex = place.child(expression).check(compile_regex(expression))?;
            self.expressions.insert(expression.to_owned(), regex);
        }
        Ok(&self.expressions[expression])
    }
}

fn with_marks(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_by_key(|span| span.start);
    let mut marked = String::with_capacity(text.len());
    let mut position = 0;
    for span in spans {
        if span.start >= position {
            marked.push_str(&text[position..span.start]);
            marked.push(VERSION_MARK);
            position = span.end;
        }
    }
    marked + &text[position..]
}

/// Drops the white space of JSON that is outside its strings.
fn without_layout(json: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(json.len());
    let mut is_in_string = false;
    let mut is_escaped = false;
    for &byte in json {
        if is_in_string || !byte.is_ascii_whitespace() {
            kept.push(byte);
        }
        if byte == b'"' && !is_escaped {
            is_in_string = !is_in_string;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    kept
}
