//! Tells JUnit XML from TAP, and hands a report to the right reader.

use super::case::Report;
use super::{junit, tap};

/// Reads JUnit XML or TAP. The reason for a refusal may quote the report.
pub fn read(text: &str) -> Result<Report, String> {
    let text = text.replace("\r\n", "\n");
    if text.trim_start().starts_with('<') {
        return junit::read(&text);
    }
    match xml_after_banner(&text) {
        Some(xml) => junit::read(&xml),
        None => tap::read(&text),
    }
}

/// Returns the XML that follows other output, such as npm's banner. That output is replaced by empty
/// lines, so that line numbers stay right. XML amid TAP is only something that a test printed.
fn xml_after_banner(text: &str) -> Option<String> {
    let lines: Vec<_> = text.lines().collect();
    let first = lines.iter().position(|line| {
        let line = line.trim_start();
        line.starts_with("<?xml") || line.starts_with("<testsuite")
    })?;
    let last = lines
        .iter()
        .rposition(|line| line.contains("</testsuite"))
        .unwrap_or(first);
    let mut outside = lines[..first].iter().chain(&lines[last + 1..]);
    if outside.any(|line| tap::is_protocol_line(line.trim())) {
        return None;
    }
    Some("\n".repeat(first) + &lines[first..].join("\n"))
}
