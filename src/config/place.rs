//! A place in the config, and the errors that point at it.

use std::fmt::Display;

use super::{Source, nearest};
use crate::support::error::{Error, Result};

/// A key, whether it is set, another key, and whether that one is set.
type KeyPair<'a> = (&'a str, bool, &'a str, bool);

/// Keys and list indexes from the top of the file. A part that is not a direct child is searched
/// for, as a key or a string, further down and then in the overrides.
#[derive(Clone)]
pub struct Place<'a> {
    source: &'a Source,
    path: Vec<String>,
}

impl Source {
    pub fn at(&self, path: &[&str]) -> Place<'_> {
        let path = path.iter().map(|part| (*part).to_owned()).collect();
        Place { source: self, path }
    }
}

impl Place<'_> {
    pub fn child(&self, key: &str) -> Self {
        let path = [&self.path[..], &[key.to_owned()]].concat();
        Self { path, ..*self }
    }

    pub fn error(&self, message: impl Display) -> Error {
        self.source
            .error_at(self.source.locate(&self.path), message)
    }

    /// The error for a name that is none of `known`.
    pub fn unknown<'k>(
        &self,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'k String>,
    ) -> Error {
        let known: Vec<_> = known.into_iter().map(String::as_str).collect();
        self.error(format!("unknown {what} `{name}`"))
            .remedy(nearest(name, &known))
    }

    pub fn requires(&self, holds: bool, message: &str, remedy: &str) -> Result<()> {
        if holds {
            Ok(())
        } else {
            Err(self.error(message).remedy(remedy))
        }
    }

    /// Points a parser's complaint at this place.
    pub fn accepts<T, E: Display>(&self, parsed: Result<T, E>) -> Result<T> {
        parsed.map_err(|error| self.error(error))
    }

    /// Each first key needs its second.
    pub fn pairs(&self, pairs: &[KeyPair]) -> Result<()> {
        match pairs.iter().find(|(_, set, _, with)| *set && !with) {
            Some((key, _, other, _)) => Err(self
                .child(key)
                .error(format!("`{key}` means nothing without `{other}`"))
                .remedy(format!("add `{other}`, or remove `{key}`"))),
            None => Ok(()),
        }
    }

    /// Each first key rules out its second.
    pub fn conflicts(&self, pairs: &[KeyPair]) -> Result<()> {
        match pairs.iter().find(|(_, set, _, with)| *set && *with) {
            Some((key, _, other, _)) => Err(self
                .child(key)
                .error(format!("`{key}` cannot be combined with `{other}`"))
                .remedy("remove one, or split this in two")),
            None => Ok(()),
        }
    }
}
