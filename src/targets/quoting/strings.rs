//! Keeps each value within one string of TOML, JSON, JavaScript or Python.

use super::pieces::TemplatePiece::{self, Typed, Value};
use super::pieces::{
    has_value, in_double_quotes, join, join_unescaped, length_until, string_length,
    with_backslashes,
};

pub fn quote(pieces: &[TemplatePiece]) -> String {
    let mut text = String::new();
    let mut rest = pieces;
    while !rest.is_empty() {
        let length = match rest {
            [Typed('"' | '\'' | '`'), ..] => string_length(rest, true),
            [Typed('#'), ..] | [Typed('/'), Typed('/'), ..] => {
                length_until(rest, |typed| typed == '\n')
            }
            _ => 1,
        };
        let (token, after) = rest.split_at(length);
        text += &quote_token(token);
        rest = after;
    }
    text
}

fn quote_token(token: &[TemplatePiece]) -> String {
    match token {
        [Typed('"'), ..] => join(token, in_double_quotes),
        [Typed('`'), ..] => join(token, |value| {
            with_backslashes(value, |character| "`$\\".contains(character))
        }),
        // TOML has no escapes between single quotes, and the other languages take double ones too.
        [Typed('\''), inner @ .., Typed('\'')] if needs_escapes(inner) => {
            format!("\"{}\"", in_double_quotes(&join_unescaped(inner)))
        }
        [Value(word)] if !is_bare_word(word) => format!("\"{}\"", in_double_quotes(word)),
        _ => join_unescaped(token),
    }
}

fn needs_escapes(inner: &[TemplatePiece]) -> bool {
    has_value(inner) && join_unescaped(inner).contains(['\'', '\\'])
}

/// Whether the text can be a key or a number without quotes.
fn is_bare_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        || text.parse::<f64>().is_ok()
}
