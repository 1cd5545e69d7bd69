//! Keeps each value within one word of a shell script, and keeps the shell from running any of it.

use std::sync::LazyLock;

use regex::Regex;

use super::pieces::TemplatePiece::{self, Typed, Value};
use super::pieces::{has_value, join, join_unescaped, with_backslashes};

static HERE_DOCUMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[^<])<<-?\s*(?<quote>['"\\]?)(?<end>[A-Za-z_]\w*)"#)
        .expect("a valid pattern")
});

/// What a part of a command stands within.
#[derive(Clone, Copy, PartialEq)]
enum Enclosure {
    SingleQuotes,
    DoubleQuotes,
    Brackets,
    Backticks,
    Comment,
}

pub fn quote(pieces: &[TemplatePiece]) -> String {
    let mut text = String::new();
    let mut enclosures = Vec::new();
    let mut lines = pieces.split_inclusive(|&piece| piece == Typed('\n'));
    while let Some(line) = lines.next() {
        text += &quote_command_line(line, &mut enclosures);
        let typed = join(line, |_| String::new());
        let Some(opening) = HERE_DOCUMENT.captures(&typed) else {
            continue;
        };
        let expands = opening["quote"].is_empty();
        for line in lines.by_ref() {
            let is_end = join_unescaped(line).trim() == &opening["end"];
            // A space keeps a value from ending the document.
            if is_end && has_value(line) {
                text.push(' ');
            }
            text += &join(line, |value| {
                with_backslashes(value, |character| expands && "\\$`".contains(character))
            });
            if is_end && !has_value(line) {
                break;
            }
        }
    }
    text
}

/// `enclosures` holds what is still open from earlier lines, innermost last.
fn quote_command_line(line: &[TemplatePiece], enclosures: &mut Vec<Enclosure>) -> String {
    let mut text = String::new();
    let mut is_escaped = false;
    for &piece in line {
        let innermost = enclosures.last().copied();
        match piece {
            // Between backticks the shell takes away one level of backslashes first.
            Value(value) if enclosures.contains(&Enclosure::Backticks) => {
                let quoted = quote_value(value, innermost);
                text += &with_backslashes(&quoted, |character| "\\$`".contains(character));
            }
            Value(value) => text += &quote_value(value, innermost),
            Typed(character) => {
                if !is_escaped {
                    follow(character, text.chars().last(), enclosures);
                }
                text.push(character);
            }
        }
        let reads_backslashes = !matches!(
            innermost,
            Some(Enclosure::SingleQuotes | Enclosure::Comment)
        );
        is_escaped = piece == Typed('\\') && reads_backslashes && !is_escaped;
    }
    text
}

/// Opens or closes an enclosure, if this typed character does.
fn follow(character: char, previous: Option<char>, enclosures: &mut Vec<Enclosure>) {
    use Enclosure::{Backticks, Brackets, Comment, DoubleQuotes, SingleQuotes};

    match (enclosures.last(), character) {
        (Some(SingleQuotes), '\'')
        | (Some(DoubleQuotes), '"')
        | (Some(Brackets), ')')
        | (Some(Backticks), '`')
        | (Some(Comment), '\n') => {
            enclosures.pop();
        }
        (Some(DoubleQuotes), '(') if previous == Some('$') => enclosures.push(Brackets),
        (None | Some(DoubleQuotes | Brackets), '`') => enclosures.push(Backticks),
        (Some(SingleQuotes | DoubleQuotes | Comment), _) => {}
        (_, '\'') => enclosures.push(SingleQuotes),
        (_, '"') => enclosures.push(DoubleQuotes),
        (_, '(') => enclosures.push(Brackets),
        (_, '#') if previous.is_none_or(char::is_whitespace) => enclosures.push(Comment),
        _ => {}
    }
}

fn quote_value(value: &str, enclosure: Option<Enclosure>) -> String {
    match enclosure {
        Some(Enclosure::Comment) => value.to_owned(),
        Some(Enclosure::SingleQuotes) => value.replace('\'', r"'\''"),
        Some(Enclosure::DoubleQuotes) => {
            with_backslashes(value, |character| "\\$`\"".contains(character))
        }
        _ if value.is_empty() => "''".to_owned(),
        // Unlike quotes, backslashes also hold if the whole block lies within a here-document.
        _ => with_backslashes(value, |character| {
            character.is_ascii() && !character.is_alphanumeric() && !"_-+./:@%".contains(character)
        }),
    }
}
