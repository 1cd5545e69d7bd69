//! The ways programs spell a value, written without the engine's help.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

#[derive(Debug, Clone, Copy)]
pub enum Escape {
    Percent,
    Form,
    PythonJson,
    GoJson,
    PhpJson,
    Html,
    Shell,
    PythonShell,
    Backslashes,
    /// Each character in a way of its own, chosen by this seed.
    Mixed(u64),
}

pub const ESCAPES: [Escape; 9] = {
    use Escape::*;
    [
        Percent,
        Form,
        PythonJson,
        GoJson,
        PhpJson,
        Html,
        Shell,
        PythonShell,
        Backslashes,
    ]
};

fn each_byte(character: char, spell: impl Fn(u8) -> String) -> String {
    character.to_string().bytes().map(spell).collect()
}

fn percent(character: char) -> String {
    each_byte(character, |byte| format!("%{byte:02X}"))
}

fn unicode(character: char) -> String {
    let units = character.encode_utf16(&mut [0; 2]).to_vec();
    units.iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

impl Escape {
    pub fn apply(self, text: &str) -> String {
        let characters = text.chars().zip(1u64..);
        characters
            .map(|(character, place)| self.spell(character, place))
            .collect()
    }

    fn spell(self, c: char, place: u64) -> String {
        use Escape::*;
        match (self, c) {
            (Mixed(seed), _) => match (seed ^ place).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60 {
                0 => percent(c),
                1 => percent(c).to_lowercase(),
                2 => unicode(c),
                3 => format!("&#{};", u32::from(c)),
                4 => format!("&#x{:X};", u32::from(c)),
                5 => each_byte(c, |byte| format!("\\x{byte:02x}")),
                6 => each_byte(c, |byte| format!("\\{byte:03o}")),
                _ => c.into(),
            },
            _ if c.is_ascii_alphanumeric() => c.into(),
            (Form, ' ') => "+".into(),
            (Percent | Form, _) => percent(c),
            (PythonJson | GoJson | PhpJson, '"' | '\\') | (PhpJson, '/') => format!("\\{c}"),
            (PythonJson | GoJson | PhpJson, '\n') => "\\n".into(),
            (GoJson, '<' | '>' | '&') => unicode(c),
            (PythonJson | PhpJson, '\u{7f}'..) | (PythonJson | GoJson | PhpJson, ..' ') => {
                unicode(c)
            }
            (Html, '&') => "&amp;".into(),
            (Html, '<') => "&lt;".into(),
            (Html, '>') => "&gt;".into(),
            (Html, '"') => "&quot;".into(),
            (Html, '\'') => "&#039;".into(),
            (Html, 'é') => "&eacute;".into(),
            (Shell, '\'') => r"'\''".into(),
            (PythonShell, '\'') => r#"'"'"'"#.into(),
            (Backslashes, ..'\u{7f}') => format!("\\{c}"),
            _ => c.into(),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Encoding {
    Plain,
    /// With so many other bytes in front.
    Base64(usize),
    Base64Url(usize),
    Hex(&'static str),
    UpperHex,
    Bytes,
}

impl Encoding {
    pub fn apply(self, text: &str) -> String {
        let between = |before: usize| format!("{}{text}\n", &"ci:"[..before]);
        match self {
            Self::Plain => text.into(),
            Self::Base64(before) => STANDARD.encode(between(before)),
            Self::Base64Url(before) => URL_SAFE_NO_PAD.encode(between(before)),
            Self::Hex(separator) => {
                let pairs: Vec<_> = text.bytes().map(|byte| format!("{byte:02x}")).collect();
                pairs.join(separator)
            }
            Self::Bytes => format!("{:?}", text.as_bytes()),
            Self::UpperHex => hex::encode_upper(text),
        }
    }
}

/// What stands before and after each piece of a broken value.
pub const BREAKS: [(&str, &str); 10] = [
    ("", "\n"),
    ("    ", "\r\n"),
    ("\x1b[41m  ", "  \x1b[0m\n"),
    ("\x1b[1;38;5;208m", "\x1b(B\x1b[m"),
    ("\x1b[12;3H│ ", " │\x1b[K"),
    ("data: {\"text\":\"", "\"}\n"),
    (
        "event: content_block_delta\ndata: {\"type\":\"content_block_delta\",\"index\":0,\
         \"delta\":{\"type\":\"text_delta\",\"text\":\"",
        "\"}}\n\nevent: ping\ndata: {\"type\": \"ping\"}\n\n",
    ),
    (
        "data: {\"id\":\"chatcmpl-1\",\"choices\":[{\"index\":0,\"delta\":{\"content\":\"",
        "\"},\"finish_reason\":null}]}\n\n",
    ),
    ("{\"message\": \"more\", \"delta\": \"", "\"}\n"),
    ("{\"partial_json\":\"", "\"},"),
];

pub fn broken(text: &str, width: usize, (before, after): (&str, &str)) -> String {
    let characters: Vec<_> = text.chars().collect();
    let pieces = characters.chunks(width).map(String::from_iter);
    pieces
        .map(|piece| {
            if before.ends_with('"') {
                format!("{before}{}{after}", Escape::PythonJson.apply(&piece))
            } else {
                format!("{before}{piece}{after}")
            }
        })
        .collect()
}
