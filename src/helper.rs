//! pretag starts copies of itself for work that needs a process of its own.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use crate::error::{Cause, Result};

/// This program, with nothing in its environment and `role` as its only argument.
pub fn command(role: &str) -> Result<Command> {
    let mut command = Command::new(program()?);
    command.arg0("pretag").arg(role).env_clear();
    Ok(command)
}

fn program() -> Result<PathBuf> {
    // The link still works after a gate has rebuilt or removed the file.
    if cfg!(target_os = "linux") {
        return Ok("/proc/self/exe".into());
    }
    std::env::current_exe().or_internal(|| "cannot find pretag's own program")
}
