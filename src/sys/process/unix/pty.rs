//! Opens a pseudo-terminal, in which a command runs as if a person were typing.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

pub struct Pty {
    pretag_end: File,
    /// pretag holds the command's end open too, to see whether typed input has been read.
    command_end: OwnedFd,
}

impl Pty {
    pub fn open(rows: u16, cols: u16) -> io::Result<Self> {
        let pretag_end = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&pretag_end, rustix::io::FdFlags::CLOEXEC)?;
        grantpt(&pretag_end)?;
        unlockpt(&pretag_end)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let command_end =
            rustix::fs::open(ptsname(&pretag_end, Vec::new())?, flags, Mode::empty())?;
        let pty = Self {
            pretag_end: pretag_end.into(),
            command_end,
        };
        pty.resize(rows, cols)?;
        Ok(pty)
    }

    /// Returns copies of pretag's end, which does not block, and of the command's end.
    pub fn clone_ends(&self) -> io::Result<(File, File)> {
        rustix::io::ioctl_fionbio(&self.pretag_end, true)?;
        Ok((
            self.pretag_end.try_clone()?,
            self.command_end.try_clone()?.into(),
        ))
    }

    pub fn resize(&self, rows: u16, cols: u16) -> io::Result<()> {
        let size = Winsize {
            ws_row: rows,
            ws_col: cols,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        Ok(tcsetwinsize(&self.command_end, size)?)
    }

    /// Types as much as the terminal takes without blocking, and returns how many bytes that was.
    pub fn send(&self, bytes: &[u8]) -> usize {
        (&self.pretag_end).write(bytes).unwrap_or(0)
    }

    /// Whether the command has read all that was typed.
    pub fn is_input_read(&self) -> bool {
        rustix::io::ioctl_fionread(&self.command_end).is_ok_and(|unread| unread == 0)
    }
}
