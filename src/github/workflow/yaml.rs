//! Writes values as YAML that reads back as they are.

use serde_json::Value;

/// A string, or a list of them, on one line. A list of one is written as its item.
pub fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text),
        Value::Array(items) => match items.as_slice() {
            [only] => inline(only),
            _ => format!(
                "[{}]",
                items.iter().map(inline).collect::<Vec<_>>().join(", ")
            ),
        },
        other => other.to_string(),
    }
}

/// What follows the colon of a key that stands `depth` spaces in. `note` ends each line that names a secret.
pub fn nested(value: &Value, depth: usize, note: &str) -> String {
    let indent = " ".repeat(depth + 2);
    let note_if = |text: &str| if text.contains("secrets.") { note } else { "" };
    match value {
        Value::Object(table) if !table.is_empty() => {
            let line = |(key, value): (&String, _)| {
                format!(
                    "\n{indent}{}:{}",
                    scalar(key),
                    nested(value, depth + 2, note)
                )
            };
            table.iter().map(line).collect()
        }
        Value::Array(items) if !items.is_empty() => {
            let line = |item| format!("\n{indent}- {}", nested(item, depth + 2, note).trim_start());
            items.iter().map(line).collect()
        }
        Value::String(text) if is_script(text) => {
            let lines = text.lines().map(|line| match line {
                "" => "\n".to_owned(),
                _ => format!("\n{indent}{line}"),
            });
            let chomp = if text.ends_with('\n') { "" } else { "-" };
            format!(" |{chomp}{}{}", note_if(text), String::from_iter(lines))
        }
        Value::String(text) => format!(" {}{}", scalar(text), note_if(text)),
        other => format!(" {other}"),
    }
}

/// Whether it has several lines, and a literal block would keep every character of them.
fn is_script(text: &str) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    body.contains('\n')
        && body.trim() == body
        && body.chars().all(|c| c == '\n' || !needs_escape(c))
}

fn needs_escape(c: char) -> bool {
    c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c)
}

fn scalar(text: &str) -> String {
    const WORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./@".contains(c))
        && !WORDS.contains(&text.to_lowercase().as_str());
    if plain {
        return text.to_owned();
    }
    let quoted = Value::from(text).to_string();
    let escaped = quoted.chars().map(|c| {
        if needs_escape(c) {
            format!("\\u{:04x}", u32::from(c))
        } else {
            c.to_string()
        }
    });
    escaped.collect()
}
