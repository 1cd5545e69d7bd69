//! The redactor: the secrets and patterns to mask, and the ways to apply them.

use std::collections::BTreeMap;
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretSlice};
use serde::Serialize;
use serde_json::Value;

use super::findings::Label;
use super::index::{Index, Indexes};
use super::{Pattern, Redacted, Stream, files, parts, shapes};

pub const MASK_START: &str = "[REDACTED:";

/// Whether a mask's name may hold this character and still fit in a JSON string or a file name.
pub fn fits_mask(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

/// How often each name was masked.
pub type Tally = BTreeMap<String, u64>;

/// A named value that must not leave the process.
#[derive(Debug, Clone)]
pub struct Secret {
    pub name: String,
    pub value: SecretSlice<u8>,
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.value.expose_secret() == other.value.expose_secret()
    }
}

impl Secret {
    pub fn new(name: &str, value: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            value: value.into(),
        }
    }

    /// Whether its mask would give it away, so that it is left as it is.
    pub fn is_too_short(&self) -> bool {
        parts::parts(self.value.expose_secret()).is_empty()
    }

    /// The value of an environment variable, unless it is unset or blank.
    pub fn from_env(name: &str) -> Option<Self> {
        let value = std::env::var_os(name)?.into_encoded_bytes();
        (!value.trim_ascii().is_empty()).then(|| Self::new(name, value))
    }
}

/// A collected file after inspection.
pub struct Inspected {
    /// What may be published; `None` when the whole file is withheld.
    pub content: Option<Redacted<Vec<u8>>>,
    /// The file itself or members of it (`outer.zip/inner.xz`), each with the reason.
    pub withheld: Vec<(String, String)>,
}

/// Cheap to make and to clone.
#[derive(Clone, Default)]
pub struct Redactor {
    pub(super) rules: Arc<Rules>,
    /// Whether the shorter fragments that a screen can show count too.
    for_screens: bool,
}

#[derive(Clone, Default)]
pub(super) struct Rules {
    secrets: Vec<Arc<Secret>>,
    pub patterns: Vec<Pattern>,
    /// Names that pretag's own text must keep whole, each followed by a NUL.
    names: Arc<str>,
    indexes: Arc<Indexes>,
}

impl Redactor {
    #[cfg(test)]
    pub fn new(secrets: &[Secret], patterns: &[Pattern]) -> Self {
        Self::default().with(secrets, patterns)
    }

    /// A redactor that knows these as well. Costs nothing when none of them is new.
    pub fn with(&self, secrets: &[Secret], patterns: &[Pattern]) -> Self {
        let mut new = self.clone();
        for secret in secrets {
            let secret = Secret {
                name: secret.name.replace(|character| !fits_mask(character), "_"),
                value: secret.value.clone(),
            };
            if !new.rules.secrets.iter().any(|known| **known == secret) {
                let rules = Arc::make_mut(&mut new.rules);
                rules.secrets.push(Arc::new(secret));
                rules.indexes = Arc::new(self.rules.indexes.successor());
            }
        }
        for pattern in patterns {
            if !new.rules.patterns.contains(pattern) {
                Arc::make_mut(&mut new.rules).patterns.push(pattern.clone());
            }
        }
        new
    }

    /// A redactor that leaves these public names whole in text that pretag composes, even where
    /// a secret is part of one. A gate's output is masked as before.
    pub fn sparing<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Self {
        let added = names.into_iter().flat_map(|name| [name, "\0"]);
        let mut new = self.clone();
        let names = self.rules.names.to_string() + &String::from_iter(added);
        Arc::make_mut(&mut new.rules).names = names.into();
        new
    }

    pub(super) fn spares(&self, text: &[u8]) -> bool {
        text.len() >= parts::SHORTEST
            && memchr::memmem::find(self.rules.names.as_bytes(), text).is_some()
    }

