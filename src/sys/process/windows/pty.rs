//! pretag drives no pseudo-terminal on Windows, so there is no such value.

use std::fs::File;
use std::io;

use crate::sys::process::NO_TERMINAL;

pub enum Pty {}

impl Pty {
    pub fn open(_rows: u16, _cols: u16) -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, NO_TERMINAL))
    }

    pub fn ends(&self) -> io::Result<(File, File)> {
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
