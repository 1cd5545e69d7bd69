//! Supervises processes on Windows, where a command's processes are those in its Job Object.

mod job;
pub mod keeper;
mod keeper_handle;
mod own_process;
mod pipes;
mod program;
mod pty;
mod search;
mod signals;

pub use keeper_handle::KeeperHandle;
pub use own_process::{limit_memory, own_program, protect, spawn_detached, user_id};
pub use pipes::{pipe, read_without_blocking, wait_for_output, widen_stdin};
pub use pty::Pty;
pub use search::git_bash;
pub use signals::{on_termination_signal, survive_termination_signals};
