//! Prints results on stdout, and progress, warnings and errors on stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;

use super::actions::break_workflow_commands;
use super::masking::redactor;
use super::stderr;
use super::style::{BAD, UNSURE, paint};
use crate::redact::Redacted;
use crate::support::error::{Error, ErrorContext, Result};

/// Prints a result on stdout, with a final newline.
pub fn out(text: impl Display) -> Result<()> {
    let text = redactor().composed(&format!("{text}\n"));
    if let Some(transcript) = transcript().as_mut() {
        transcript.push_str(&text);
    }
    write_stdout(&break_workflow_commands(text.as_bytes()))?;
    Ok(())
}

/// Prints a result on stdout as JSON.
pub fn json(value: &impl Serialize) -> Result<()> {
    let document = redactor().json(value)?;
    // GitHub's runner takes `##[` anywhere in a line for a command. The JSON escape hides it from
    // the runner, and reads back as the same string. Writing pieces saves a large copy.
    for (index, piece) in document.split("##[").enumerate() {
        if index > 0 {
            write_stdout(br"#\u0023[")?;
        }
        write_stdout(piece.as_bytes())?;
    }
    Ok(())
}

/// Prints redacted bytes on stdout exactly as they are. Returns whether anyone is still reading.
pub fn out_bytes(bytes: &Redacted<Vec<u8>>) -> Result<bool> {
    write_stdout(bytes)
}

/// Prints progress on stderr, with a final newline.
pub fn note(text: impl Display) {
    let text = redactor().composed(&format!("{text}\n"));
    stderr::write(break_workflow_commands(text.as_bytes()).into_owned());
}

pub fn warn(text: impl Display) {
    note(format!("{}: {text}", paint(UNSURE, "warning")));
}

pub fn error(error: &Error) {
    if let Some(transcript) = transcript().as_mut() {
        transcript.push_str(&format!("error: {error}\n"));
    }
    note(format!("{}: {error}", paint(BAD, "error")));
}

/// Starts a transcript of what [`out`] and [`error`] print, for the job summary.
pub fn start_transcript() {
    *transcript() = Some(String::new());
}

/// Ends the transcript and returns it.
pub fn take_transcript() -> String {
    transcript().take().unwrap_or_default()
}

fn transcript() -> MutexGuard<'static, Option<String>> {
    static TRANSCRIPT: Mutex<Option<String>> = Mutex::new(None);
    TRANSCRIPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns whether anyone is still reading.
fn write_stdout(bytes: &[u8]) -> Result<bool> {
    // What was printed on stderr earlier must also appear earlier.
    stderr::flush();
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        // A reader such as `head` has seen enough. The verdict still decides the exit code.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(error).or_internal(|| "cannot write to stdout"),
    }
}
