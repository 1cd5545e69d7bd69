//! Inspects and limits pretag's own process, and starts copies of it.
#![expect(unsafe_code, reason = "std has no safe way to these calls")]

use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, DETACHED_PROCESS};

use super::job::JobObject;
use crate::support::files::WindowsUser;

/// Keeps the processes that this one starts from inheriting its input and output. Windows cannot
/// hide a process's memory from its own user, as Linux can.
pub fn protect() -> io::Result<()> {
    let handles = [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ];
    for handle in handles {
        // SAFETY: the call takes no pointer. It fails only for an absent stream, which cannot be
        // inherited anyway.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    Ok(())
}

/// Returns the last number of the user's SID. An elevated process gets 0, as root has on Unix.
pub fn user_id() -> u32 {
    match WindowsUser::current() {
        Ok(user) if !user.is_elevated => {
            let last_number = user.sid.rsplit('-').next().unwrap_or_default();
            last_number.parse().unwrap_or(0)
        }
        _ => 0,
    }
}

/// Returns a command for this program. Its environment holds only `SystemRoot`, without which no
/// process starts well.
pub fn own_program() -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.env_clear();
    if let Some(root) = std::env::var_os("SystemRoot") {
        command.env("SystemRoot", root);
    }
    Ok(command)
}

/// Starts a command out of reach of Ctrl-C. If pretag is in a job that allows it, the command also
/// leaves that job, and so survives the job's end.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    command
        .creation_flags(DETACHED_PROCESS | CREATE_BREAKAWAY_FROM_JOB)
        .spawn()
        .or_else(|_| command.creation_flags(DETACHED_PROCESS).spawn())
}

/// Limits this process's memory.
pub fn limit_memory(bytes: u64) {
    // If this fails, the helper's time limit still holds.
    let _ = JobObject::limit_own_memory(bytes);
}
