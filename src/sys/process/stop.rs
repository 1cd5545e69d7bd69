//! Names the reasons for which pretag stops a command or a wait.

use std::fmt;

/// Why a wait ended before the work did.
#[derive(Debug, Clone)]
pub enum Stop {
    /// pretag received the signal with this name.
    Cancelled(&'static str),
    /// The time limit with this description was reached.
    Timeout(String),
    TooMuchOutput(String),
    /// The machine is at fault, and not the command.
    Machine(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cancelled(signal) => write!(f, "cancelled by {signal}"),
            Self::Timeout(limit) => write!(f, "reached {limit}"),
            Self::TooMuchOutput(cause) | Self::Machine(cause) => f.write_str(cause),
        }
    }
}
