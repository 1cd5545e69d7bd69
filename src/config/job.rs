//! The keys of a gate that shape its job in the generated workflow.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

/// A part of a workflow, in GitHub's own syntax.
#[derive(Debug, Clone)]
pub struct Fragment(pub Value);

impl<'de> Deserialize<'de> for Fragment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match to_json(toml::Value::deserialize(deserializer)?) {
            Ok(value) => Ok(Self(value)),
            Err(type_name) => Err(de::Error::invalid_type(
                de::Unexpected::Other(type_name),
                &"a quoted string",
            )),
        }
    }
}

/// Converts TOML to JSON. The error is the name of a type that is refused: a date, which JSON
/// lacks, or a float, since `3.10` would silently become `3.1`.
fn to_json(value: toml::Value) -> Result<Value, &'static str> {
    match value {
        toml::Value::String(text) => Ok(text.into()),
        toml::Value::Integer(number) => Ok(number.into()),
        toml::Value::Boolean(flag) => Ok(flag.into()),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table
            .into_iter()
            .map(|(key, value)| Ok((key, to_json(value)?)))
            .collect(),
        other => Err(other.type_str()),
    }
}

impl JsonSchema for Fragment {
    fn schema_name() -> Cow<'static, str> {
        "Fragment".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "object"] })
    }
}

/// What a job's token may do in one scope.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    None,
    Read,
    Write,
}
