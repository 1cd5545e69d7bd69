//! Makes pipes that can be read without blocking.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::sys::process::tick::TICK;

/// Makes a pipe, and returns its reading end and its writing end.
pub fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&reader, true)?;
    Ok((OwnedFd::from(reader).into(), OwnedFd::from(writer).into()))
}

/// Waits at most a second for something to read. The next read tells why the wait ended.
pub fn wait_for_output(source: &File) {
    let timeout = Timespec {
        tv_sec: 1,
        tv_nsec: 0,
    };
    let mut watched = [PollFd::new(source, PollFlags::IN)];
    let _ = poll(&mut watched, Some(&timeout));
    // macOS's `poll` may refuse a device, such as a terminal, at once. The caller must not spin.
    if watched[0].revents().contains(PollFlags::NVAL) {
        std::thread::sleep(TICK);
    }
}

/// Fails with `WouldBlock` while there is nothing to read.
pub fn read_without_blocking(mut source: &File, buffer: &mut [u8]) -> io::Result<usize> {
    source.read(buffer)
}
