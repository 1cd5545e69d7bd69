//! Tells what a template has typed from the values that were filled into it.

use crate::support::markdown::one_line;

/// Stands on both sides of each value in a rendered template. No value holds a control character.
const VALUE_MARK: char = '\u{1}';

#[derive(Clone, Copy, PartialEq)]
pub enum TemplatePiece<'a> {
    Typed(char),
    Value(&'a str),
}

/// Puts a value on one line, between the marks that [`split`] looks for.
pub fn mark_as_value(text: &str) -> String {
    // YAML forbids these two characters.
    let line = one_line(text).replace(['\u{fffe}', '\u{ffff}'], "");
    format!("{VALUE_MARK}{line}{VALUE_MARK}")
}

pub fn split(rendered: &str) -> Vec<TemplatePiece<'_>> {
    let mut pieces = Vec::new();
    for (index, part) in rendered.split(VALUE_MARK).enumerate() {
        let is_between_marks = index % 2 == 1;
        if is_between_marks {
            pieces.push(TemplatePiece::Value(part));
        } else {
            pieces.extend(part.chars().map(TemplatePiece::Typed));
        }
    }
    pieces
}

/// Joins the pieces, with each value as `escape` writes it.
pub fn join(pieces: &[TemplatePiece], escape: impl Fn(&str) -> String) -> String {
    let mut text = String::new();
    for piece in pieces {
        match piece {
            TemplatePiece::Typed(character) => text.push(*character),
            TemplatePiece::Value(value) => text += &escape(value),
        }
    }
    text
}

pub fn join_unescaped(pieces: &[TemplatePiece]) -> String {
    join(pieces, str::to_owned)
}

pub fn has_value(pieces: &[TemplatePiece]) -> bool {
    pieces
        .iter()
        .any(|piece| matches!(piece, TemplatePiece::Value(_)))
}

/// The number of pieces before the first typed character that `is_end` accepts.
pub fn length_until(pieces: &[TemplatePiece], is_end: impl Fn(char) -> bool) -> usize {
    pieces
        .iter()
        .position(|piece| matches!(piece, TemplatePiece::Typed(character) if is_end(*character)))
        .unwrap_or(pieces.len())
}

/// The length of the string that starts with the first piece, both of its quotes included.
pub fn string_length(pieces: &[TemplatePiece], backslash_escapes: bool) -> usize {
    let mut index = 1;
    while let Some(&piece) = pieces.get(index) {
        if piece == pieces[0] {
            return index + 1;
        }
        let escapes_next = backslash_escapes && piece == TemplatePiece::Typed('\\');
        index += if escapes_next { 2 } else { 1 };
    }
    pieces.len()
}

/// Puts a backslash before each character that `is_special` accepts.
pub fn with_backslashes(text: &str, is_special: impl Fn(char) -> bool) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if is_special(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Escapes text that stands between the double quotes of YAML, TOML or JSON.
pub fn in_double_quotes(text: &str) -> String {
    with_backslashes(text, |character| matches!(character, '"' | '\\'))
        // Otherwise a block's own escaping of markers would put an invalid escape into the string.
        .replace("<!--", r"\u003c!--")
        .replace("{/*", r"\u007b/*")
}
