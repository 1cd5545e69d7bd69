//! Holds the config's text, so that an error from any later stage can quote it.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::{shared_steps, spans, toml_errors};
use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::support::text::decode;

/// The name and text of a config file.
#[derive(Debug, Clone, PartialEq)]
pub struct ConfigSource {
    /// The path that errors show. It starts at the repository's root if the file lies inside.
    pub name: String,
    text: String,
}

impl ConfigSource {
    pub const SIZE_LIMIT: usize = 4 << 20;

    pub fn new(name: String, bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() > Self::SIZE_LIMIT {
            let limit = Self::SIZE_LIMIT >> 20;
            return Err(Error::usage(format!("{name}: larger than {limit} MiB"))
                .remedy("move long scripts into files of their own"));
        }
        let decoded = decode(&bytes);
        // `decode` replaces what it cannot read, and that would silently change a script.
        if decoded.contains(char::REPLACEMENT_CHARACTER) {
            str::from_utf8(&bytes)
                .or_usage(|| &name)
                .remedy("save the file as UTF-8")?;
        }
        // A multi-line script must run, and be fingerprinted, the same however it was saved.
        let text = decoded.replace("\r\n", "\n");
        Ok(Self { name, text })
    }

    /// The words of the text that could be names of environment variables.
    pub fn words(&self) -> BTreeSet<&str> {
        self.text
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .collect()
    }

    pub(super) fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        let deserializer = Deserializer::from(self.expanded_table()?);
        T::deserialize(deserializer).map_err(|error| self.toml_error(&error))
    }

    /// The part of the text that the path of a `Place` leads to.
    pub(super) fn locate(&self, path: &[String]) -> Option<Range<usize>> {
        let root = DeValue::Table(self.expanded_table().ok()?.into_inner());
        spans::locate(&root, path)
    }

    /// A usage error that gives the span's line and column, and quotes that line.
    pub(super) fn error_at(&self, span: Option<Range<usize>>, message: impl Display) -> Error {
        let Some(span) = span else {
            return Error::usage(message).at(&self.name);
        };
        let start = self.text.floor_char_boundary(span.start);
        let line_start = self.text[..start]
            .rfind('\n')
            .map_or(0, |newline| newline + 1);
        let line = self.text[line_start..].lines().next().unwrap_or_default();
        let line_number = self.text[..start].matches('\n').count() + 1;
        let column = self.text[line_start..start].chars().count() + 1;

        let underline_start = line.floor_char_boundary(start - line_start);
        let underline_end = line.floor_char_boundary(span.end.max(start) - line_start);
        let snippet = Snippet::source(line)
            .line_start(line_number)
            .annotation(AnnotationKind::Primary.span(underline_start..underline_end));
        let quote = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        Error::usage(format!("{message}\n{quote}"))
            .at(format!("{}:{line_number}:{column}", self.name))
    }

    /// Parses the text as TOML, and fills in each step's `use`.
    fn expanded_table(&self) -> Result<Spanned<DeTable<'_>>> {
        let mut table = DeTable::parse(&self.text).map_err(|error| self.toml_error(&error))?;
        shared_steps::expand(table.get_mut()).map_err(|error| {
            self.error_at(Some(error.span), error.message)
                .remedy(error.remedy)
        })?;
        Ok(table)
    }

    fn toml_error(&self, error: &toml::de::Error) -> Error {
        let explanation = toml_errors::explain(error, &self.text);
        self.error_at(error.span(), explanation.message)
            .remedy(explanation.remedy)
    }
}
