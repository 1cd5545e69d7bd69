//! Makes pipes that can be read without blocking, and given to one process alone.
#![expect(unsafe_code, reason = "std cannot size a pipe, or look into one")]

use std::fs::File;
use std::io::{self, Read};
use std::os::windows::io::{AsRawHandle, FromRawHandle, RawHandle};
use std::process::Child;
use std::ptr::{null, null_mut};
use std::time::Duration;

use windows_sys::Win32::Foundation::{DUPLICATE_SAME_ACCESS, DuplicateHandle};
use windows_sys::Win32::System::Pipes::{CreatePipe, PeekNamedPipe};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use crate::support::files::check_success;

/// The pipe is large enough that a writer seldom has to wait for the next poll.
const CAPACITY: u32 = 1 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Makes a pipe, and returns its reading end and its writing end.
pub fn pipe() -> io::Result<(File, File)> {
    let mut reader = null_mut();
    let mut writer = null_mut();
    // SAFETY: on success both handles are new, and nothing else owns them.
    unsafe {
        check_success(CreatePipe(&mut reader, &mut writer, null(), CAPACITY))?;
        Ok((File::from_raw_handle(reader), File::from_raw_handle(writer)))
    }
}

/// Only sleeps, because a real wait on such a pipe would keep other threads from reading it.
pub fn wait_for_output(_source: &File) {
    std::thread::sleep(POLL_INTERVAL);
}

/// Fails with `WouldBlock` while there is nothing to read, and with another error once the last
/// writer is gone.
pub fn read_without_blocking(mut source: &File, buffer: &mut [u8]) -> io::Result<usize> {
    let pipe = source.as_raw_handle();
    let mut available = 0;
    // SAFETY: the call writes only to `available`.
    check_success(unsafe {
        PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut available, null_mut())
    })?;
    match buffer.len().min(available as usize) {
        0 => Err(io::ErrorKind::WouldBlock.into()),
        count => source.read(&mut buffer[..count]),
    }
}

/// Gives the child a handle to `file` that its own children do not inherit. Returns the handle's
/// number in the child.
pub fn give_to_child(file: File, child: &Child) -> io::Result<usize> {
    let mut child_handle = null_mut();
    // SAFETY: the call writes only to `child_handle`, which this process never uses as a handle.
    check_success(unsafe {
        DuplicateHandle(
            GetCurrentProcess(),
            file.as_raw_handle(),
            child.as_raw_handle(),
            &mut child_handle,
            0,
            0,
            DUPLICATE_SAME_ACCESS,
        )
    })?;
    Ok(child_handle as usize)
}

/// Opens, in the child, the handle whose number [`give_to_child`] returned.
pub fn receive_from_parent(number: usize) -> File {
    // SAFETY: pretag made this handle for this process, and names it once.
    unsafe { File::from_raw_handle(number as RawHandle) }
}

/// Does nothing, because only the process that makes a pipe can choose its size.
pub fn widen_stdin(_bytes: usize) {}
