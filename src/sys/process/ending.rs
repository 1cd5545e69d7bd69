//! Describes how a command ended.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The command exited with this code.
    Code(i32),
    /// The signal with this number ended the command.
    Signal(i32),
}

impl Ending {
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(code),
            Self::Signal(_) => None,
        }
    }

    pub fn signal(self) -> Option<i32> {
        match self {
            Self::Signal(signal) => Some(signal),
            Self::Code(_) => None,
        }
    }

    /// Whether the command did not choose its end, but got a signal or crashed on Windows.
    pub fn is_abrupt(self) -> bool {
        match self {
            Self::Code(code) => is_windows_exception(code.cast_unsigned()),
            Self::Signal(_) => true,
        }
    }

    /// Whether this is what bash, cmd.exe or a keeper gives for a command that it cannot run.
    pub fn is_failure_to_start(self) -> bool {
        matches!(self, Self::Code(126 | 127 | 9009))
    }
}

/// Whether the code is that of an exception, such as 0xC0000005 for an access violation.
fn is_windows_exception(code: u32) -> bool {
    // Some runtimes abort by raising a breakpoint.
    const BREAKPOINT: u32 = 0x8000_0003;
    matches!(code >> 24, 0xC0 | 0xE0) || code == BREAKPOINT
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
