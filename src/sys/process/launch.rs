//! Describes the command that a keeper is told to start.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::Stdio;

use serde::{Deserialize, Serialize};

use super::ending::Ending;
use super::input::FirstInput;

pub const NO_TERMINAL: &str = "terminal steps do not run on Windows";
pub const NO_BASH: &str = "found no bash of Git for Windows";

/// A command to start. pretag sends it over a socket or a pipe, so that no secret is on the
/// keeper's command line or in its environment.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    /// The program, and then its arguments.
    pub arguments: Vec<String>,
    pub environment: Vec<(String, OsString)>,
    /// The command's working folder.
    pub folder: OsString,
    pub stdin: Option<FirstInput>,
    /// Whether the keeper's stdout is a terminal for the command to take over.
    pub terminal: bool,
    /// A folder that the keeper removes if pretag dies.
    pub scratch: Option<OsString>,
}

impl Launch {
    /// Says on stderr why the command did not start, and returns the exit code that a shell would.
    pub(super) fn report_failure_to_start(&self, error: &io::Error) -> io::Result<Ending> {
        let program = self.arguments.first().map_or("", String::as_str);
        writeln!(io::stderr(), "cannot run `{program}`: {error}")?;
        match error.kind() {
            io::ErrorKind::NotFound => Ok(Ending::Code(127)),
            _ => Ok(Ending::Code(126)),
        }
    }

    /// Returns a pipe if there is input to write.
    pub(super) fn stdin_kind(&self) -> Stdio {
        if self.stdin.is_some() {
            Stdio::piped()
        } else {
            Stdio::null()
        }
    }
}
