//! Pipes that can be read without waiting, and handed to one process alone.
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

use crate::support::files::succeeded;

/// Enough that a writer seldom waits for the next look.
const CAPACITY: u32 = 1 << 20;
const BETWEEN_LOOKS: Duration = Duration::from_millis(5);

/// The end to read, and the end to write.
pub fn pipe() -> io::Result<(File, File)> {
    let mut reader = null_mut();
    let mut writer = null_mut();
    // SAFETY: on success both handles are new, and nobody else's.
    unsafe {
        succeeded(CreatePipe(&mut reader, &mut writer, null(), CAPACITY))?;
        Ok((File::from_raw_handle(reader), File::from_raw_handle(writer)))
    }
}

/// Such a pipe offers no way to wait that would let another thread read meanwhile.
pub fn await_output(_source: &File) {
    std::thread::sleep(BETWEEN_LOOKS);
}

/// Fails with `WouldBlock` while there is nothing, and otherwise once the last writer is gone.
pub fn read_waiting(mut source: &File, buffer: &mut [u8]) -> io::Result<usize> {
    let pipe = source.as_raw_handle();
    let mut waiting = 0;
    // SAFETY: it writes only to `waiting`.
    succeeded(unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut waiting, null_mut()) })?;
    match buffer.len().min(waiting as usize) {
        0 => Err(io::ErrorKind::WouldBlock.into()),
        count => source.read(&mut buffer[..count]),
    }
}

/// Gives the child a copy that its own children do not inherit, and returns its number there.
pub fn hand_over(file: File, child: &Child) -> io::Result<usize> {
    let mut theirs = null_mut();
    // SAFETY: it writes only to `theirs`, which this process never uses as a handle.
    succeeded(unsafe {
        DuplicateHandle(
            GetCurrentProcess(),
            file.as_raw_handle(),
            child.as_raw_handle(),
            &mut theirs,
            0,
            0,
            DUPLICATE_SAME_ACCESS,
        )
    })?;
    Ok(theirs as usize)
}

/// The other side of [`hand_over`].
pub fn take_over(number: usize) -> File {
    // SAFETY: pretag made this handle for this process, and names it once.
    unsafe { File::from_raw_handle(number as RawHandle) }
}

/// A pipe's size is its maker's choice.
pub fn widen_stdin(_bytes: usize) {}
