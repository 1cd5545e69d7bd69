//! Inspects and limits pretag's own process, and starts copies of it.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{Resource, Rlimit, setrlimit};

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Returns a command for this program, with an empty environment.
pub fn own_program() -> io::Result<Command> {
    let mut command = if cfg!(target_os = "linux") {
        // This link still works after a gate has rebuilt or removed the program's file.
        Command::new("/proc/self/exe")
    } else {
        Command::new(std::env::current_exe()?)
    };
    command.arg0("pretag").env_clear();
    Ok(command)
}

/// Starts a command in its own process group, which Ctrl-C and a kill of pretag's group spare.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}

/// Limits this process's memory, and keeps it from leaving a core file when it runs out.
pub fn limit_memory(bytes: u64) {
    set_limit(Resource::Data, bytes);
    set_limit(Resource::Core, 0);
}

fn set_limit(resource: Resource, value: u64) {
    let limit = Rlimit {
        current: Some(value),
        maximum: Some(value),
    };
    // This fails only where the limit is lower already.
    let _ = setrlimit(resource, limit);
}
