//! The one error type, and the exit codes of the public contract.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a pretag command ended. Scripts rely on the [code](Self::code) of each variant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done,
    /// A lane failed, the commit is not ready, or a comparison found a difference.
    Failed,
    /// The command line, the config or the input is wrong.
    Usage,
    /// Nothing failed, but something was blocked or skipped, or nothing ran.
    Incomplete,
    /// pretag could not do its own work.
    Internal,
    Cancelled,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Failed => 1,
            Self::Usage => 2,
            Self::Incomplete => 3,
            Self::Internal => 4,
            Self::Cancelled => 130,
        }
    }
}

/// A message that names the place and the cause, and what the user can do about it.
#[derive(Debug, Clone)]
pub struct Error {
    exit: Exit,
    message: String,
    /// The place that the message starts with, if it starts with one.
    place: Option<String>,
    remedy: Option<String>,
}

impl Error {
    /// The user's command, config or input is wrong.
    pub fn usage(message: impl Display) -> Self {
        Self::new(Exit::Usage, message)
    }

    /// Something that pretag depends on has failed, such as the disk, git or GitHub.
    pub fn internal(message: impl Display) -> Self {
        Self::new(Exit::Internal, message)
    }

    fn new(exit: Exit, message: impl Display) -> Self {
        Self {
            exit,
            message: message.to_string(),
            place: None,
            remedy: None,
        }
    }

    /// Adds what the user can do about the error. It is shown on a `help:` line.
    pub fn remedy(mut self, remedy: impl Display) -> Self {
        self.remedy = Some(remedy.to_string());
        self
    }

    /// Puts a place, such as a file or the work that failed, in front of the message.
    pub fn at(mut self, place: impl Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self.place = Some(place.to_string());
        self
    }

    pub fn is_at(&self, place: &str) -> bool {
        self.place.as_deref() == Some(place)
    }

    pub fn exit(&self) -> Exit {
        self.exit
    }

    pub fn message(&self) -> &str {
        &self.message
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match &self.remedy {
            Some(remedy) => write!(f, "\n  help: {remedy}"),
            None => Ok(()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::internal(cause).at("cannot write JSON")
    }
}

/// Turns another library's error into ours, keeping its whole chain of causes.
pub trait ErrorContext<T> {
    /// Makes a [usage error](Error::usage) whose message starts with `context`.
    fn or_usage<D: Display>(self, context: impl FnOnce() -> D) -> Result<T>;

    /// Makes an [internal error](Error::internal) whose message starts with `context`.
    fn or_internal<D: Display>(self, context: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: std::error::Error> ErrorContext<T> for Result<T, E> {
    fn or_usage<D: Display>(self, context: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|cause| Error::usage(chain(&cause)).at(context()))
    }

    fn or_internal<D: Display>(self, context: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|cause| Error::internal(chain(&cause)).at(context()))
    }
}

/// Adds the remedy to a failed result.
pub trait Remedy {
    fn remedy(self, remedy: impl Display) -> Self;
}

impl<T> Remedy for Result<T> {
    fn remedy(self, remedy: impl Display) -> Self {
        self.map_err(|error| error.remedy(remedy))
    }
}

/// Writes an error and its sources on one line, leaving out a source that is quoted already.
pub fn chain(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
