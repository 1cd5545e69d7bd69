//! Linux and macOS: a command's processes are those below its keeper.

mod calls;
pub mod keeper;
mod kept;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod os;
mod pipes;
mod pty;
mod signals;
mod tree;

// Compiled here too, so that Linux builds notice when the twin breaks.
#[cfg(all(test, target_os = "linux"))]
#[expect(dead_code)]
mod macos;

pub use calls::{helper, limit_memory, spawn_apart, user_id};
pub use kept::KeeperHandle;
pub use os::{hide_memory as protect, widen_stdin};
pub use pipes::{await_output, read_waiting};
pub use pty::Pty;
pub use signals::{on_ending, outlast};
