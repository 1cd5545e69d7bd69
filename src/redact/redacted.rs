//! The one type that free text has when it is stored or sent.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// Marks such text in a format's schema.
const KEYWORD: &str = "x-redacted";

/// Data that has been through the redactor, here or in the pretag that stored it.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Redacted<T>(pub(super) T);

impl<T> Redacted<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl Redacted<String> {
    /// Words that are part of pretag itself.
    pub fn fixed(words: &'static str) -> Self {
        Self(words.to_owned())
    }
}

impl Redacted<Vec<u8>> {
    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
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

impl fmt::Display for Redacted<String> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl JsonSchema for Redacted<String> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Redacted".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", (KEYWORD): true })
    }
}

/// The path of every string in a format that need not have been through the redactor, apart from
/// times and fixed words. Each format's test lists those that it has reason to allow.
#[cfg(test)]
pub fn plain_strings<T: JsonSchema>() -> Vec<String> {
    use serde_json::Value;

    fn walk(schema: &Value, path: &str, found: &mut std::collections::BTreeSet<String>) {
        let has = |key: &str| schema.get(key).is_some();
        let is_open = ["type", "anyOf", "oneOf", "allOf"]
            .iter()
            .all(|key| !has(key));
        let is_string = schema["type"].to_string().contains("string");
        let is_bound =
            has(KEYWORD) || has("enum") || has("const") || schema["format"] == "date-time";
        if *schema != false && (is_open || is_string) && !is_bound {
            found.insert(path.trim_start_matches('.').to_owned());
        }
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            walk(field, &format!("{path}.{name}"), found);
        }
        let lists = ["anyOf", "oneOf", "allOf", "prefixItems"].map(|key| schema[key].as_array());
        let inner = ["items", "additionalProperties"].map(|key| schema.get(key));
        for schema in lists
            .into_iter()
            .flatten()
            .flatten()
            .chain(inner.into_iter().flatten())
        {
            walk(schema, path, found);
        }
    }

    let settings =
        schemars::generate::SchemaSettings::default().with(|s| s.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<T>();
    let mut found = std::collections::BTreeSet::new();
    walk(schema.as_value(), "", &mut found);
    found.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_is_found_at_any_depth() {
        #[derive(JsonSchema, Serialize)]
        struct Inner {
            note: Option<String>,
            safe: Option<Redacted<String>>,
            anything: serde_json::Value,
        }
        #[derive(JsonSchema, Serialize)]
        struct Outer {
            inner: Vec<Option<Inner>>,
            by_name: std::collections::BTreeMap<String, Vec<String>>,
            count: u8,
        }
        assert_eq!(
            plain_strings::<Outer>(),
            ["by_name", "inner.anything", "inner.note"]
        );
    }
}
