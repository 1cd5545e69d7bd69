//! Lists the keys and fixed words of `receipt.json`, which the redactor must never mask.

use serde_json::Value;

use super::format::Receipt;

/// Returns every key and every enum value in the receipt's JSON schema.
pub fn vocabulary() -> Vec<String> {
    let mut words = Vec::new();
    collect_words(schemars::schema_for!(Receipt).as_value(), &mut words);
    words
}

fn collect_words(schema: &Value, words: &mut Vec<String>) {
    if let Some(properties) = schema["properties"].as_object() {
        words.extend(properties.keys().cloned());
    }
    if let Some(values) = schema["enum"].as_array() {
        words.extend(values.iter().filter_map(Value::as_str).map(String::from));
    }
    if let Some(constant) = schema["const"].as_str() {
        words.push(constant.to_owned());
    }
    if let Some(definitions) = schema["$defs"].as_object() {
        for definition in definitions.values() {
            collect_words(definition, words);
        }
    }
    if let Some(choices) = schema["oneOf"].as_array() {
        for choice in choices {
            collect_words(choice, words);
        }
    }
}
