//! What a keeper is told to start, and how that ended.

use std::ffi::OsString;
use std::fmt;
use std::io::{self, Write};
use std::process::Child;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How some runtimes abort on Windows.
const BREAKPOINT: u32 = 0x8000_0003;

/// Sent over a socket or a pipe, so that no secret is on a command line or in the keeper's environment.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub arguments: Vec<String>,
    pub environment: Vec<(String, OsString)>,
    pub folder: OsString,
    pub stdin: Option<String>,
    /// Whether the keeper's stdout is a terminal for the command to take over.
    pub terminal: bool,
    /// Removed if pretag dies.
    pub scratch: Option<OsString>,
}

impl Launch {
    /// Says on stderr why the command did not start, and gives the exit code that a shell would.
    pub(super) fn refuse(&self, error: &io::Error) -> io::Result<Ending> {
        let program = self.arguments.first().map_or("", String::as_str);
        writeln!(io::stderr(), "cannot run `{program}`: {error}")?;
        Ok(Ending::Code(match error.kind() {
            io::ErrorKind::NotFound => 127,
            _ => 126,
        }))
    }

    pub(super) fn feed(&self, child: &mut Child) {
        if let (Some(mut pipe), Some(text)) = (child.stdin.take(), self.stdin.clone()) {
            // A command is free not to read its input.
            std::thread::spawn(move || pipe.write_all(text.as_bytes()));
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum ProcessSignal {
    Int,
    Term,
    Hup,
    Quit,
    Kill,
    Usr1,
    Usr2,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Code(i32),
    Signal(i32),
}

impl Ending {
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(code),
            Self::Signal(_) => None,
        }
    }

    /// Whether the command did not choose its end: a signal, or on Windows an exception such as 0xC0000005.
    pub fn is_abrupt(self) -> bool {
        let is_exception = |code: i32| {
            matches!(code.cast_unsigned() >> 24, 0xC0 | 0xE0) || code.cast_unsigned() == BREAKPOINT
        };
        self.code().is_none_or(is_exception)
    }

    /// Whether it is what bash, cmd.exe or a keeper gives for a command that it cannot run.
    pub fn is_failure_to_start(self) -> bool {
        matches!(self, Self::Code(126 | 127 | 9009))
    }

    pub fn signal(self) -> Option<i32> {
        match self {
            Self::Signal(signal) => Some(signal),
            Self::Code(_) => None,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) if self.is_abrupt() => write!(f, "exit code {code:#X}"),
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(signal) => write!(f, "an end by signal {signal}"),
        }
    }
}
