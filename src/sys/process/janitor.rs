//! Private folders that go when pretag does, even when it is killed between two commands.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::{helper, system};
use crate::support::{console, files};

pub const ROLE: &str = "__janitor";

#[derive(Serialize, Deserialize)]
enum Order {
    Watch(OsString),
    Forget(OsString),
}

/// A helper process that removes the folders it still watches when its input ends.
#[derive(Clone)]
pub struct Janitor(Arc<Mutex<Helper>>);

struct Helper(Child);

impl Janitor {
    pub fn start() -> io::Result<Self> {
        let mut command = helper::command(ROLE)?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let child = system::spawn_apart(&mut command)?;
        Ok(Self(Arc::new(Mutex::new(Helper(child)))))
    }

    pub fn folder(&self, base: &Path) -> io::Result<PrivateFolder> {
        // The janitor hears of it first, so that there is no moment at which it could be left.
        let create = |path: &Path| {
            self.tell(&Order::Watch(path.into()))?;
            files::create_private_folder(path).inspect_err(|_| self.forget(path))
        };
        let made = tempfile::Builder::new()
            .prefix("pretag-")
            .make_in(base, create)?;
        Ok(PrivateFolder {
            path: made.keep()?.1,
            janitor: Some(self.clone()),
        })
    }

    fn forget(&self, path: &Path) {
        // A janitor that is gone removes nothing.
        let _ = self.tell(&Order::Forget(path.into()));
    }

    fn tell(&self, order: &Order) -> io::Result<()> {
        let mut helper = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let input = helper.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(&serde_json::to_vec(order)?)
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.0.wait();
    }
}

/// Readable by its owner alone, and removed when dropped.
pub struct PrivateFolder {
    path: PathBuf,
    /// None once the folder is to be kept.
    janitor: Option<Janitor>,
}

impl PrivateFolder {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn keep(&mut self) {
        if let Some(janitor) = self.janitor.take() {
            janitor.forget(&self.path);
        }
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        if self.janitor.is_some()
            && let Err(error) = files::remove_all(&self.path)
        {
            let path = self.path.display();
            console::warn(format!(
                "cannot remove {path}: {error}; it may hold secrets, so remove it yourself"
            ));
        }
        self.keep();
    }
}

pub fn serve() -> ExitCode {
    // Without the handlers it still covers every end of pretag that does not signal it too.
    let _ = system::outlast();
    let mut watched = HashSet::new();
    let orders = serde_json::Deserializer::from_reader(io::stdin().lock()).into_iter();
    for order in orders.map_while(Result::ok) {
        match order {
            Order::Watch(path) => watched.insert(path),
            Order::Forget(path) => watched.remove(&path),
        };
    }
    let left = watched
        .iter()
        .filter(|path| files::remove_all(path.as_ref()).is_err());
    ExitCode::from(u8::from(left.count() > 0))
}
