//! Stands in for the pseudo-terminal of Unix, since pretag drives none on Windows.

use std::fs::File;
use std::io;

use crate::sys::process::launch::NO_TERMINAL;

/// This type has no values, so only `open` is ever called.
pub enum Pty {}

impl Pty {
    pub fn open(_rows: u16, _cols: u16) -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, NO_TERMINAL))
    }

    pub fn clone_ends(&self) -> io::Result<(File, File)> {
        match *self {}
    }

    pub fn resize(&self, _rows: u16, _cols: u16) -> io::Result<()> {
        match *self {}
    }

    pub fn send(&self, _bytes: &[u8]) -> usize {
        match *self {}
    }

    pub fn is_input_read(&self) -> bool {
        match *self {}
    }
}
