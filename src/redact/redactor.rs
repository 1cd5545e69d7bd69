//! The ways to apply what is known about secrets to a text, a JSON document or a file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::files::{self, Inspected};
use super::findings::{Label, Tally};
use super::pattern::Pattern;
use super::redacted::Redacted;
use super::rules::Rules;
use super::search::Author;
use super::secret::Secret;
use super::stream::Stream;
use super::streamed::{self, FileSearch};

/// Masks the secrets and patterns that it was given, and credentials that need no declaring.
/// It is cheap to clone.
#[derive(Clone, Default)]
pub struct Redactor {
    rules: Arc<Rules>,
}

impl Redactor {
    #[cfg(test)]
    pub fn new(secrets: &[Secret], patterns: &[Pattern]) -> Self {
        Self::default().with(secrets, patterns)
    }

    /// A redactor that knows these as well.
    #[cfg(test)]
    pub fn with(&self, secrets: &[Secret], patterns: &[Pattern]) -> Self {
        let mut redactor = self.clone();
        redactor.learn(secrets, patterns);
        redactor
    }

    /// Copies the rules only if something is new and another redactor shares them.
    pub(super) fn learn(&mut self, secrets: &[Secret], patterns: &[Pattern]) {
        for secret in secrets {
            if !self.rules.knows(secret) {
                Arc::make_mut(&mut self.rules).learn(secret);
            }
        }
        for pattern in patterns {
            if !self.rules.patterns.contains(pattern) {
                Arc::make_mut(&mut self.rules)
                    .patterns
                    .push(pattern.clone());
            }
        }
    }

    /// Leaves these public names whole in text that pretag composes, even where a secret is part
    /// of one. A gate's output is masked as before.
    pub(super) fn spare<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        let public_names = &mut Arc::make_mut(&mut self.rules).public_names;
        for name in names {
            public_names.push_str(name);
            public_names.push('\0');
        }
    }

    /// One line for each secret whose masks, or lack of them, may give it away.
    pub fn warnings(&self) -> Vec<String> {
        let short = &self.rules.commonplace;
        let mut warnings: Vec<_> = short
            .iter()
            .map(|name| format!("{name} is too short to hide well: it is masked, but its masks in ordinary text may give it away; use a longer value"))
            .collect();
        for name in self.secrets_in(self.rules.public_names.as_bytes(), Author::Other) {
            let warning = format!(
                "{name} is also part of a name in the config or in pretag's formats, where it is not masked; use a random value"
            );
            if !short.contains(&name) && !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        warnings
    }

    /// Redacts text from a gate, a tool or a person.
    pub fn text(&self, text: &str) -> Redacted<String> {
        self.stream().redact_text(text)
    }

    /// Redacts such text, and counts its masks.
    pub fn screen(&self, text: &str, tally: &mut Tally) -> Redacted<String> {
        let mut stream = self.stream();
        let redacted = stream.redact_text(text);
        stream.add_to(tally);
        redacted
    }

    /// Redacts `bytes[part]` as it would come out if all the bytes were redacted.
    pub fn part(&self, bytes: &[u8], part: Range<usize>, tally: &mut Tally) -> Redacted<Vec<u8>> {
        let mut stream = self.stream();
        let redacted = stream.redact_part(bytes, part);
        stream.add_to(tally);
        redacted
    }

    /// Redacts text that pretag composed from redacted parts and its own digests. The user's
    /// patterns are not applied again, since one for hex tokens would mask every commit id.
    pub fn composed(&self, text: &str) -> Redacted<String> {
        Stream::new(self.rules.clone(), Author::Pretag).redact_text(text)
    }

    /// Pretty JSON with a final newline, every key and string redacted as by [`Self::composed`].
    pub fn json(&self, value: &impl Serialize) -> serde_json::Result<Redacted<String>> {
        let document = serde_json::to_string_pretty(value)? + "\n";
        if self.has_nothing_to_mask(document.as_bytes()) {
            return Ok(Redacted(document));
        }
        let value = self.json_value(serde_json::to_value(value)?);
        Ok(Redacted(format!("{value:#}\n")))
    }

    /// Works piece by piece, so that a long text is not held twice.
    fn has_nothing_to_mask(&self, text: &[u8]) -> bool {
        let mut stream = Stream::new(self.rules.clone(), Author::Pretag);
        for piece in text.chunks(1 << 20) {
            stream.push(piece);
        }
        stream.finish();
        stream.tally().is_empty()
    }

    fn json_value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.composed(&text).0.into(),
            Value::Array(items) => items
                .into_iter()
                .map(|item| self.json_value(item))
                .collect(),
            Value::Object(members) => members
                .into_iter()
                .map(|(key, member)| (self.composed(&key).0, self.json_value(member)))
                .collect(),
            other => other,
        }
    }

    pub fn stream(&self) -> Stream {
        Stream::new(self.rules.clone(), Author::Other)
    }

    /// Makes a stream that has already begun mask all that this redactor knows.
    pub fn update(&self, stream: &mut Stream) {
        stream.rules = self.rules.clone();
    }

    /// Redacts a file, inside archives too, or withholds it. `path` is relative, with `/`.
    pub fn file(&self, path: &str, content: &[u8], tally: &mut Tally) -> Inspected {
        files::inspect(&self.rules, path, content, tally)
    }

    /// Searches a file of any size for the known secrets and the user's patterns, inside archives
    /// too. It may make unnamed files in `spool_folder`.
    pub fn search_file(&self, file: &mut File, spool_folder: &Path) -> io::Result<FileSearch> {
        streamed::search_file(&self.rules, file, spool_folder)
    }

    /// The name of a known secret that is still readable in `content`, inside archives too.
    pub fn find_secret(&self, content: &[u8]) -> Option<String> {
        if !self.rules.has_secrets() {
            return None;
        }
        files::find_in_members(content, &mut |member| {
            self.secrets_in(member, Author::Pretag).next()
        })
    }

    /// The name of the secret in each span that would be masked.
    fn secrets_in(&self, text: &[u8], author: Author) -> impl Iterator<Item = String> {
        // The blocks overlap, so that no fragment is cut.
        const BLOCK: usize = 1 << 20;
        const OVERLAP: usize = 4096;
        (0..text.len())
            .step_by(BLOCK)
            .flat_map(move |start| {
                self.rules
                    .scan(
                        &text[start..text.len().min(start + BLOCK + OVERLAP)],
                        author,
                    )
                    .spans
            })
            .filter(|span| matches!(span.label, Label::Secret(_)))
            .map(|span| self.rules.name(span.label).to_owned())
    }
}
