//! Copies a rotated login to its `from` file while steps still run, so that a kill cannot lose it.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use secrecy::ExposeSecret;

use super::login_file::{LoginFile, is_plausible_successor, require_no_link};
use super::machine::Machine;
use crate::lanes::read_secret_file;
use crate::redact::Secret;
use crate::support::files;

/// A login is copied once it has stayed the same for this long, since it may be half written.
const INTERVAL: Duration = Duration::from_millis(100);

/// The copying ends when this is dropped.
pub struct LoginSaver {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

struct CopiedLogin {
    path: PathBuf,
    sandbox_home: Option<PathBuf>,
    source: PathBuf,
    saved: Secret,
    last_seen: Option<Secret>,
    was_copied: bool,
}

impl LoginSaver {
    /// Returns `None` if the running steps have no rotating login that came from a file.
    pub fn start(logins: &[LoginFile], machine: &Machine) -> io::Result<Option<Self>> {
        let mut copied: Vec<_> = logins
            .iter()
            .filter_map(|login| CopiedLogin::new(login, machine))
            .collect();
        if copied.is_empty() {
            return Ok(None);
        }
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                copied.iter_mut().for_each(CopiedLogin::copy_if_settled);
            }
            // A step may have put the first login back, which does not look like a rotation later.
            for login in copied.iter_mut().filter(|login| login.was_copied) {
                login.last_seen = login.read();
                login.copy_if_settled();
            }
        })?;
        let thread = Some(thread);
        Ok(Some(Self { stop, thread }))
    }
}

impl Drop for LoginSaver {
    /// Waits for the thread, so that it cannot overwrite a login that is saved afterwards.
    fn drop(&mut self) {
        let _ = self.stop.send(());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl CopiedLogin {
    fn new(login: &LoginFile, machine: &Machine) -> Option<Self> {
        // A variable that is set hides the file, which may hold another login.
        if Secret::from_env(&login.name).is_some() {
            return None;
        }
        Some(Self {
            saved: login.last_saved_if_in_place()?.clone(),
            path: login.path.clone(),
            sandbox_home: login.sandbox_home.clone(),
            source: machine.credentials.save_path(&login.name)?,
            last_seen: None,
            was_copied: false,
        })
    }

    fn read(&self) -> Option<Secret> {
        require_no_link(&self.path, self.sandbox_home.as_deref()).ok()?;
        let content = read_secret_file(&self.path).ok()?;
        Some(Secret::new(&self.saved.name, content))
    }

    /// A failure is not reported here, because the login is saved again when its steps have ended.
    fn copy_if_settled(&mut self) {
        let current = self.read();
        let before = std::mem::replace(&mut self.last_seen, current.clone());
        if let Some(current) = current
            && before.as_ref() == Some(&current)
            && current != self.saved
            && is_plausible_successor(&self.saved, &current)
            && files::replace_private(&self.source, current.value.expose_secret()).is_ok()
        {
            self.saved = current;
            self.was_copied = true;
        }
    }
}
