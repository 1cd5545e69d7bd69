//! Notices other pretag commands that run lanes in the same checkout.
//!
//! Each holds a locked file in one folder. One that came and went has changed that folder.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::support::files::Stamp;

/// A file that is younger may be about to be locked.
const ABANDONED: Duration = Duration::from_secs(60);

pub struct ConcurrentRuns {
    folder: PathBuf,
    own: NamedTempFile,
    /// The folder at the last look; `None` if another command was there then.
    when_alone: Option<Stamp>,
}

impl ConcurrentRuns {
    /// `None` where the folder cannot be written or locked.
    pub fn join(folder: PathBuf) -> Option<Self> {
        fs::create_dir_all(&folder).ok()?;
        for entry in fs::read_dir(&folder).ok()?.flatten() {
            let age = (entry.metadata().and_then(|stat| stat.modified()).ok())
                .and_then(|at| at.elapsed().ok());
            if age.is_some_and(|age| age > ABANDONED) && !is_held(&entry.path()) {
                // Left by a command that was killed. It does no harm if it stays.
                let _ = fs::remove_file(entry.path());
            }
        }
        let own = NamedTempFile::new_in(&folder).ok()?;
        own.as_file().lock().ok()?;
        let mut company = Self {
            folder,
            own,
            when_alone: None,
        };
        company.look();
        Some(company)
    }

    /// Whether another command has been there at any time since the last look.
    pub fn was_there(&self) -> bool {
        self.when_alone.is_none() || self.when_alone != Stamp::of(&self.folder)
    }

    pub fn look(&mut self) {
        let stamp = Stamp::of(&self.folder);
        let mut entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let own = self.own.path().file_name();
        let is_alone = !entries.any(|it| Some(&*it.file_name()) != own && is_held(&it.path()));
        self.when_alone = stamp.filter(|_| is_alone);
    }
}

fn is_held(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_command_counts_until_a_look_has_found_it_gone() {
        let folder = tempfile::tempdir().unwrap();
        let join = || ConcurrentRuns::join(folder.path().into()).unwrap();
        fs::write(folder.path().join("of a killed command"), "").unwrap();
        let first = join();
        assert!(!first.was_there());
        let mut second = join();
        assert!(second.was_there());
        drop(first);
        assert!(second.was_there());
        second.look();
        assert!(!second.was_there());
    }
}
