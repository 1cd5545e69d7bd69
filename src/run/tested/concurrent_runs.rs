//! Notices other pretag commands that run lanes in the same checkout.
//!
//! Each command holds a locked file in one shared folder. A command that came and went has changed
//! that folder's stamp.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::support::files::{self, FileStamp};

/// An unlocked file that is younger than this may be about to be locked.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

pub struct ConcurrentRuns {
    folder: PathBuf,
    lock_file: NamedTempFile,
    /// The folder's stamp at the last check, or `None` if another command was running then.
    stamp_when_alone: Option<FileStamp>,
}

impl ConcurrentRuns {
    /// Announces this command in `folder`. Returns `None` if no file can be made or locked there.
    pub fn join(folder: PathBuf) -> Option<Self> {
        fs::create_dir_all(&folder).ok()?;
        for entry in fs::read_dir(&folder).ok()?.flatten() {
            let is_old = age(&entry).is_some_and(|age| age > ABANDONED_AFTER);
            if is_old && !is_locked(&entry.path()) {
                // A killed command left this file. It does no harm if it stays.
                let _ = fs::remove_file(entry.path());
            }
        }
        let lock_file = NamedTempFile::new_in(&folder).ok()?;
        lock_file.as_file().lock().ok()?;
        let mut runs = Self {
            folder,
            lock_file,
            stamp_when_alone: None,
        };
        runs.check();
        Some(runs)
    }

    /// Whether another command has been running at any time since the last [`Self::check`].
    pub fn any_since_last_check(&self) -> bool {
        self.stamp_when_alone.is_none() || self.stamp_when_alone != files::read_stamp(&self.folder)
    }

    /// Notes whether this command is alone now.
    pub fn check(&mut self) {
        // The stamp is read first, so that a command which arrives meanwhile changes it.
        self.stamp_when_alone = files::read_stamp(&self.folder);
        if self.is_another_running() {
            self.stamp_when_alone = None;
        }
    }

    fn is_another_running(&self) -> bool {
        let Ok(entries) = fs::read_dir(&self.folder) else {
            return false;
        };
        let own_name = self.lock_file.path().file_name();
        entries
            .flatten()
            .map(|entry| entry.path())
            .any(|path| path.file_name() != own_name && is_locked(&path))
    }
}

fn age(entry: &fs::DirEntry) -> Option<Duration> {
    entry.metadata().ok()?.modified().ok()?.elapsed().ok()
}

fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_command_counts_until_a_check_has_found_it_gone() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("of a killed command"), "").unwrap();
        let first = ConcurrentRuns::join(folder.path().into()).unwrap();
        assert!(!first.any_since_last_check());
        let mut second = ConcurrentRuns::join(folder.path().into()).unwrap();
        assert!(second.any_since_last_check());
        drop(first);
        assert!(second.any_since_last_check());
        second.check();
        assert!(!second.any_since_last_check());
    }
}
