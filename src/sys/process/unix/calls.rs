//! What a pretag process asks of the system about itself and its helpers.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{Resource, Rlimit, setrlimit};

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// This program, with nothing in its environment.
pub fn helper() -> io::Result<Command> {
    let mut command = Command::new(match cfg!(target_os = "linux") {
        // The link still works after a gate has rebuilt or removed the file.
        true => "/proc/self/exe".into(),
        false => std::env::current_exe()?,
    });
    command.arg0("pretag").env_clear();
    Ok(command)
}

/// In a group of its own, which Ctrl-C and a kill of pretag's group spare.
pub fn spawn_apart(command: &mut Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}

/// Of this process, which then leaves no core file either.
pub fn limit_memory(bytes: u64) {
    for (resource, limit) in [(Resource::Data, bytes), (Resource::Core, 0)] {
        let current = Some(limit);
        let maximum = Some(limit);
        // Fails only where the limit is lower already.
        let _ = setrlimit(resource, Rlimit { current, maximum });
    }
}
