//! The files through which a step hands its outputs to the runner.

use std::fs::File;
use std::io::Write;

use crate::console;
use crate::error::{Cause, Result};
use crate::receipt::random_id;

/// Sets one of the step's outputs. Does nothing outside a runner.
pub fn output(name: &str, value: impl ToString) -> Result<()> {
    let Some(path) = std::env::var_os("GITHUB_OUTPUT") else {
        return Ok(());
    };
    let value = console::redactor().composed(&value.to_string());
    // Random, so that no value can end itself and set another output.
    let end = random_id();
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| write!(file, "{name}<<{end}\n{}\n{end}\n", *value))
        .or_internal(|| format!("cannot write to {}", path.display()))
}
