//! The folder that holds receipts. A receipt appears there complete or not at all, and stays.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::ResultBackup;
use crate::config::RECEIPTS_FOLDER;
use crate::support::error::{Cause, Remedy, Result};
use crate::support::{console, files};

pub(super) const WRITABLE: &str = "free some space, or give --out a folder that you can write to";
/// Room for some receipts without their files.
const RESERVE_BYTES: usize = 256 << 10;
/// A lane beside this one may clean the checkout at any moment.
const TRIES: u32 = 5;

pub struct Folder {
    path: PathBuf,
    spare: Option<ResultBackup>,
    /// Space that is given up when a gate has filled the disk.
    reserve: Mutex<Option<File>>,
}

impl Folder {
    /// Makes the folder and proves that it can be written, before anything is spent.
    pub fn create(path: &Path) -> Result<Self> {
        let create = || {
            prepare(path)?;
            let mut reserve = files::create_unnamed(path)?;
            // As much as fits: a small receipt may need less.
            let _ = reserve.write_all(&vec![1; RESERVE_BYTES]);
            io::Result::Ok(Self {
                path: files::real(path)?,
                spare: None,
                reserve: Mutex::new(Some(reserve)),
            })
        };
        create()
            .or_internal(|| format!("cannot write receipts to {}", path.display()))
            .remedy(WRITABLE)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// From now on [`Self::restore`] can bring back its receipts, and all else that `spare` keeps.
    pub fn protect(&mut self, spare: ResultBackup) {
        self.spare = Some(spare);
    }

    pub fn restore(&self) -> Result<()> {
        let restored = self.spare.as_ref().map_or(Ok(0), ResultBackup::restore);
        if restored
            .or_internal(|| "a gate removed receipts or records, and they cannot be put back")
            .remedy("run those lanes again")?
            > 0
        {
            console::warn(
                "a gate removed receipts or uncommitted records; pretag has put them back",
            );
        }
        Ok(())
    }

    pub(super) fn free_reserve(&self) {
        self.reserve
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
    }

    /// Writes a new folder with these files.
    pub(super) fn add(&self, name: &str, files: &[(&str, &[u8])]) -> io::Result<PathBuf> {
        let path = self.path.join(name);
        let write = || {
            if !self.path.exists() {
                prepare(&self.path)?;
                // At once, in case pretag is killed before the run's end.
                self.restore()
                    .map_err(|error| io::Error::other(error.message()))?;
            }
            let staging = tempfile::Builder::new()
                .prefix(".partial-")
                .tempdir_in(&self.path)?;
            for (name, content) in files {
                let file = staging.path().join(name);
                fs::create_dir_all(file.parent().unwrap_or(staging.path()))?;
                fs::write(file, content)?;
            }
            if let Some(spare) = &self.spare {
                files.iter().try_for_each(|(name, _)| {
                    spare.keep(&staging.path().join(name), &path.join(name))
                })?;
            }
            files::rename(staging.path(), &path)
        };
        // Half a receipt must not be restored.
        let write =
            || write().inspect_err(|_| self.spare.iter().for_each(|spare| spare.forget(&path)));
        let was_cleaned = |written: &io::Result<()>| {
            written
                .as_ref()
                .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        };
        let written = (1..TRIES)
            .map(|_| write())
            .find(|written| !was_cleaned(written));
        written.unwrap_or_else(write)?;
        Ok(path)
    }
}

fn prepare(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    // A folder that holds other things is the user's, and must not vanish from git.
    let is_ours = path.ends_with(RECEIPTS_FOLDER) || fs::read_dir(path)?.next().is_none();
    if is_ours && !path.join(".gitignore").exists() {
        fs::write(path.join(".gitignore"), "*\n")?;
    }
    Ok(())
}
