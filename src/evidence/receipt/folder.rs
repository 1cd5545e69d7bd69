//! Writes to the folder that holds receipts. A receipt appears there whole or not at all, and is
//! put back if a gate removes it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::spare::ResultBackup;
use crate::config::RECEIPTS_FOLDER;
use crate::support::error::{ErrorContext, Remedy, Result};
use crate::support::{console, files};

pub const MAKE_WRITABLE: &str = "free some space, or give --out a folder that you can write to";
/// The start of a receipt folder's name while it is being written.
pub const PARTIAL_PREFIX: &str = ".partial-";
/// This is enough room for several receipts without their files.
const RESERVE_BYTES: usize = 256 << 10;
/// Writing is tried several times, because another lane may clean the checkout at any moment.
const MAX_ATTEMPTS: u32 = 5;

/// The folder that a run writes its receipts to.
pub struct ReceiptFolder {
    path: PathBuf,
    backup: Option<ResultBackup>,
    /// An unnamed file that holds disk space, to be given up when a gate has filled the disk.
    reserve: Mutex<Option<File>>,
}

impl ReceiptFolder {
    /// Makes the folder and proves that it can be written, before a gate spends anything.
    pub fn create(path: &Path) -> Result<Self> {
        Self::create_with_reserve(path)
            .or_internal(|| format!("cannot write receipts to {}", path.display()))
            .remedy(MAKE_WRITABLE)
    }

    fn create_with_reserve(path: &Path) -> io::Result<Self> {
        create_ignored_folder(path)?;
        let mut reserve = files::create_unnamed(path)?;
        // A reserve that does not fit is no error, since a small receipt may still fit.
        let _ = reserve.write_all(&vec![1; RESERVE_BYTES]);
        Ok(Self {
            path: files::real(path)?,
            backup: None,
            reserve: Mutex::new(Some(reserve)),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Copies every later receipt to `backup`, so that [`Self::restore`] can bring it back.
    pub fn protect(&mut self, backup: ResultBackup) {
        self.backup = Some(backup);
    }

    /// Puts back every file of the backup that a gate has removed.
    pub fn restore(&self) -> Result<()> {
        let Some(backup) = &self.backup else {
            return Ok(());
        };
        let restored_files = backup
            .restore()
            .or_internal(|| "a gate removed receipts or records, and they cannot be put back")
            .remedy("run those lanes again")?;
        if restored_files > 0 {
            console::warn(
                "a gate removed receipts or uncommitted records; pretag has put them back",
            );
        }
        Ok(())
    }

    pub(super) fn free_reserve(&self) {
        *self.reserve.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// Writes a new subfolder with these paths and contents, and returns where it is.
    pub(super) fn add(&self, name: &str, files: &[(&str, &[u8])]) -> io::Result<PathBuf> {
        let destination = self.path.join(name);
        let mut attempt = 1;
        while let Err(error) = self.write_atomically(&destination, files) {
            // Half a receipt must not be restored.
            if let Some(backup) = &self.backup {
                backup.forget(&destination);
            }
            let was_cleaned = error.kind() == io::ErrorKind::NotFound;
            if !was_cleaned || attempt == MAX_ATTEMPTS {
                return Err(error);
            }
            attempt += 1;
        }
        Ok(destination)
    }

    fn write_atomically(&self, destination: &Path, files: &[(&str, &[u8])]) -> io::Result<()> {
        if !self.path.exists() {
            create_ignored_folder(&self.path)?;
            // Restoring cannot wait for the end of the run, because pretag may be killed first.
            self.restore()
                .map_err(|error| io::Error::other(error.message()))?;
        }
        let staging = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .tempdir_in(&self.path)?;
        for (name, content) in files {
            let file = staging.path().join(name);
            fs::create_dir_all(file.parent().unwrap_or(staging.path()))?;
            fs::write(file, content)?;
        }
        if let Some(backup) = &self.backup {
            for (name, _) in files {
                backup.keep(&staging.path().join(name), &destination.join(name))?;
            }
        }
        files::rename(staging.path(), destination)
    }
}

/// Makes the folder, and tells git to ignore it if it is pretag's own.
fn create_ignored_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    // A folder that holds other things is the user's, and must not vanish from git.
    let is_ours = path.ends_with(RECEIPTS_FOLDER) || fs::read_dir(path)?.next().is_none();
    let gitignore = path.join(".gitignore");
    if is_ours && !gitignore.exists() {
        fs::write(gitignore, "*\n")?;
    }
    Ok(())
}
