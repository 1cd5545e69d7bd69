//! Reduces an agent's JSON event to its error, and drops what the agent read, wrote or was told.

use serde_json::{Map, Value};

type JsonObject = Map<String, Value>;

/// What is left of one event.
pub struct AgentEvent {
    /// The event's type and its error, as JSON.
    pub text: String,
    pub has_error: bool,
}

impl AgentEvent {
    /// Reads a JSON object that has a `type`, or the last of an array of them.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let value: Value = serde_json::from_slice(line).ok()?;
        let event = last_object(&value)?;
        event.get("type")?.as_str()?;
        if is_error_event(event) {
            return Some(Self {
                text: Value::Object(event.clone()).to_string(),
                has_error: true,
            });
        }

        let mut kept = JsonObject::new();
        for key in ["type", "subtype"] {
            if let Some(name) = event.get(key) {
                kept.insert(key.to_owned(), name.clone());
            }
        }
        let name_count = kept.len();
        collect_error_fields(event, &mut kept);
        Some(Self {
            has_error: kept.len() > name_count,
            text: Value::Object(kept).to_string(),
        })
    }
}

/// Of an array, such as a conversation, only the last entry says how things ended.
fn last_object(value: &Value) -> Option<&JsonObject> {
    match value {
        Value::Array(entries) => entries.last()?.as_object(),
        other => other.as_object(),
    }
}

/// Whether the whole event is about an error of the agent itself.
fn is_error_event(event: &JsonObject) -> bool {
    let is_flagged = event.get("is_error") == Some(&Value::Bool(true))
        || mentions(
            event,
            &["type", "level", "status"],
            &["error", "fail", "fatal"],
        );
    is_flagged && !is_about_tool(event)
}

fn is_about_tool(object: &JsonObject) -> bool {
    mentions(object, &["type", "role"], &["tool", "command"])
}

/// Whether the text under one of the keys holds one of the words.
fn mentions(object: &JsonObject, keys: &[&str], words: &[&str]) -> bool {
    keys.iter()
        .filter_map(|key| object.get(*key)?.as_str())
        .any(|text| words.iter().any(|word| text.to_lowercase().contains(word)))
}

/// Copies each field with a name such as `error` or `errorMessage`, at any depth outside of tools.
fn collect_error_fields(object: &JsonObject, found: &mut JsonObject) {
    if is_about_tool(object) {
        return;
    }
    for (key, value) in object {
        let name = key.to_lowercase();
        if name.contains("tool") || is_blank(value) {
            continue;
        }
        if name.contains("error") || name == "stderr" {
            found.insert(key.clone(), value.clone());
        } else if let Some(inner) = last_object(value) {
            collect_error_fields(inner, found);
        }
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value == false
        || value == 0
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty)
}
