//! The one supervisor: whatever pretag starts here ends with pretag, and so do its private
//! folders. Every call to the system about processes, signals and terminals is in `unix` or
//! `windows`, which offer the same names.

mod bash;
pub mod helper;
pub mod janitor;
mod launch;
mod limit;
mod output;
mod supervised;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

pub use bash::Bash;
pub use janitor::{Janitor, PrivateFolder};
pub use launch::{Ending, Launch, ProcessSignal};
pub use limit::{Cancel, Limit, Stop, TICK};
pub use output::Sink;
pub use supervised::{Process, stop_all};
pub use system::{Pty, keeper, protect, user_id, widen_stdin};

pub const NO_TERMINAL: &str = "terminal steps do not run on Windows";
pub const NO_BASH: &str = "found no bash of Git for Windows";

/// Waits for Ctrl-C.
pub async fn interrupt() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}
