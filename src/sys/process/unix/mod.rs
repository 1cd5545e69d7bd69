//! Supervises processes on Linux and macOS, where a command's processes are those below its keeper.

pub mod keeper;
mod keeper_handle;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod os;
mod own_process;
mod pipes;
mod pty;
mod signals;
mod tree;

// Linux compiles the macOS file with its tests, to notice when that file breaks.
#[cfg(all(test, target_os = "linux"))]
#[expect(dead_code)]
mod macos;

#[cfg(target_os = "linux")]
pub use self::landlock::confine_this_thread;
pub use keeper_handle::KeeperHandle;
pub use os::{hide_memory as protect, widen_stdin};
pub use own_process::{limit_memory, own_program, spawn_detached, user_id};
pub use pipes::{pipe, read_without_blocking, wait_for_output};
pub use pty::Pty;
pub use signals::{on_termination_signal, survive_termination_signals};
