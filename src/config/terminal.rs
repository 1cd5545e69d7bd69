//! The keys of a step's `terminal`.

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::Deserialize;

use super::OneOrMany;
use crate::support::template::Syntax;

/// The terminal that a step runs in, and the script that drives it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Terminal {
    /// Default: 24.
    pub rows: Option<TerminalDimension>,
    /// Default: 80.
    pub cols: Option<TerminalDimension>,
    pub script: Vec<TerminalAction>,
}

/// One item of a terminal's script.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Action")]
pub enum TerminalAction {
    /// Waits until the screen shows this text.
    Wait(String),
    /// Waits until this regular expression matches the screen.
    WaitMatches(String),
    /// Waits until the screen no longer shows this text.
    WaitGone(String),
    Type(String),
    /// Types the value of one of the step's secrets.
    TypeSecret(String),
    Press(OneOrMany<Keystroke>),
    Resize {
        rows: TerminalDimension,
        cols: TerminalDimension,
    },
    /// Keeps the screen under this name, for expectations and the report.
    Snapshot(String),
}

impl TerminalAction {
    /// The action's text, if that is a template, with the syntax of its result.
    pub fn template(&self) -> Option<(Syntax, &str)> {
        match self {
            Self::Wait(text) | Self::WaitGone(text) | Self::Type(text) => {
                Some((Syntax::Text, text))
            }
            Self::WaitMatches(pattern) => Some((Syntax::Regex, pattern)),
            _ => None,
        }
    }
}

/// A number of rows or columns, from 2 to 1000.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "u16")]
#[schemars(rename = "Cells")]
pub struct TerminalDimension(pub NonZeroU16);

impl TryFrom<u16> for TerminalDimension {
    type Error = &'static str;

    fn try_from(count: u16) -> Result<Self, Self::Error> {
        match NonZeroU16::new(count) {
            Some(nonzero) if (2..=1000).contains(&count) => Ok(Self(nonzero)),
            _ => Err("a terminal has from 2 to 1000 rows and columns"),
        }
    }
}

/// A key by name, such as `Enter`, `Esc`, `Up`, `F1` or `Ctrl-C`, or a single character.
// The string is what a terminal sends for the key, not its name.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(rename = "Key")]
pub struct Keystroke(String);

/// Each key's name, and what a terminal sends for it.
const NAMED_KEYS: [(&str, &str); 29] = [
    ("Enter", "\r"),
    ("Esc", "\x1b"),
    ("Escape", "\x1b"),
    ("Tab", "\t"),
    ("Shift-Tab", "\x1b[Z"),
    ("Backspace", "\x7f"),
    ("Space", " "),
    ("Up", "\x1b[A"),
    ("Down", "\x1b[B"),
    ("Right", "\x1b[C"),
    ("Left", "\x1b[D"),
    ("Home", "\x1b[H"),
    ("End", "\x1b[F"),
    ("Insert", "\x1b[2~"),
    ("Delete", "\x1b[3~"),
    ("PageUp", "\x1b[5~"),
    ("PageDown", "\x1b[6~"),
    ("F1", "\x1bOP"),
    ("F2", "\x1bOQ"),
    ("F3", "\x1bOR"),
    ("F4", "\x1bOS"),
    ("F5", "\x1b[15~"),
    ("F6", "\x1b[17~"),
    ("F7", "\x1b[18~"),
    ("F8", "\x1b[19~"),
    ("F9", "\x1b[20~"),
    ("F10", "\x1b[21~"),
    ("F11", "\x1b[23~"),
    ("F12", "\x1b[24~"),
];

impl Keystroke {
    /// What a terminal sends for this key. A program that has switched on "application cursor"
    /// mode expects `ESC O` instead of `ESC [` before the arrows, Home and End.
    pub fn bytes(&self, application_cursor: bool) -> Vec<u8> {
        match *self.0.as_bytes() {
            [0x1b, b'[', key @ (b'A'..=b'D' | b'H' | b'F')] if application_cursor => {
                vec![0x1b, b'O', key]
            }
            ref bytes => bytes.to_vec(),
        }
    }
}

impl TryFrom<String> for Keystroke {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let spelling = name.to_ascii_lowercase().replace('+', "-");
        if let Some(sequence) = sequence_for(&spelling) {
            return Ok(Self(sequence));
        }
        if name.chars().count() == 1 {
            return Ok(Self(name));
        }
        // This is serde's wording, from which `toml_errors` suggests the nearest name.
        Err(format!(
            "unknown variant `{name}`, expected one of `Ctrl-C`, `Alt-X`, `{}`",
            NAMED_KEYS.map(|(name, _)| name).join("`, `")
        ))
    }
}

/// What a terminal sends for a named key, `ctrl-X` or `alt-X`. The spelling is in lower case.
fn sequence_for(spelling: &str) -> Option<String> {
    for (name, sequence) in NAMED_KEYS {
        if name.eq_ignore_ascii_case(spelling) {
            return Some(sequence.to_owned());
        }
    }
    let (modifier, key) = spelling.split_once('-')?;
    match (modifier, key.as_bytes()) {
        ("ctrl", &[key @ (b'a'..=b'z' | b'['..=b'_')]) => Some(char::from(key & 0x1f).to_string()),
        ("alt", &[key]) => Some(format!("\x1b{}", char::from(key))),
        _ => None,
    }
}
