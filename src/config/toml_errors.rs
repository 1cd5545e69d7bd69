//! Rewords the errors of the TOML parser and of serde for someone who writes a config.

use std::ops::Range;

use super::suggest_spelling;

/// What is wrong with the TOML, and what to do about it.
pub struct TomlExplanation {
    pub message: String,
    pub remedy: String,
}

/// `text` is the TOML in which the error was found.
pub fn explain(error: &toml::de::Error, text: &str) -> TomlExplanation {
    explain_unknown_word(error.message()).unwrap_or_else(|| TomlExplanation {
        message: without_rust_types(error.message()),
        remedy: syntax_remedy(text, error.span().unwrap_or_default()),
    })
}

/// Explains an unknown key or value. serde lists the valid words only in its message, in
/// backticks, after the unknown word.
fn explain_unknown_word(message: &str) -> Option<TomlExplanation> {
    let what = if message.starts_with("unknown field") {
        "key"
    } else if message.starts_with("unknown variant") {
        "value"
    } else {
        return None;
    };
    let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    let (word, known) = quoted.split_first()?;
    Some(TomlExplanation {
        message: format!("unknown {what} `{word}`"),
        remedy: suggest_spelling(word, known),
    })
}

/// Replaces the Rust type that serde says it expected with words that a user knows.
fn without_rust_types(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return message.to_owned();
    };
    let expected = match expected {
        "usize" | "u16" => "a whole number",
        "f64" => "a number, such as 2.50",
        "u8" => "a number from 0 to 255",
        "a nonzero u8" => "a number from 1 to 255",
        "a sequence" => "a list in [ ]",
        "a map" => "a table",
        other if other.starts_with("struct ") => "a table",
        other if other.starts_with("a nonzero") => "a whole number above 0",
        other => other,
    };
    format!("{found}, expected {expected}")
}

/// Looks on the error's line for what copying from a web page brings along, as that is hard to see.
fn syntax_remedy(text: &str, span: Range<usize>) -> String {
    let end = text.ceil_char_boundary(span.end.saturating_add(1));
    let line = text[..end].lines().last().unwrap_or_default();
    if let Some(character) = line.chars().find(|&c| is_typographic(c)) {
        format!(
            "replace U+{:04X} with a plain space or quote",
            u32::from(character)
        )
    } else if line.starts_with("```") {
        "remove the Markdown code fence".to_owned()
    } else {
        "correct the TOML there; `pretag schema` describes every key".to_owned()
    }
}

/// Whether the character is a curly quote, or a space that is not ASCII.
fn is_typographic(c: char) -> bool {
    !c.is_ascii() && (c.is_whitespace() || "“”‘’\u{200b}".contains(c))
}
