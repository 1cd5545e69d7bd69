//! Keeps each value within one scalar of a YAML file, and keeps YAML from reading it as other text.

use std::sync::LazyLock;

use regex::Regex;

use super::pieces::TemplatePiece::{self, Typed};
use super::pieces::{
    has_value, in_double_quotes, join, join_unescaped, length_until, string_length,
};

/// Text that has no sign with a meaning in YAML, inside brackets or out.
static PLAIN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[\w/(](?:[\w /().+=@-]|:[\w/])*$").expect("a valid pattern"));
/// Text that YAML 1.1 or 1.2 reads as a truth value, as null or as a number.
static NOT_A_STRING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)^(?:y|n|yes|no|on|off|true|false|null|0[xob]\w+|[0-9][0-9_:]*(?:\.[0-9_]*)?(?:e[+-]?[0-9]+)?)$",
    )
    .expect("a valid pattern")
});

pub fn quote(pieces: &[TemplatePiece]) -> String {
    let mut text = String::new();
    let mut open_brackets = 0_usize;
    let mut rest = pieces;
    while !rest.is_empty() {
        let (length, written) = next_token(rest, &text, open_brackets > 0);
        match rest[0] {
            Typed('[' | '{') => open_brackets += 1,
            Typed(']' | '}') => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
        text += &written;
        rest = &rest[length..];
    }
    text
}

/// The length of the token that `rest` starts with, and its text. `before` is what is written so far.
fn next_token(rest: &[TemplatePiece], before: &str, is_in_brackets: bool) -> (usize, String) {
    let length = match rest {
        [Typed('"'), ..] => {
            let length = string_length(rest, true);
            return (length, join(&rest[..length], in_double_quotes));
        }
        [Typed('\''), ..] => {
            let length = string_length(rest, false);
            let doubled = join(&rest[..length], |value| value.replace('\'', "''"));
            return (length, doubled);
        }
        [Typed('|' | '>'), ..] => block_scalar_length(rest, parent_indent(before)),
        [Typed('#'), ..] => length_until(rest, |typed| typed == '\n'),
        [Typed('!' | '&'), ..] => length_until(rest, char::is_whitespace),
        [
            Typed(' ' | '\t' | '\r' | '\n' | '[' | ']' | '{' | '}' | ',' | ':'),
            ..,
        ]
        | [Typed('-' | '?'), Typed(' ' | '\r' | '\n'), ..] => 1,
        _ => {
            let length = plain_scalar_length(rest, is_in_brackets);
            return (length, quote_if_needed(&rest[..length]));
        }
    };
    (length, join_unescaped(&rest[..length]))
}

/// The length of a scalar without quotes, leaving out the spaces after it.
fn plain_scalar_length(pieces: &[TemplatePiece], is_in_brackets: bool) -> usize {
    let mut length = 1;
    for index in 1..pieces.len() {
        match pieces[index..] {
            [Typed('\r' | '\n'), ..]
            | [Typed(' '), Typed('#'), ..]
            | [Typed(':')]
            | [Typed(':'), Typed(' ' | '\r' | '\n'), ..] => break,
            [Typed(',' | ']' | '}'), ..] if is_in_brackets => break,
            [Typed(' '), ..] => {}
            _ => length = index + 1,
        }
    }
    length
}

fn quote_if_needed(scalar: &[TemplatePiece]) -> String {
    let text = join_unescaped(scalar);
    // The number 1.5 prints as it was written, but 1.10 and 007 do not.
    let is_same_number = text
        .parse::<f64>()
        .is_ok_and(|number| number.to_string() == text);
    let reads_as_itself =
        PLAIN.is_match(&text) && (is_same_number || !NOT_A_STRING.is_match(&text));
    if reads_as_itself || !has_value(scalar) {
        text
    } else {
        format!("\"{}\"", in_double_quotes(&text))
    }
}

/// The column of the key, or else of the dash, on the last line of `before`.
fn parent_indent(before: &str) -> usize {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let indentation: &[char] = if line.contains(':') {
        &[' ', '-']
    } else {
        &[' ']
    };
    line.len() - line.trim_start_matches(indentation).len()
}

/// The length of a block scalar: its `|` or `>`, and the lines that are indented below that.
fn block_scalar_length(pieces: &[TemplatePiece], parent_indent: usize) -> usize {
    let mut lines = pieces.split_inclusive(|&piece| piece == Typed('\n'));
    let mut length = lines.next().map_or(1, <[_]>::len);
    for line in lines {
        let indent = line
            .iter()
            .take_while(|&&piece| piece == Typed(' '))
            .count();
        let is_blank = matches!(line.get(indent), Some(Typed('\r' | '\n')));
        if indent <= parent_indent && !is_blank {
            break;
        }
        length += line.len();
    }
    length
}
