//! Writes JSON values as YAML that reads back unchanged.

use serde_json::Value;

/// The words that a YAML parser may take for a boolean or for null.
const RESERVED_WORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];

/// Writes a string, or a list of strings, on one line. A list of one is written as its item.
pub fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text),
        Value::Array(items) if items.len() == 1 => inline(&items[0]),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(inline).collect();
            format!("[{}]", items.join(", "))
        }
        other => other.to_string(),
    }
}

/// Writes what follows the colon of a key that is indented by `depth` spaces. `secret_comment` is
/// put beside each string that names a secret.
pub fn nested(value: &Value, depth: usize, secret_comment: &str) -> String {
    let indent = " ".repeat(depth + 2);
    let mut yaml = String::new();
    match value {
        Value::Object(table) if !table.is_empty() => {
            for (key, value) in table {
                let value = nested(value, depth + 2, secret_comment);
                yaml += &format!("\n{indent}{}:{value}", scalar(key));
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                let item = nested(item, depth + 2, secret_comment);
                yaml += &format!("\n{indent}- {}", item.trim_start());
            }
        }
        Value::String(text) => {
            let comment = if text.contains("secrets.") {
                secret_comment
            } else {
                ""
            };
            yaml = if fits_literal_block(text) {
                literal_block(text, &indent, comment)
            } else {
                format!(" {}{comment}", scalar(text))
            };
        }
        other => yaml = format!(" {other}"),
    }
    yaml
}

/// Reads back a string that this module wrote on one line.
pub fn unquote(scalar: &str) -> String {
    serde_json::from_str(scalar).unwrap_or_else(|_| scalar.to_owned())
}

/// Whether the text has several lines, and a literal block would keep every character of them.
fn fits_literal_block(text: &str) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    body.contains('\n')
        && body.trim() == body
        && body.chars().all(|c| c == '\n' || !needs_escape(c))
}

fn literal_block(text: &str, indent: &str, comment: &str) -> String {
    let indicator = if text.ends_with('\n') { "|" } else { "|-" };
    let mut block = format!(" {indicator}{comment}");
    for line in text.lines() {
        block.push('\n');
        if !line.is_empty() {
            block += indent;
            block += line;
        }
    }
    block
}

fn needs_escape(c: char) -> bool {
    c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c)
}

/// Writes a string on one line, in quotes unless it is certain to be read as a string without them.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./@".contains(c))
        && !RESERVED_WORDS.contains(&text.to_lowercase().as_str());
    if is_plain {
        return text.to_owned();
    }
    // A JSON string is valid YAML, except that YAML wants a few more characters escaped.
    let mut quoted = String::new();
    for c in Value::from(text).to_string().chars() {
        if needs_escape(c) {
            quoted += &format!("\\u{:04x}", u32::from(c));
        } else {
            quoted.push(c);
        }
    }
    quoted
}
