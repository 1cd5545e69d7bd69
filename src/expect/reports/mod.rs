//! Reads test reports. A test counts as passed only if its report positively says so.

mod case;
mod junit;
mod tap;

pub use case::{Case, Report, Status};

/// Reads JUnit XML or TAP. The reason for a refusal may quote the report.
pub fn read(text: &str) -> Result<Report, String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if text.trim_start().starts_with('<') {
        junit::read(&text)
    } else {
        tap::read(&text)
    }
}
