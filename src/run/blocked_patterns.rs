//! Compiles `blocked_patterns.toml`: the messages which show that a step was blocked, and the
//! shapes of the lines around them. The config and the manual call such a message a "signal".

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Deserializer};

use crate::config::SignalKind;

/// What `START` stands for: the start of a line or a sentence, or a wrapper's colon, quote or middle
/// dot. An HTTP status may follow it.
const MESSAGE_START: &str =
    r#"(?:^\s*|(?:[:=|>\]]|\xc2\xb7)\s*(?:b?["'`])?|[(\[,]\s*["'`]|\. )(?:[45]\d\d )?"#;

pub static BUILT_IN: LazyLock<BuiltInPatterns> = LazyLock::new(|| {
    let file: PatternFile =
        toml::from_str(include_str!("blocked_patterns.toml")).expect("valid built-in signals");
    let signals = file.signal.into_iter();
    BuiltInPatterns {
        signals: signals
            .map(|entry| entry.compile(&file.status_forms))
            .collect(),
        lines: file.lines,
    }
});

pub struct BuiltInPatterns {
    pub signals: Vec<BlockedPattern>,
    pub lines: LineShapes,
}

/// A message which shows that the product was never really tried, such as a spent quota.
#[derive(Debug)]
pub struct BlockedPattern {
    pub name: String,
    pub kind: SignalKind,
    pub regex: Regex,
}

/// The shapes of lines that are no signals. `blocked_patterns.toml` explains each.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct LineShapes {
    pub failed_test: LineShape,
    pub assertion: LineShape,
    pub error: LineShape,
    pub epilogue: LineShape,
    pub retry: LineShape,
    pub progress: LineShape,
    pub foreign: LineShape,
    pub quoting: LineShape,
}

/// A list of patterns, any of which may match.
pub struct LineShape(Regex);

impl LineShape {
    pub fn matches(&self, line: impl AsRef<[u8]>) -> bool {
        self.0.is_match(line.as_ref())
    }
}

impl<'de> Deserialize<'de> for LineShape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(compile_any_of(&Vec::deserialize(deserializer)?)))
    }
}

/// The content of `blocked_patterns.toml`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct PatternFile {
    status_forms: Vec<String>,
    lines: LineShapes,
    signal: Vec<SignalEntry>,
}

#[derive(Deserialize)]
struct SignalEntry {
    name: String,
    kind: SignalKind,
    /// A pattern for the HTTP statuses that mean this signal.
    status: Option<String>,
    matches: Vec<String>,
}

impl SignalEntry {
    fn compile(mut self, status_forms: &[String]) -> BlockedPattern {
        if let Some(status) = &self.status {
            let forms = status_forms
                .iter()
                .map(|form| form.replace("STATUS", status));
            self.matches.extend(forms);
        }
        BlockedPattern {
            name: self.name,
            kind: self.kind,
            regex: compile_any_of(&self.matches),
        }
    }
}

fn compile_any_of(patterns: &[String]) -> Regex {
    let groups: Vec<_> = patterns
        .iter()
        .map(|pattern| format!("(?-u:{pattern})"))
        .collect();
    let source = groups.join("|").replace("START", MESSAGE_START);
    source.parse().expect("a valid built-in pattern")
}
