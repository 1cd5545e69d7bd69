//! Sends and listens for console events, which Windows has in place of signals.
#![expect(unsafe_code, reason = "std has no safe way to these calls")]

use std::io;

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
use windows_sys::Win32::System::Console::{
    CTRL_C_EVENT, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler,
};

use crate::support::files::check_success;

/// Calls `handle` with the name of each event that would otherwise have ended pretag.
pub fn on_termination_signal(
    handle: impl Fn(&'static str) + Clone + Send + 'static,
) -> io::Result<()> {
    let mut interrupt = ctrl_c()?;
    let mut quit = ctrl_break()?;
    let mut close = ctrl_close()?;
    let mut shutdown = ctrl_shutdown()?;
    // The task keeps listening, because an event that nobody listens for ends the process at once.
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

/// Keeps console events from ending a helper that must outlive what it looks after.
///
/// It installs a handler instead of ignoring Ctrl-C, because a command would inherit ignoring.
pub fn survive_termination_signals() -> io::Result<()> {
    extern "system" fn report_as_handled(_event: u32) -> i32 {
        1
    }
    // SAFETY: the handler does nothing, and lives as long as the process.
    unsafe {
        check_success(SetConsoleCtrlHandler(Some(report_as_handled), 1))?;
        // Whatever started pretag may have made it ignore Ctrl-C. This call undoes that.
        check_success(SetConsoleCtrlHandler(None, 0))
    }
}

/// Presses Ctrl-C for every process on this one's console.
pub fn press_ctrl_c() -> io::Result<()> {
    // SAFETY: the call takes no pointer.
    check_success(unsafe { GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) })
}
