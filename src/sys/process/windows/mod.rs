//! Windows: a command's processes are in a Job Object, which ends when pretag does.

mod calls;
mod job;
pub mod keeper;
mod kept;
mod pipes;
mod program;
mod pty;
mod signals;

pub use calls::{helper, limit_memory, protect, spawn_apart, user_id};
pub use kept::KeeperHandle;
pub use pipes::{await_output, read_waiting, widen_stdin};
pub use program::git_bash;
pub use pty::Pty;
pub use signals::{on_ending, outlast};
