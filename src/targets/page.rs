//! Holds the text of one file while its targets are applied.

use std::fmt::Display;

use crate::support::error::Error;

/// A text file that is being edited in memory. Every offset counts bytes of `text`.
pub struct Page<'a> {
    pub path: &'a str,
    /// The file's text, without a byte order mark.
    pub text: String,
}

impl Page<'_> {
    /// Makes a usage error that points at the line of `offset`.
    pub fn error(&self, offset: usize, message: impl Display) -> Error {
        Error::usage(message).at(format!("{}:{}", self.path, self.line_number(offset)))
    }

    pub fn line_number(&self, offset: usize) -> usize {
        memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset]).count() + 1
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |end| end + 1)
    }

    /// Returns the ending of the line at `offset`, or of the line before if that one has none.
    pub fn line_ending(&self, offset: usize) -> &'static str {
        let newline = match self.text[offset..].find('\n') {
            Some(distance) => Some(offset + distance),
            None => self.text.rfind('\n'),
        };
        match newline {
            Some(newline) if self.text[..newline].ends_with('\r') => "\r\n",
            _ => "\n",
        }
    }
}
