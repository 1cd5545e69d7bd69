//! Makes private folders that are removed when pretag ends, even if it is killed.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::{helper, system};
use crate::support::{console, files};

/// The argument that makes a copy of pretag call [`serve`].
pub const ROLE: &str = "__janitor";

/// What pretag writes to the janitor's stdin, as JSON.
#[derive(Serialize, Deserialize)]
enum JanitorMessage {
    Watch(OsString),
    Forget(OsString),
}

/// A helper process that removes the folders that it still watches when its stdin closes.
#[derive(Clone)]
pub struct Janitor(Arc<Mutex<JanitorProcess>>);

struct JanitorProcess(Child);

impl Janitor {
    pub fn start() -> io::Result<Self> {
        let mut command = helper::command(ROLE)?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let child = system::spawn_detached(&mut command)?;
        Ok(Self(Arc::new(Mutex::new(JanitorProcess(child)))))
    }

    /// Makes a private folder with a random name in `parent`.
    pub fn create_folder(&self, parent: &Path) -> io::Result<PrivateFolder> {
        let created = tempfile::Builder::new()
            .prefix("pretag-")
            .make_in(parent, |path| self.watch_and_create(path))?;
        let ((), path) = created.keep()?;
        Ok(PrivateFolder {
            path,
            janitor: Some(self.clone()),
        })
    }

    /// The janitor hears of the folder before it exists, so that no kill can leave it behind.
    fn watch_and_create(&self, path: &Path) -> io::Result<()> {
        self.send(&JanitorMessage::Watch(path.into()))?;
        files::create_private_folder(path).inspect_err(|_| self.forget(path))
    }

    fn forget(&self, path: &Path) {
        // Sending fails only if the janitor is gone, and then it removes nothing anyway.
        let _ = self.send(&JanitorMessage::Forget(path.into()));
    }

    fn send(&self, message: &JanitorMessage) -> io::Result<()> {
        let mut process = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let stdin = process.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        stdin.write_all(&serde_json::to_vec(message)?)
    }
}

impl Drop for JanitorProcess {
    fn drop(&mut self) {
        // `wait` closes the janitor's stdin first, which makes it exit.
        let _ = self.0.wait();
    }
}

/// A folder that only its owner can read, and that is removed when this value is dropped.
pub struct PrivateFolder {
    path: PathBuf,
    /// `None` once the folder is to be kept.
    janitor: Option<Janitor>,
}

impl PrivateFolder {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Lets the folder outlive pretag.
    pub fn keep(&mut self) {
        if let Some(janitor) = self.janitor.take() {
            janitor.forget(&self.path);
        }
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        let Some(janitor) = &self.janitor else {
            return;
        };
        if let Err(error) = files::remove_all(&self.path) {
            let path = self.path.display();
            console::warn(format!(
                "cannot remove {path}: {error}; it may hold secrets, so remove it yourself"
            ));
        }
        janitor.forget(&self.path);
    }
}

/// The janitor's `main`. It reads messages until stdin closes, and then removes what it watches.
pub fn serve() -> ExitCode {
    // If this fails, the janitor still covers every end of pretag that does not signal it too.
    let _ = system::survive_termination_signals();
    let mut watched = HashSet::new();
    let messages = serde_json::Deserializer::from_reader(io::stdin().lock()).into_iter();
    for message in messages.map_while(Result::ok) {
        match message {
            JanitorMessage::Watch(path) => watched.insert(path),
            JanitorMessage::Forget(path) => watched.remove(&path),
        };
    }
    let mut exit_code = ExitCode::SUCCESS;
    for path in watched {
        if files::remove_all(path.as_ref()).is_err() {
            exit_code = ExitCode::FAILURE;
        }
    }
    exit_code
}
