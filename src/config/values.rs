//! The small kinds of value that many keys of the config share.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::support::template::Variables;

/// A value with a short spelling (a string, number or boolean) and a long one (a list or table).
// `Deserialize` is written by hand, because `untagged` would lose the place and cause of a mistake.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum ShortOrLong<S, L> {
    Short(S),
    Long(L),
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Deserialize<'de> for ShortOrLong<S, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor(PhantomData))
    }
}

struct FormVisitor<S, L>(PhantomData<(S, L)>);

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Visitor<'de> for FormVisitor<S, L> {
    type Value = ShortOrLong<S, L>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a quoted string")
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Self::Value, E> {
        S::deserialize(value.into_deserializer()).map(ShortOrLong::Short)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
        S::deserialize(value.into_deserializer()).map(ShortOrLong::Short)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self::Value, E> {
        S::deserialize(value.into_deserializer()).map(ShortOrLong::Short)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        L::deserialize(SeqAccessDeserializer::new(list)).map(ShortOrLong::Long)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        L::deserialize(MapAccessDeserializer::new(table)).map(ShortOrLong::Long)
    }
}

/// One value, or a list of them.
pub type OneOrMany<T> = ShortOrLong<T, Vec<T>>;

impl<T> OneOrMany<T> {
    pub fn items(&self) -> &[T] {
        match self {
            Self::Short(one) => std::slice::from_ref(one),
            Self::Long(many) => many,
        }
    }

    pub fn items_mut(&mut self) -> &mut [T] {
        match self {
            Self::Short(one) => std::slice::from_mut(one),
            Self::Long(many) => many,
        }
    }
}

/// Either a script for the shell, taken as written, or a program and its arguments, each of which
/// is a template.
pub type CommandLine = OneOrMany<String>;

impl CommandLine {
    /// The script, if the command is written as one string.
    pub fn script(&self) -> Option<&str> {
        match self {
            Self::Short(script) => Some(script),
            Self::Long(_) => None,
        }
    }

    /// The program and its arguments. A script has none.
    pub fn arguments(&self) -> &[String] {
        match self {
            Self::Short(_) => &[],
            Self::Long(arguments) => arguments,
        }
    }

    /// Whether there is nothing to run: no script, or no program's name.
    pub fn is_blank(&self) -> bool {
        self.items()
            .first()
            .is_none_or(|first| first.trim().is_empty())
    }
}

/// Text, which may be written as a whole number or a boolean.
// A float is refused, because `3.10` would silently become `3.1`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => Ok(Self(text)),
            toml::Value::Integer(number) => Ok(Self(number.to_string())),
            toml::Value::Boolean(flag) => Ok(Self(flag.to_string())),
            other => Err(de::Error::invalid_type(
                de::Unexpected::Other(other.type_str()),
                &"a quoted string",
            )),
        }
    }
}

impl JsonSchema for Scalar {
    fn schema_name() -> Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "integer", "boolean"] })
    }
}

/// A length of time, such as `90s`, `1h 30m` or `30d`.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Period(pub Duration);

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const LONGEST: Duration = Duration::from_secs(100 * 366 * 24 * 3600);
        const EXAMPLES: &str = "write it like `90s`, `10m` or `30d`";
        // humantime reads `10M` as ten months, which nobody who wrote a timeout meant.
        if text.contains('M') {
            return Err(format!("`M` could mean minutes or months; {EXAMPLES}"));
        }
        match humantime::parse_duration(&text.to_lowercase()) {
            Ok(time) if !time.is_zero() && time <= LONGEST => Ok(Self(time)),
            Ok(_) => Err("a duration must be above zero and within 100 years".to_owned()),
            Err(error) => Err(format!("`{text}` is not a duration ({error}); {EXAMPLES}")),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// Limits something to the lanes whose axes have one of these values.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Where(pub IndexMap<String, OneOrMany<Scalar>>);

impl Where {
    /// Whether a lane with these axis values meets the condition.
    pub fn fits(&self, axes: &Variables) -> bool {
        self.0.iter().all(|(axis, allowed)| {
            let actual = axes.get(axis);
            allowed
                .items()
                .iter()
                .any(|Scalar(value)| Some(value) == actual)
        })
    }
}

/// Lets serde's `skip_serializing_if` leave out a value that is the default.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The text in a file that a regular expression matches.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FilePart {
    pub file: String,
    pub matches: String,
}
