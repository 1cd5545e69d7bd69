//! Hands a step's outputs and its job summary to the runner, through the files that it names.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use crate::evidence::receipt::random_id;
use crate::redact::Redactor;
use crate::support::error::{ErrorContext, Result};
use crate::support::{files, markdown};

/// The variable that names the file for the job summary.
pub const SUMMARY_VARIABLE: &str = "GITHUB_STEP_SUMMARY";
/// GitHub discards a step's whole summary at 1 MiB, so the text is cut well before that.
const MAX_SUMMARY_BYTES: usize = 256 << 10;

/// Holds this process's id for as long as it runs lanes. In a container the runner's signal does
/// not arrive, so the action's next step reads this file and sends it.
pub struct PidFile(PathBuf);

impl PidFile {
    /// Writes the file, if the action has named one.
    pub fn create() -> Result<Option<Self>> {
        let Some(path) = std::env::var_os("PRETAG_PID_FILE").map(PathBuf::from) else {
            return Ok(None);
        };
        files::write(&path, std::process::id().to_string().as_bytes())?;
        Ok(Some(Self(path)))
    }
}

impl Drop for PidFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

/// Sets one of the step's outputs.
pub fn set_output(redactor: &Redactor, name: &str, value: impl std::fmt::Display) -> Result<()> {
    // The delimiter is random, so that no value can end itself and set another output.
    let delimiter = random_id();
    let entry = format!("{name}<<{delimiter}\n{value}\n{delimiter}\n");
    append(redactor, "GITHUB_OUTPUT", &entry)
}

/// Adds plain text to the job summary, as a code block below a heading.
pub fn summarise(redactor: &Redactor, title: &str, text: &str) -> Result<()> {
    // Redact before cutting, because half a secret would no longer be recognised.
    let text = redactor.composed(text);
    let (shown, omitted) = text.split_at(text.floor_char_boundary(MAX_SUMMARY_BYTES));
    let mut section = format!(
        "### {}\n\n{}\n",
        markdown::text(title),
        markdown::fenced(shown)
    );
    if !omitted.is_empty() {
        section += "The log has the rest.\n";
    }
    append(redactor, SUMMARY_VARIABLE, &section)
}

/// Appends to the file that `variable` names. Outside a runner it is not set, and nothing happens.
pub fn append(redactor: &Redactor, variable: &str, text: &str) -> Result<()> {
    let Some(path) = std::env::var_os(variable) else {
        return Ok(());
    };
    let text = redactor.composed(text);
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .or_internal(|| format!("cannot write to {}, which {variable} names", path.display()))
}
