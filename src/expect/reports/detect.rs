//! Tells JUnit XML from TAP, and hands a report to the right reader.

use super::case::Report;
use super::{junit, tap};

/// Reads JUnit XML or TAP. The reason for a refusal may quote the report.
pub fn read(text: &str) -> Result<Report, String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if text.trim_start().starts_with('<') {
        junit::read(&text)
    } else {
        tap::read(&text)
    }
}