    /// One line for each secret that cannot be masked everywhere.
    pub fn warnings(&self) -> Vec<String> {
        let mut in_names = self.stream();
        in_names.finish_text(&self.rules.names);
        let in_names = in_names.tally();
        let warning = |secret: &Arc<Secret>| {
            let name = &secret.name;
            if secret.is_too_short() {
                let shortest = parts::SHORTEST;
                return Some(format!(
                    "{name} is too short to mask safely (under {shortest} characters), so it is not masked; use a longer value"
                ));
            }
            in_names.contains_key(name).then(|| format!("{name} is also part of a name in the config or in pretag's formats, where it is not masked; use a random value"))
        };
        self.rules.secrets.iter().filter_map(warning).collect()
    }

    /// Text from a gate, a tool or a person.
    pub fn text(&self, text: &str) -> Redacted<String> {
        self.stream().finish_text(text)
    }

    /// A rendered terminal screen. It can show a secret half typed or half scrolled away, so
    /// fragments count from 8 characters on.
    pub fn screen(&self, text: &str, tally: &mut Tally) -> Redacted<String> {
        let screens = Self {
            for_screens: true,
            ..self.clone()
        };
        let mut stream = screens.stream();
        let screen = stream.finish_text(text);
        stream.add_to(tally);
        screen
    }

    /// Text that pretag composed from redacted parts and its own digests. The user's patterns are
    /// not applied again, since one for hex tokens would mask every commit id.
    pub fn composed(&self, text: &str) -> Redacted<String> {
        Stream::composing(self.clone()).finish_text(text)
    }

    /// Pretty JSON with a final newline, every key and string redacted as by [`Self::composed`].
    pub fn json(&self, value: &impl Serialize) -> serde_json::Result<Redacted<String>> {
        let document = serde_json::to_string_pretty(value)? + "\n";
        if self.leaves_as_it_is(document.as_bytes()) {
            return Ok(Redacted(document));
        }
        let value = self.json_value(serde_json::to_value(value)?);
        Ok(Redacted(format!("{value:#}\n")))
    }

    /// Piece by piece, so that a long text is not held twice.
    fn leaves_as_it_is(&self, text: &[u8]) -> bool {
        let mut stream = Stream::composing(self.clone());
        let mut rest = text;
        let mut comes_next = |out: &[u8]| rest.split_off(..out.len()) == Some(out);
        (text.chunks(1 << 20)).all(|piece| comes_next(&stream.push(piece)))
            && comes_next(&stream.finish())
            && rest.is_empty()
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
        Stream::new(self.clone(), self.rules.patterns.len())
    }

    /// Redacts a file, inside archives too, or withholds it. `path` is relative, with `/`.
    pub fn file(&self, path: &str, content: &[u8], tally: &mut Tally) -> Inspected {
        let mut stream = self.stream();
        let inspected = files::inspect(&mut stream, path, content);
        stream.add_to(tally);
        inspected
    }

    /// The name of a known secret that is still readable in `content`, inside archives too.
    pub fn find_secret(&self, content: &[u8]) -> Option<String> {
        self.index()?;
        let mut stream = Stream::composing(self.clone());
        files::search(&mut stream, content);
        stream.secret_met()
    }

    pub(super) fn index(&self) -> Option<&Index> {
        let Rules {
            secrets, indexes, ..
        } = &*self.rules;
        let index = if self.for_screens {
            indexes.screen(secrets)
        } else {
            indexes.text(secrets)
        };
        (!index.is_empty()).then_some(index)
    }

    pub(super) fn name(&self, label: Label) -> &str {
        match label {
            Label::Secret(number) => &self.rules.secrets[number].name,
            Label::Pattern(number) => &self.rules.patterns[number].name,
            Label::Shape(name) => name,
            Label::Mask => "",
        }
    }

    /// Whether this redactor writes masks with this name.
    pub(super) fn masks_as(&self, name: &[u8]) -> bool {
        (self.rules.secrets.iter().map(|secret| &*secret.name))
            .chain(self.rules.patterns.iter().map(|pattern| &*pattern.name))
            .chain(shapes::SHAPES.iter().map(|shape| shape.name))
            .any(|own| own.as_bytes() == name)
    }
}
