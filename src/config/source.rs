//! The config's text, kept so that any later stage can point into it.

use std::fmt::Display;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::{nearest, reuse};
use crate::support::error::{Cause, Error, Remedy, Result};

#[derive(Debug, Clone)]
pub struct Source {
    /// The path as errors show it: from the repository's root, when it is inside.
    pub name: String,
    text: String,
}

impl Source {
    pub const SIZE_LIMIT: usize = 4 << 20;

    pub fn new(name: String, bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() > Self::SIZE_LIMIT {
            let limit = Self::SIZE_LIMIT >> 20;
            return Err(Error::usage(format!("{name}: larger than {limit} MiB"))
                .remedy("move long scripts into files of their own"));
        }
        let text = String::from_utf8(bytes)
            .or_usage(|| &name)
            .remedy("save the file as UTF-8")?;
        // A multi-line script must run, and be fingerprinted, the same however it was saved.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        Ok(Self { name, text })
    }

    /// Each word that could be the name of an environment variable, once.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let words = self
            .text
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        std::collections::BTreeSet::from_iter(words.filter(|word| !word.is_empty())).into_iter()
    }

    pub(super) fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(Deserializer::from(self.table()?)).map_err(|error| self.explain(&error))
    }

    /// With each `use` filled in.
    fn table(&self) -> Result<Spanned<DeTable<'_>>> {
        let mut table = DeTable::parse(&self.text).map_err(|error| self.explain(&error))?;
        reuse::expand(table.get_mut())
            .map_err(|it| self.error_at(Some(it.span), it.message).remedy(it.remedy))?;
        Ok(table)
    }

    fn explain(&self, error: &toml::de::Error) -> Error {
        // serde lists the valid words only in its message.
        let quoted: Vec<_> = error.message().split('`').skip(1).step_by(2).collect();
        let what = match error.message() {
            message if message.starts_with("unknown field") => "key",
            message if message.starts_with("unknown variant") => "value",
            _ => "",
        };
        match quoted.split_first() {
            Some((word, known)) if !what.is_empty() => self
                .error_at(error.span(), format!("unknown {what} `{word}`"))
                .remedy(nearest(word, known)),
            _ => self
                .error_at(error.span(), in_plain_words(error.message()))
                .remedy(self.advice(error.span().unwrap_or_default())),
        }
    }

    /// Text that was copied from a page brings along things that are hard to see.
    fn advice(&self, span: Range<usize>) -> String {
        let end = self.text.ceil_char_boundary(span.end.saturating_add(1));
        let line = self.text[..end].lines().last().unwrap_or_default();
        let is_odd = |c: &char| !c.is_ascii() && (c.is_whitespace() || "“”‘’\u{200b}".contains(*c));
        match line.chars().find(is_odd) {
            Some(odd) => format!(
                "replace U+{:04X} with a plain space or quote",
                u32::from(odd)
            ),
            None if line.starts_with("```") => "remove the Markdown code fence".to_owned(),
            None => "correct the TOML there; `pretag schema` describes every key".to_owned(),
        }
    }

    pub(super) fn error_at(&self, span: Option<Range<usize>>, message: impl Display) -> Error {
        let Some(span) = span else {
            return Error::usage(message).at(&self.name);
        };
        let start = self.text.floor_char_boundary(span.start);
        let line_start = self.text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line = self.text[line_start..].lines().next().unwrap_or_default();
        let number = self.text[..start].matches('\n').count() + 1;
        let column = self.text[line_start..start].chars().count() + 1;
        let within = |at: usize| line.floor_char_boundary(at.max(start) - line_start);
        let snippet = Snippet::source(line)
            .line_start(number)
            .annotation(AnnotationKind::Primary.span(within(start)..within(span.end)));
        let quote = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        Error::usage(format!("{message}\n{quote}")).at(format!("{}:{number}:{column}", self.name))
    }

    pub(super) fn locate(&self, place: &[String]) -> Option<Range<usize>> {
        let root = DeValue::Table(self.table().ok()?.into_inner());
        let mut span = None;
        let mut node = &root;
        for part in place {
            let found = (children(node).find(|child| child.key == *part))
                .or_else(|| search(node, part))
                .or_else(|| search(root.get("overrides")?.get_ref(), part));
            if let Some(child) = found {
                (span, node) = (Some(child.span), child.value.get_ref());
            }
        }
        span
    }
}

/// serde names Rust's types.
fn in_plain_words(message: &str) -> String {
    let Some((found, wanted)) = message.rsplit_once(", expected ") else {
        return message.to_owned();
    };
    let wanted = match wanted {
        "usize" | "u16" => "a whole number",
        "f64" => "a number, such as 2.50",
        "u8" => "a number from 0 to 255",
        "a nonzero u8" => "a number from 1 to 255",
        "a sequence" => "a list in [ ]",
        _ if wanted.starts_with("a nonzero") => "a whole number above 0",
        _ if wanted.starts_with("struct ") || wanted == "a map" => "a table",
        other => other,
    };
    format!("{found}, expected {wanted}")
}

struct Child<'a> {
    key: String,
    span: Range<usize>,
    value: &'a Spanned<DeValue<'a>>,
}

fn children<'a>(node: &'a DeValue<'a>) -> impl Iterator<Item = Child<'a>> {
    let keyed = node.as_table().into_iter().flatten();
    let keyed = keyed.map(|(key, value)| (key.get_ref().to_string(), key.span(), value));
    let listed = node.as_array().into_iter().flatten().enumerate();
    let listed = listed.map(|(index, value)| (index.to_string(), value.span(), value));
    keyed
        .chain(listed)
        .map(|(key, span, value)| Child { key, span, value })
}

fn search<'a>(node: &'a DeValue<'a>, wanted: &str) -> Option<Child<'a>> {
    children(node).find_map(|child| {
        if child.value.get_ref().as_str() == Some(wanted) {
            let span = child.value.span();
            Some(Child { span, ..child })
        } else if node.is_table() && child.key == wanted {
            Some(child)
        } else {
            search(child.value.get_ref(), wanted)
        }
    })
}
