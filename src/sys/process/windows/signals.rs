//! A console's events, which are what Windows has for signals.
#![expect(unsafe_code, reason = "std has no safe way to these calls")]

use std::io;

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
use windows_sys::Win32::System::Console::{
    CTRL_C_EVENT, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler,
};

use crate::support::files::succeeded;

/// Calls `handle` with the name of the first event that would otherwise have ended pretag.
pub fn on_ending(handle: impl Fn(&'static str) + Clone + Send + 'static) -> io::Result<()> {
    let mut interrupt = ctrl_c()?;
    let mut quit = ctrl_break()?;
    let mut close = ctrl_close()?;
    let mut shutdown = ctrl_shutdown()?;
    // It keeps listening: an event that nobody listens for ends the process at once.
    tokio::spawn(async move {
        loop {
            let name = tokio::select! {
                            Some(()) = interrupt.recv() => "Ctrl-C",
                            Some(()) = quit.recv() => "Ctrl-Break",
                            Some(()) = close.recv() => "the console's closing",
                            Some(()) = shutdown.recv() => "a shutdown",
                            else => break,
            };
            handle(name);
        }
    });
    Ok(())
}

/// A helper must outlive the events that end what it looks after. A handler is not inherited.
pub fn outlast() -> io::Result<()> {
    extern "system" fn ignore(_event: u32) -> i32 {
        1
    }
    // SAFETY: the handler does nothing, and lives as long as the process.
    unsafe {
        succeeded(SetConsoleCtrlHandler(Some(ignore), 1))?;
        // Deafness to Ctrl-C is inherited, and whatever started pretag may have passed it on.
        succeeded(SetConsoleCtrlHandler(None, 0))
    }
}

/// Presses Ctrl-C for every process on this one's console.
pub fn press_ctrl_c() -> io::Result<()> {
    // SAFETY: takes no pointer.
    succeeded(unsafe { GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) })
}
