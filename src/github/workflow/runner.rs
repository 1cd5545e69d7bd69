//! The files through which a step hands its outputs and its summary to the runner.

use std::fs::File;
use std::io::Write;

use crate::evidence::receipt::random_id;
use crate::redact::Redactor;
use crate::support::error::{Cause, Result};
use crate::support::markdown;

pub const SUMMARY_VARIABLE: &str = "GITHUB_STEP_SUMMARY";
/// GitHub discards a step's whole summary at 1 MiB.
const MAX_SUMMARY_BYTES: usize = 256 << 10;

/// Sets one of the step's outputs.
pub fn output(redactor: &Redactor, name: &str, value: impl std::fmt::Display) -> Result<()> {
    // Random, so that no value can end itself and set another output.
    let end = random_id();
    append(
        redactor,
        "GITHUB_OUTPUT",
        &format!("{name}<<{end}\n{value}\n{end}\n"),
    )
}

/// Adds plain text to the job summary.
pub fn summarise(redactor: &Redactor, title: &str, text: &str) -> Result<()> {
    let text = redactor.composed(text);
    let (shown, cut) = text.split_at(text.floor_char_boundary(MAX_SUMMARY_BYTES));
    let more = if cut.is_empty() {
        ""
    } else {
        "The log has the rest.\n"
    };
    let title = markdown::text(title);
    let shown = markdown::fenced(shown);
    append(
        redactor,
        SUMMARY_VARIABLE,
        &format!("### {title}\n\n{shown}\n{more}"),
    )
}

/// Appends to the file that this variable names. Does nothing outside a runner.
pub fn append(redactor: &Redactor, variable: &str, text: &str) -> Result<()> {
    let Some(path) = std::env::var_os(variable) else {
        return Ok(());
    };
    let text = redactor.composed(text);
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .or_internal(|| format!("cannot write to {}, which {variable} names", path.display()))
}
