//! Starts and supervises processes. Whatever pretag starts here ends with pretag, and so do its
//! private folders.
//!
//! Each command runs under a *keeper*: a copy of pretag that starts the command, reports its end,
//! and tracks all of its descendants. Every system call about processes, signals and terminals is
//! in `unix` or in `windows`, which offer the same names.

mod bash;
mod cancel;
mod confinement;
mod ending;
pub mod helper;
mod input;
pub mod janitor;
mod launch;
mod limit;
mod output;
mod signal;
mod stop;
mod supervised;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
mod tick;

pub use bash::Bash;
pub use cancel::{Cancel, wait_for_ctrl_c};
pub use confinement::Confinement;
pub use ending::Ending;
pub use input::{FirstInput, LaterInput};
pub use janitor::{Janitor, PrivateFolder};
pub use launch::{Launch, NO_BASH, NO_TERMINAL};
pub use limit::Limit;
pub use output::Sink;
pub use signal::ProcessSignal;
pub use stop::Stop;
pub use supervised::{Process, stop_all};
pub use system::{Pty, keeper, protect, user_id, widen_stdin};
pub use tick::TICK;
