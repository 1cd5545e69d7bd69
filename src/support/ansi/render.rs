//! Renders terminal output as text that is safe for a terminal, for XML or for HTML.

use super::style::TerminalStyle;
use super::tokens::{AnsiToken, tokenize};
use crate::redact::MASK_START;

/// Returns the text alone, which is safe to print on a terminal.
pub fn plain(output: &str) -> String {
    let mut plain = String::new();
    for token in tokenize(output) {
        if let AnsiToken::Text(text) = token {
            plain.extend(text.chars().filter(is_shown));
        }
    }
    plain
}

/// Returns the output without its escape sequences. Line ends and other controls stay as they are.
pub fn without_sequences(output: &str) -> String {
    let mut visible = String::new();
    for token in tokenize(output) {
        match token {
            // A bell ends the sequence of a title or a hyperlink.
            AnsiToken::Text(text) => visible.push_str(text.strip_prefix('\x07').unwrap_or(text)),
            AnsiToken::CursorForward(cells) => visible.push_str(&" ".repeat(cells.into())),
            AnsiToken::Style(_) => {}
        }
    }
    visible
}

/// Returns the text alone, escaped for an element or an attribute of HTML or XML.
pub fn escaped(output: &str) -> String {
    let mut markup = String::new();
    push_escaped(&mut markup, &plain(output));
    markup
}

/// Whether [`escaped`] would return the text as it is. This is quick, and misses some such texts.
pub fn needs_no_escapes(text: &str) -> bool {
    text.bytes()
        .all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'&' | b'<' | b'>' | b'"'))
}

/// Returns HTML for a `<pre>`, with the output's colours and with each mask highlighted.
pub fn coloured(output: &str) -> String {
    // A line that was drawn over shows each of its states, since any of them may matter.
    let output = output.replace("\r\n", "\n").replace('\r', "\n");
    let mut markup = String::new();
    let mut style = TerminalStyle::default();
    for token in tokenize(&output) {
        match token {
            AnsiToken::Text("") => {}
            AnsiToken::Text(text) if style == TerminalStyle::default() => {
                push_with_marked_masks(&mut markup, text);
            }
            AnsiToken::Text(text) => {
                markup.push_str(&format!("<span style=\"{}\">", style.css()));
                push_with_marked_masks(&mut markup, text);
                markup.push_str("</span>");
            }
            AnsiToken::Style(codes) => style.apply(&codes),
            // A rendered screen moves the cursor over blank cells instead of printing spaces.
            AnsiToken::CursorForward(cells) => markup.push_str(&" ".repeat(cells.into())),
        }
    }
    markup
}

fn push_with_marked_masks(markup: &mut String, mut text: &str) {
    while let Some(start) = text.find(MASK_START)
        && let Some(length) = text[start..].find([']', '\n'])
    {
        let end = start + length + 1;
        push_escaped(markup, &text[..start]);
        markup.push_str("<mark>");
        push_escaped(markup, &text[start..end]);
        markup.push_str("</mark>");
        text = &text[end..];
    }
    push_escaped(markup, text);
}

fn push_escaped(markup: &mut String, text: &str) {
    for character in text.chars().filter(is_shown) {
        match character {
            '&' => markup.push_str("&amp;"),
            '<' => markup.push_str("&lt;"),
            '>' => markup.push_str("&gt;"),
            '"' => markup.push_str("&quot;"),
            _ => markup.push(character),
        }
    }
}

fn is_shown(character: &char) -> bool {
    match character {
        '\n' | '\t' => true,
        // These characters reorder the text around them.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => false,
        // XML forbids these two.
        '\u{fffe}' | '\u{ffff}' => false,
        _ => !character.is_control(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_become_styles_and_all_else_stays_text() {
        let output =
            "\x1b[1;31m<b>\x1b[0m \x1b[48;5;196mé\x1b[m\x1b]8;;javascript:x\x1b\\a\x1b[2Cb\x1b[";
        let markup = "<span style=\"color:var(--c1);font-weight:700;\">&lt;b&gt;</span> \
                      <span style=\"background:#ff0000;\">é</span>a  b";
        assert_eq!(coloured(output), markup);
        assert_eq!(plain(output), "<b> éab");
        assert_eq!(plain("a\x07\x1bé\u{202e}\x1b[é"), "aéé");
    }

    #[test]
    fn an_unfinished_sequence_hides_no_later_line() {
        assert_eq!(plain("\x1b]0;title\nerror"), "\nerror");
        assert_eq!(plain("\x1b[3\nerror"), "\nerror");
        assert_eq!(plain("\x1bPdata\nerror"), "data\nerror");
    }
}
