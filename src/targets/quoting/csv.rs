//! Keeps each value within one field of a CSV or TSV file.

use super::pieces::TemplatePiece::{self, Typed};
use super::pieces::{join, join_unescaped, length_until, string_length};

pub fn quote(pieces: &[TemplatePiece], usual_separator: char) -> String {
    // Where a comma is the decimal sign, a CSV file is separated by semicolons.
    let separator = [usual_separator, ';', '\t']
        .into_iter()
        .find(|&separator| pieces.contains(&Typed(separator)))
        .unwrap_or(usual_separator);
    let mut text = String::new();
    let mut rest = pieces;
    while let Some(&first) = rest.first() {
        let length = if first == Typed('"') {
            string_length(rest, false)
        } else {
            length_until(rest, |typed| [separator, '\r', '\n'].contains(&typed)).max(1)
        };
        let (field, after) = rest.split_at(length);
        let field = defuse_formula(field);
        if first == Typed('"') {
            text += &join(&field, double_the_quotes);
        } else {
            text += &quote_if_needed(&field, separator);
        }
        rest = after;
    }
    text
}

/// A spreadsheet runs a field that looks like a formula, even in quotes, unless `'` comes first.
fn defuse_formula<'a>(field: &[TemplatePiece<'a>]) -> Vec<TemplatePiece<'a>> {
    let start = usize::from(field.first() == Some(&Typed('"')));
    let mut pieces = field.to_vec();
    if matches!(field.get(start), Some(TemplatePiece::Value(_)))
        && is_formula(join_unescaped(&field[start..]).trim_start())
    {
        pieces.insert(start, Typed('\''));
    }
    pieces
}

/// `-1` and `@scope/name` start as formulas may, but they call nothing.
fn is_formula(text: &str) -> bool {
    text.starts_with('=') || (text.starts_with(['+', '-', '@']) && text.contains(['(', '|']))
}

fn quote_if_needed(field: &[TemplatePiece], separator: char) -> String {
    let text = join_unescaped(field);
    let is_needed = field.iter().any(
        |piece| matches!(piece, TemplatePiece::Value(value) if value.contains([separator, '"'])),
    );
    if is_needed {
        format!("\"{}\"", double_the_quotes(&text))
    } else {
        text
    }
}

fn double_the_quotes(text: &str) -> String {
    text.replace('"', "\"\"")
}
