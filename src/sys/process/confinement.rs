//! Describes the files to which a command is confined.

use std::ffi::OsString;
use std::io;

use serde::{Deserialize, Serialize};

/// All that a confined command may reach. A folder stands for everything below it, and a path that
/// does not exist opens nothing.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// The folders whose names can be listed.
    pub list: Vec<OsString>,
    /// What can be listed, read and run.
    pub read: Vec<OsString>,
    /// What can be changed too.
    pub write: Vec<OsString>,
}

impl Confinement {
    /// Fails with the cause if this system cannot confine a command.
    pub fn require_support() -> io::Result<()> {
        Self::default().run(|| ())
    }

    /// Does the work on a confined thread, which ends with it. A process that the work starts stays
    /// confined, and the rest of this process never is.
    pub(super) fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> io::Result<T> {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, || {
                self.confine_this_thread()?;
                Ok(work())
            })?;
            thread.join().unwrap_or(Err(io::ErrorKind::Other.into()))
        })
    }

    fn confine_this_thread(&self) -> io::Result<()> {
        cfg_select! {
            target_os = "linux" => super::system::confine_this_thread(&self.list, &self.read, &self.write),
            _ => Err(io::Error::other("only Linux has one")),
        }
    }
}
