//! Names a place in the config, and makes the errors that point at it.

use std::fmt::Display;

use super::{ConfigSource, suggest_spelling};
use crate::support::error::{Error, Result};

/// A place in the config, given by the keys and list indexes that lead to it.
///
/// The path need not be exact. A part that is not a direct child is searched for, as a key or as a
/// string, further down and then in the overrides. So `place.child(text)` points at the string
/// `text`, wherever the user wrote it.
#[derive(Clone)]
pub struct ConfigPlace<'a> {
    source: &'a ConfigSource,
    path: Vec<String>,
}

impl ConfigSource {
    /// The place that these keys lead to from the top of the file.
    pub fn place(&self, path: &[&str]) -> ConfigPlace<'_> {
        let path = path.iter().map(|part| (*part).to_owned()).collect();
        ConfigPlace { source: self, path }
    }
}

impl ConfigPlace<'_> {
    pub fn child(&self, key: &str) -> Self {
        let mut child = self.clone();
        child.path.push(key.to_owned());
        child
    }

    /// The place of an item in the list at this place.
    pub fn item(&self, index: usize) -> Self {
        self.child(&index.to_string())
    }

    /// A usage error that quotes the line of this place.
    pub fn error(&self, message: impl Display) -> Error {
        let span = self.source.locate(&self.path);
        self.source.error_at(span, message)
    }

    /// The error for a name that is none of `known`. `what` says what it should have named.
    pub fn unknown_name(
        &self,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Error {
        let known: Vec<_> = known.into_iter().collect();
        let choices: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        self.error(format!("unknown {what} `{name}`"))
            .remedy(suggest_spelling(name, &choices))
    }

    /// Fails at this place unless the condition holds.
    pub fn ensure(&self, condition: bool, message: &str, remedy: &str) -> Result<()> {
        if condition {
            Ok(())
        } else {
            Err(self.error(message).remedy(remedy))
        }
    }

    /// Passes on a parser's result, with its error pointed at this place.
    pub fn check<T, E: Display>(&self, parsed: Result<T, E>) -> Result<T> {
        parsed.map_err(|error| self.error(error))
    }

    /// A key of the table at this place, to check against the table's other keys.
    pub fn key<'k>(&'k self, name: &'k str, is_set: bool) -> TableKey<'k> {
        TableKey {
            table: self,
            name,
            is_set,
        }
    }
}

/// One key of a table in the config, and whether the user has set it.
#[derive(Clone, Copy)]
pub struct TableKey<'a> {
    table: &'a ConfigPlace<'a>,
    name: &'a str,
    is_set: bool,
}

impl TableKey<'_> {
    /// Fails if this key is set and the other is not.
    pub fn needs(self, other: TableKey) -> Result<()> {
        if self.is_set && !other.is_set {
            let message = format!("`{}` means nothing without `{}`", self.name, other.name);
            let remedy = format!("add `{}`, or remove `{}`", other.name, self.name);
            return Err(self.table.child(self.name).error(message).remedy(remedy));
        }
        Ok(())
    }

    /// Fails if both keys are set.
    pub fn excludes(self, other: TableKey) -> Result<()> {
        if self.is_set && other.is_set {
            let message = format!("`{}` cannot be combined with `{}`", self.name, other.name);
            let remedy = "remove one, or split this in two";
            return Err(self.table.child(self.name).error(message).remedy(remedy));
        }
        Ok(())
    }
}
