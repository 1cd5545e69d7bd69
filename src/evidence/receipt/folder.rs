//! Writes to the folder that holds receipts. A receipt appears there whole or not at all, and is
//! put back from the journal if a gate removes it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::file_names::{PARTIAL_PREFIX, receipt_id_in};
use super::format::RECEIPT_FILE;
use super::journal::{Journal, link_or_copy};
use crate::config::RECEIPTS_FOLDER;
use crate::support::error::{ErrorContext, Remedy, Result};
use crate::support::{console, files};

pub const MAKE_WRITABLE: &str = "free some space, or give --out a folder that you can write to";
/// This is enough room for several receipts without their files.
const RESERVE_BYTES: usize = 256 << 10;
/// Writing is tried several times, because another lane may clean the checkout at any moment.
const MAX_ATTEMPTS: u32 = 5;

/// The folder that a run writes its receipts to.
pub struct ReceiptFolder {
    path: PathBuf,
    /// The journal of the attempts. Receipts that are only downloaded have none.
    journal: Option<Journal>,
    guarded: Mutex<Vec<GuardedReceipt>>,
    /// An unnamed file that holds disk space, to be given up when a gate has filled the disk.
    reserve: Mutex<Option<File>>,
}

/// A receipt that is put back if a gate removes it.
pub struct GuardedReceipt {
    pub id: String,
    /// Where the receipt belongs.
    pub path: PathBuf,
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
            journal: None,
            guarded: Mutex::default(),
            reserve: Mutex::new(Some(reserve)),
        })
    }

    /// Whether a subfolder of this name is a receipt, or one that is being written.
    pub fn is_receipt_name(name: &str) -> bool {
        receipt_id_in(name).is_some() || name.starts_with(PARTIAL_PREFIX)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Enters every later receipt in the journal. Those and the `earlier` ones can then be put back.
    pub fn keep_in(&mut self, journal: Journal, earlier: Vec<GuardedReceipt>) {
        self.journal = Some(journal);
        self.guarded = Mutex::new(earlier);
    }

    /// Puts back every receipt that a gate has removed, as `git clean -x` does.
    pub fn restore(&self) -> Result<()> {
        let Some(journal) = &self.journal else {
            return Ok(());
        };
        let guarded = self.guarded.lock().unwrap_or_else(PoisonError::into_inner);
        let mut has_restored = false;
        for receipt in guarded.iter() {
            if receipt.path.exists() {
                continue;
            }
            create_ignored_folder(receipt.path.parent().unwrap_or(&self.path))
                .and_then(|()| journal.put_back(&receipt.id, &receipt.path))
                .or_internal(|| format!("a gate removed {}", receipt.path.display()))
                .remedy("run that lane again")?;
            has_restored = true;
        }
        if has_restored {
            console::warn("a gate removed receipts; pretag has put them back from its journal");
        }
        Ok(())
    }

    pub(super) fn free_reserve(&self) {
        *self.reserve.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// Writes a receipt, first to the journal and then to this folder, and returns where it is.
    pub(super) fn add(&self, receipt: &ReceiptToWrite) -> io::Result<PathBuf> {
        if let Some(journal) = &self.journal {
            // The receipt matters even if only this folder has room for it.
            if let Err(error) = journal.write_receipt_json(receipt.id, receipt.json) {
                console::warn(format!("cannot write to the journal: {error}"));
            }
        }
        let destination = self.path.join(receipt.folder_name);
        let mut attempt = 1;
        while let Err(error) = self.write_atomically(&destination, receipt) {
            let was_cleaned = error.kind() == io::ErrorKind::NotFound;
            if !was_cleaned || attempt == MAX_ATTEMPTS {
                return Err(error);
            }
            attempt += 1;
        }
        Ok(destination)
    }

    fn write_atomically(&self, destination: &Path, receipt: &ReceiptToWrite) -> io::Result<()> {
        if !self.path.exists() {
            create_ignored_folder(&self.path)?;
            // Restoring cannot wait for the end of the run, because pretag may be killed first.
            self.restore()
                .map_err(|error| io::Error::other(error.message()))?;
        }
        let staging = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .tempdir_in(&self.path)?;
        for (name, content) in receipt.files.iter().chain([&(RECEIPT_FILE, receipt.json)]) {
            let file = staging.path().join(name);
            fs::create_dir_all(file.parent().unwrap_or(staging.path()))?;
            fs::write(file, content)?;
        }
        for (name, source) in receipt.produced {
            link_or_copy(source, &staging.path().join(name))?;
        }
        let mut can_be_put_back = false;
        if let Some(journal) = &self.journal {
            let names = receipt.files.iter().map(|(name, _)| *name);
            let kept = journal.keep_files(receipt.id, staging.path(), names, destination);
            can_be_put_back = kept.is_ok();
        }
        files::rename(staging.path(), destination)?;
        if can_be_put_back {
            let mut guarded = self.guarded.lock().unwrap_or_else(PoisonError::into_inner);
            guarded.push(GuardedReceipt {
                id: receipt.id.to_owned(),
                path: destination.to_owned(),
            });
        }
        Ok(())
    }
}

/// A receipt as the bytes that are written.
pub(super) struct ReceiptToWrite<'a> {
    pub id: &'a str,
    pub folder_name: &'a str,
    /// The content of `receipt.json`.
    pub json: &'a [u8],
    /// The path and content of each other file.
    pub files: &'a [(&'a str, &'a [u8])],
    /// The path of each produced file, and where it is now.
    pub produced: &'a [(String, PathBuf)],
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
