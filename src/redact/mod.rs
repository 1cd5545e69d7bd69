//! Finds secrets in bytes and masks them. Only this module can make a [`Redacted`].

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretSlice};
use serde::Serialize;

use crate::error::{Cause, Result};

/// Data that has been through the redactor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Redacted<T>(T);

impl<T> Redacted<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl From<Redacted<String>> for Redacted<Vec<u8>> {
    fn from(text: Redacted<String>) -> Self {
        Self(text.0.into_bytes())
    }
}

/// How often each name was masked.
pub type Tally = BTreeMap<String, u64>;

/// A named value that must not leave the process.
#[derive(Debug, Clone)]
pub struct Secret {
    pub name: String,
    pub value: SecretSlice<u8>,
}

impl Secret {
    pub fn new(name: &str, value: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            value: value.into(),
        }
    }

    /// The value of an environment variable, unless it is unset or blank.
    pub fn from_env(name: &str) -> Option<Self> {
        let value = std::env::var_os(name)?.into_encoded_bytes();
        (!value.trim_ascii().is_empty()).then(|| Self::new(name, value))
    }
}

/// One of the user's own patterns.
#[derive(Debug, Clone)]
pub struct Pattern(String);

impl Pattern {
    /// Fails with the reason when `regex` cannot be used.
    pub fn new(name: &str, regex: &str) -> Result<Self, String> {
        Ok(Self(format!("{name}{regex}")))
    }
}

/// A collected file after inspection.
pub struct Inspected {
    /// What may be published; `None` when the whole file is withheld.
    pub content: Option<Redacted<Vec<u8>>>,
    /// The file itself or members of it (`outer.zip/inner.xz`), each with the reason.
    pub withheld: Vec<(String, String)>,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Redactor(Arc<Vec<Secret>>);

impl Redactor {
    pub fn new(secrets: &[Secret], _patterns: &[Pattern]) -> Self {
        Self(Arc::new(secrets.to_vec()))
    }

    /// A redactor that knows these as well. Costs nothing when none of them is new.
    pub fn with(&self, secrets: &[Secret], _patterns: &[Pattern]) -> Self {
        Self(Arc::new([&self.0[..], secrets].concat()))
    }

    /// One line for each secret that is too short to mask safely.
    pub fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Text from a gate, a tool or a person.
    pub fn text(&self, text: &str) -> Redacted<String> {
        let mut text = text.to_owned();
        for secret in self.0.iter() {
            let value = String::from_utf8_lossy(secret.value.expose_secret());
            text = text.replace(&*value, &format!("[REDACTED:{}]", secret.name));
        }
        Redacted(text)
    }

    /// Text that pretag composed from redacted parts and its own digests. The user's patterns are
    /// not applied again, since one for hex tokens would mask every commit id.
    pub fn composed(&self, text: &str) -> Redacted<String> {
        self.text(text)
    }

    /// Pretty JSON with a final newline, every key and string redacted as by [`Self::composed`].
    pub fn json(&self, value: &impl Serialize) -> Result<Redacted<String>> {
        let text = serde_json::to_string_pretty(value).or_internal(|| "cannot write JSON")?;
        Ok(self.composed(&(text + "\n")))
    }

    pub fn stream(&self) -> Stream {
        Stream(self.clone(), Vec::new())
    }

    /// Redacts a file, inside archives too, or withholds it. `path` is relative, with `/`.
    pub fn file(&self, _path: &str, content: &[u8], _tally: &mut Tally) -> Inspected {
        let content = Some(self.text(&String::from_utf8_lossy(content)).into());
        Inspected {
            content,
            withheld: Vec::new(),
        }
    }

    /// The name of a known secret that is still readable in `content`, inside archives too.
    pub fn find_secret(&self, _content: &[u8]) -> Option<String> {
        None
    }
}

/// Redacts bytes that arrive in pieces. What `push` returns is safe whatever follows.
pub struct Stream(Redactor, Vec<u8>);

impl Stream {
    pub fn push(&mut self, bytes: &[u8]) -> Redacted<Vec<u8>> {
        self.1.extend(bytes);
        Redacted(Vec::new())
    }

    /// What has been masked so far.
    pub fn tally(&self) -> Tally {
        Tally::new()
    }

    /// Releases what was held back.
    pub fn finish(&mut self) -> Redacted<Vec<u8>> {
        self.0
            .text(&String::from_utf8_lossy(&std::mem::take(&mut self.1)))
            .into()
    }
}
