//! Pipes that can be read without waiting.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::sys::process::TICK;

/// The end to read, and the end to write.
pub fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&reader, true)?;
    Ok((OwnedFd::from(reader).into(), OwnedFd::from(writer).into()))
}

/// For a second at most. Whatever ends the wait, a read finds out more.
pub fn await_output(source: &File) {
    let patience = Timespec {
        tv_sec: 1,
        tv_nsec: 0,
    };
    let mut watched = [PollFd::new(source, PollFlags::IN)];
    let _ = poll(&mut watched, Some(&patience));
    // macOS's `poll` may refuse a device, such as a terminal, at once.
    if watched[0].revents().contains(PollFlags::NVAL) {
        std::thread::sleep(TICK);
    }
}

/// Fails with `WouldBlock` while there is nothing.
pub fn read_waiting(mut source: &File, buffer: &mut [u8]) -> io::Result<usize> {
    source.read(buffer)
}
