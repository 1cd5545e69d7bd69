//! Learns what a lane's login files hold while its steps run, since a tool may replace a token
//! more than once in one step.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use super::login_file::LoginFile;
use crate::lanes::read_secret_file;
use crate::redact::{Secret, Secrets};

const INTERVAL: Duration = Duration::from_millis(5);

/// The watching ends when this is dropped.
pub struct LoginWatcher {
    _stop: Sender<()>,
}

impl LoginWatcher {
    /// Returns `None` if there is no file to watch.
    pub fn start(logins: &[LoginFile], secrets: &Secrets) -> io::Result<Option<Self>> {
        if logins.is_empty() {
            return Ok(None);
        }
        let files: Vec<(String, PathBuf)> = logins
            .iter()
            .map(|login| (login.name.clone(), login.path.clone()))
            .collect();
        let secrets = secrets.clone();
        let (stop, stopped) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // `LoginFile` reports a file that cannot be read.
                let contents = files.iter().filter_map(|(name, path)| {
                    Some(Secret::new(name, read_secret_file(path).ok()?))
                });
                secrets.learn(contents.filter(|content| !content.is_too_short()));
            }
        })?;
        Ok(Some(Self { _stop: stop }))
    }
}
