//! A pseudo-terminal.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

pub struct Pty {
    ours: File,
    /// The program's end, which shows whether it has read what was typed.
    theirs: OwnedFd,
}

impl Pty {
    pub fn open(rows: u16, cols: u16) -> io::Result<Self> {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC)?;
        grantpt(&ours)?;
        unlockpt(&ours)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
        let pty = Self {
            ours: ours.into(),
            theirs,
        };
        pty.resize(rows, cols)?;
        Ok(pty)
    }

    /// A copy of pretag's end, and one of the program's.
    pub fn ends(&self) -> io::Result<(File, File)> {
        rustix::io::ioctl_fionbio(&self.ours, true)?;
        Ok((self.ours.try_clone()?, self.theirs.try_clone()?.into()))
    }

    pub fn resize(&self, rows: u16, cols: u16) -> io::Result<()> {
        let size = Winsize {
            ws_row: rows,
            ws_col: cols,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        Ok(tcsetwinsize(&self.theirs, size)?)
    }

    /// Types as much as the terminal takes without waiting, and says how much that was.
    pub fn send(&self, bytes: &[u8]) -> usize {
        (&self.ours).write(bytes).unwrap_or(0)
    }

    pub fn is_input_read(&self) -> bool {
        rustix::io::ioctl_fionread(&self.theirs).is_ok_and(|unread| unread == 0)
    }
}
