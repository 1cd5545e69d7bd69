//! Prints pretag's own GitHub workflow commands, and keeps other text from being taken for one.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::masking::redactor;
use super::stderr;

pub fn in_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// Prints a workflow command such as `group` or `error`. Outside GitHub Actions it does nothing.
pub fn workflow_command(name: &'static str, properties: &[(&'static str, &str)], data: &str) {
    if !in_actions() {
        return;
    }
    let properties: Vec<_> = properties
        .iter()
        .map(|(key, value)| format!("{key}={}", escape_property(value)))
        .collect();
    let command = format!("{name} {}", properties.join(","));
    let line = format!("::{}::{}\n", command.trim_end(), redact_and_escape(data));
    stderr::write(line.into_bytes());
}

fn redact_and_escape(text: &str) -> String {
    redactor()
        .composed(text)
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
        .replace("##[", "## [")
}

fn escape_property(value: &str) -> String {
    redact_and_escape(value)
        .replace(':', "%3A")
        .replace(',', "%2C")
}

/// Puts a space into both markers of a command: `::` at the start of a line, and `##[` anywhere.
pub fn break_workflow_commands(text: &[u8]) -> Cow<'_, [u8]> {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?mR)(^[\s\u{FEFF}]*:)(:)|(##)(\[)").expect("a valid pattern")
    });
    // Groups 1 and 2 are the halves of the first marker, and groups 3 and 4 those of the second.
    MARKER.replace_all(text, b"$1$3 $2$4")
}
