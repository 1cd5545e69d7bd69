//! Reads terminal output: its text, and the colours that go with it.

use std::fmt::Write;

const ESC: char = '\x1b';

enum Piece<'a> {
    Text(&'a str),
    /// The parameters and the final character of a control sequence.
    Control(&'a str, char),
}

/// Leaves out every other escape sequence.
fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = match rest.as_bytes() {
            [] => return None,
            [0x1b, b'[', ..] => {
                let end = rest[2..]
                    .find(|c| !matches!(c, ' '..='?'))
                    .map_or(rest.len(), |n| n + 2);
                match rest[end..].chars().next() {
                    Some(last @ '@'..='~') => (Piece::Control(&rest[2..end], last), end + 1),
                    _ => (Piece::Text(""), end),
                }
            }
            // A title or a hyperlink's address.
            [0x1b, b']', ..] => {
                let end = rest[1..].find(['\x07', '\n', ESC]);
                (Piece::Text(""), end.map_or(rest.len(), |end| end + 1))
            }
            [0x1b, b'(' | b')', b'0'..=b'Z', ..] => (Piece::Text(""), 3),
            [0x1b, b'0'..=b'~', ..] => (Piece::Text(""), 2),
            [0x1b, ..] => (Piece::Text(""), 1),
            _ => {
                let end = rest.find(ESC).unwrap_or(rest.len());
                (Piece::Text(&rest[..end]), end)
            }
        };
        rest = &rest[length..];
        Some(piece)
    })
}

/// Control characters, and those that reorder the text around them, are not shown.
fn visible(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|&c| match c {
        '\n' | '\t' => true,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => false,
        _ => !c.is_control(),
    })
}

/// The text alone, safe for a terminal.
pub fn plain(output: &str) -> String {
    let texts = pieces(output).filter_map(|piece| match piece {
        Piece::Text(text) => Some(text),
        Piece::Control(..) => None,
    });
    texts.flat_map(visible).collect()
}

/// The text alone, safe in an element or attribute of HTML or XML.
pub fn escaped(output: &str) -> String {
    let mut markup = String::new();
    escape(&plain(output), &mut markup);
    markup
}

fn escape(text: &str, markup: &mut String) {
    for character in visible(text) {
        match character {
            '&' => markup.push_str("&amp;"),
            '<' => markup.push_str("&lt;"),
            '>' => markup.push_str("&gt;"),
            '"' => markup.push_str("&quot;"),
            _ => markup.push(character),
        }
    }
}

/// HTML for a `<pre>`, with the colours and the masks marked.
pub fn coloured(output: &str) -> String {
    let mut markup = String::new();
    let mut style = Style::default();
    // A line that was drawn over shows each of its states, since any of them may matter.
    for piece in pieces(&output.replace("\r\n", "\n").replace('\r', "\n")) {
        match piece {
            Piece::Text("") => {}
            Piece::Text(text) if style == Style::default() => mark_masks(text, &mut markup),
            Piece::Text(text) => {
                let _ = write!(markup, "<span style=\"{}\">", style.css());
                mark_masks(text, &mut markup);
                markup.push_str("</span>");
            }
            Piece::Control(codes, 'm') => style.apply(codes),
            // A rendered screen skips blank cells.
            Piece::Control(cells, 'C') => {
                markup.push_str(&" ".repeat(cells.parse::<u8>().map_or(1, usize::from)));
            }
            Piece::Control(..) => {}
        }
    }
    markup
}

fn mark_masks(mut text: &str, markup: &mut String) {
    while let Some(start) = text.find(crate::redact::MASK_START)
        && let Some(length) = text[start..].find([']', '\n'])
    {
        escape(&text[..start], markup);
        markup.push_str("<mark>");
        escape(&text[start..=start + length], markup);
        markup.push_str("</mark>");
        text = &text[start + length + 1..];
    }
    escape(text, markup);
}

#[derive(Default, PartialEq)]
struct Style {
    foreground: Option<String>,
    background: Option<String>,
    bold: bool,
    dim: bool,
    italic: bool,
    underline: bool,
    inverse: bool,
}

impl Style {
    fn apply(&mut self, codes: &str) {
        let mut codes = codes
            .split([';', ':'])
            .map(|code| code.parse::<u8>().unwrap_or(0));
        while let Some(code) = codes.next() {
            match code {
                0 => *self = Self::default(),
                1 => self.bold = true,
                2 => self.dim = true,
                22 => (self.bold, self.dim) = (false, false),
                3 | 23 => self.italic = code == 3,
                4 | 24 => self.underline = code == 4,
                7 | 27 => self.inverse = code == 7,
                30..=37 => self.foreground = Some(indexed(code - 30)),
                90..=97 => self.foreground = Some(indexed(code - 82)),
                40..=47 => self.background = Some(indexed(code - 40)),
                100..=107 => self.background = Some(indexed(code - 92)),
                38 => self.foreground = extended(&mut codes),
                48 => self.background = extended(&mut codes),
                39 => self.foreground = None,
                49 => self.background = None,
                _ => {}
            }
        }
    }

    fn css(&self) -> String {
        let mut foreground = self.foreground.as_deref();
        let mut background = self.background.as_deref();
        if self.inverse {
            (foreground, background) = (
                background.or(Some("var(--c0)")),
                foreground.or(Some("var(--c7)")),
            );
        }
        let rules = [
            ("color", foreground),
            ("background", background),
            ("font-weight", self.bold.then_some("700")),
            ("opacity", self.dim.then_some(".7")),
            ("font-style", self.italic.then_some("italic")),
            ("text-decoration", self.underline.then_some("underline")),
        ];
        let rules = rules.into_iter();
        rules
            .filter_map(|(name, value)| Some(format!("{name}:{};", value?)))
            .collect()
    }
}

fn extended(codes: &mut impl Iterator<Item = u8>) -> Option<String> {
    match codes.next()? {
        5 => codes.next().map(indexed),
        _ => Some(rgb([codes.next()?, codes.next()?, codes.next()?])),
    }
}

/// One of a terminal's 256 colours.
fn indexed(index: u8) -> String {
    match index {
        0..16 => format!("var(--c{index})"),
        16..232 => rgb([36, 6, 1].map(|unit| match (index - 16) / unit % 6 {
            0 => 0,
            level => 55 + 40 * level,
        })),
        _ => rgb([8 + 10 * (index - 232); 3]),
    }
}

fn rgb(levels: [u8; 3]) -> String {
    format!("#{}", hex::encode(levels))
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
}
