//! Splits terminal output into text and the escape sequences that affect how it looks.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};

const ESCAPE: char = '\x1b';
const BELL: char = '\x07';

pub enum AnsiToken<'a> {
    Text(&'a str),
    /// The codes of a "Select Graphic Rendition" sequence, such as 1 and 31 in `ESC[1;31m`.
    Style(Vec<u8>),
    /// The cursor moves right by this many cells.
    CursorForward(u8),
}

/// Returns the tokens of `output`. Every other escape sequence is left out.
pub fn tokenize(output: &str) -> Vec<AnsiToken<'_>> {
    let mut parts = output.split(ESCAPE);
    let mut tokens = vec![AnsiToken::Text(parts.next().unwrap_or_default())];
    for after_escape in parts {
        let text = read_sequence(after_escape, &mut tokens);
        tokens.push(AnsiToken::Text(text));
    }
    tokens
}

/// Adds the token, if any, of the sequence that `after_escape` starts with. Returns the rest.
///
/// A terminal keeps reading an unfinished sequence for ever. Here that would hide evidence, so a
/// sequence ends at the first character that cannot belong to it.
fn read_sequence<'a>(after_escape: &'a str, tokens: &mut Vec<AnsiToken<'a>>) -> &'a str {
    // A title or a hyperlink's address is dropped, but never past the end of its line.
    if after_escape.starts_with(']') {
        let end = after_escape
            .find([BELL, '\n'])
            .unwrap_or(after_escape.len());
        return &after_escape[end..];
    }
    // The other sequences that carry a string are rare, and their string is shown as text.
    if let Some(string) = after_escape.strip_prefix(['P', 'X', '^', '_']) {
        return string;
    }
    let mut parser = Parser::<DefaultCharAccumulator>::new();
    let mut reader = SequenceReader {
        tokens,
        has_reached_text: false,
    };
    parser.advance(&mut reader, ESCAPE as u8);
    for (offset, byte) in after_escape.bytes().enumerate() {
        if !matches!(byte, b' '..=b'~') {
            return &after_escape[offset..];
        }
        parser.advance(&mut reader, byte);
        if reader.has_reached_text {
            return &after_escape[offset..];
        }
    }
    ""
}

/// Receives what the parser finds in one escape sequence.
struct SequenceReader<'t, 'a> {
    tokens: &'t mut Vec<AnsiToken<'a>>,
    has_reached_text: bool,
}

impl Perform for SequenceReader<'_, '_> {
    fn print(&mut self, _character: char) {
        self.has_reached_text = true;
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _ignore: bool, action: u8) {
        // An intermediate, as in `ESC[>4;2m`, gives the action another meaning.
        if !intermediates.is_empty() {
            return;
        }
        let codes: Vec<u8> = params
            .iter()
            .flatten()
            .map(|code| u8::try_from(*code).unwrap_or(0))
            .collect();
        match (action, codes.as_slice()) {
            (b'm', _) => self.tokens.push(AnsiToken::Style(codes)),
            (b'C', &[cells @ 1..=255]) => self.tokens.push(AnsiToken::CursorForward(cells)),
            (b'C', _) => self.tokens.push(AnsiToken::CursorForward(1)),
            _ => {}
        }
    }
}
