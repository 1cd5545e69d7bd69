//! What a pretag process asks of the system about itself and its helpers.
#![expect(unsafe_code, reason = "std has no safe way to these calls")]

use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, DETACHED_PROCESS};

use super::job::Job;
use crate::support::files;

/// Keeps this process's own input and output from what it starts. Windows offers nothing that
/// hides its memory from its own user.
pub fn protect() -> io::Result<()> {
    let handles = [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ];
    for handle in handles {
        // SAFETY: takes no pointer. It fails only for a stream that is absent, and so cannot be inherited.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    Ok(())
}

/// The last number of the user's SID; 0, like root, for an elevated process.
pub fn user_id() -> u32 {
    let user = files::User::current().ok().filter(|user| !user.is_elevated);
    user.and_then(|user| user.sid.rsplit('-').next()?.parse().ok())
        .unwrap_or(0)
}

/// This program, with only the variable that no process starts well without.
pub fn helper() -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    let root = std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root));
    command.env_clear().envs(root);
    Ok(command)
}

/// Out of reach of Ctrl-C and, where that is allowed, of the end of the job that pretag is in.
pub fn spawn_apart(command: &mut Command) -> io::Result<Child> {
    let free = command
        .creation_flags(DETACHED_PROCESS | CREATE_BREAKAWAY_FROM_JOB)
        .spawn();
    free.or_else(|_| command.creation_flags(DETACHED_PROCESS).spawn())
}

/// Of this process.
pub fn limit_memory(bytes: u64) {
    // Without it, the limit on time still holds.
    let _ = Job::limit_own_memory(bytes);
}
