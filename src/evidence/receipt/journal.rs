//! Keeps every attempt in git's own folder, which all work trees share and `git clean` never touches.
//!
//! An entry is a receipt's folder, named after the receipt's id. While the lane runs, it holds only
//! a `receipt.json` that says how far the attempt got, and a locked file lies beside it. Once the
//! lane has ended, it holds hard links to the files of the real receipt.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::container::Container;
use super::file_names::PARTIAL_PREFIX;
use super::format::RECEIPT_FILE;
use super::stored::StoredReceipt;
use crate::redact::Redacted;
use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::support::files;
use crate::sys::git::Repo;

const JOURNAL_FOLDER: &str = "pretag/journal";
/// The file in an entry that holds the path of the real receipt.
const RECEIPT_PATH_FILE: &str = ".receipt-path";
/// The room that a running attempt holds, to note a fail even after a gate has filled the disk.
const RESERVE_BYTES: usize = 32 << 10;
const MAKE_ROOM: &str = "free some space, or make git's folder writable";

#[derive(Clone)]
pub struct Journal {
    folder: PathBuf,
}

/// All that the journal holds at one moment.
#[derive(Default)]
pub struct JournalContents {
    /// The entries, oldest first.
    pub entries: Vec<JournalEntry>,
    /// The folder of each entry that cannot be read, with the reason.
    pub damaged: Vec<(String, Error)>,
}

pub struct JournalEntry {
    pub stored: StoredReceipt,
    /// Whether a pretag is still running the attempt, so that the entry will change.
    pub is_running: bool,
    folder: PathBuf,
}

/// The entry of an attempt that this process is running.
pub struct OpenEntry {
    journal: Journal,
    id: String,
    /// The lock tells a running attempt from one whose pretag was killed.
    lock: File,
}

impl Journal {
    pub fn of(repo: &Repo) -> Result<Self> {
        Ok(Self {
            folder: repo.common_git_folder()?.join(JOURNAL_FOLDER),
        })
    }

    pub fn read(&self) -> Result<JournalContents> {
        let mut contents = JournalContents::default();
        if !self.folder.exists() {
            return Ok(contents);
        }
        let listing = fs::read_dir(&self.folder)
            .and_then(Iterator::collect::<io::Result<Vec<_>>>)
            .or_internal(|| format!("cannot read the journal {}", self.folder.display()))
            .remedy("make it readable")?;
        for item in listing {
            let id = item.file_name().to_string_lossy().into_owned();
            // Locks, unfinished folders and what file managers leave behind all have a dot.
            if id.contains('.') {
                continue;
            }
            // The lock is tested first, because an entry no longer changes once it is released.
            let is_running = self.is_locked(&id);
            let folder = item.path();
            let place = folder.display().to_string();
            match StoredReceipt::open(Container::Folder(folder.clone()), &place) {
                Ok(stored) => contents.entries.push(JournalEntry {
                    stored,
                    is_running,
                    folder,
                }),
                // Another pretag has just dropped the entry.
                Err(_) if !folder.exists() => {}
                Err(error) => {
                    let remedy = "delete that entry of the journal, and run its lane again";
                    contents.damaged.push((place, error.remedy(remedy)));
                }
            }
        }
        contents
            .entries
            .sort_by_key(|entry| entry.stored.receipt.finished);
        contents.damaged.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(contents)
    }

    /// Opens the entry of an attempt that is about to start. `json` is its `receipt.json` so far.
    pub fn begin(&self, id: &str, json: &Redacted<String>) -> Result<OpenEntry> {
        self.open_entry(id, json)
            .or_internal(|| format!("cannot write to the journal {}", self.folder.display()))
            .remedy(MAKE_ROOM)
    }

    fn open_entry(&self, id: &str, json: &Redacted<String>) -> io::Result<OpenEntry> {
        fs::create_dir_all(&self.folder)?;
        let mut entry = OpenEntry {
            journal: self.clone(),
            id: id.to_owned(),
            lock: File::create(self.lock_path(id))?,
        };
        entry.lock.lock()?;
        entry.lock.write_all(&[b'\n'; RESERVE_BYTES])?;
        self.write_receipt_json(id, json.as_bytes())?;
        Ok(entry)
    }

    /// Adds a receipt that was made elsewhere, without its files, unless the journal has it.
    pub fn add(&self, stored: &StoredReceipt) -> Result<()> {
        let id = &stored.receipt.id;
        // The id comes from an untrusted receipt, and becomes a folder's name.
        let is_plain = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric());
        if !is_plain || self.folder.join(id).exists() {
            return Ok(());
        }
        self.write_receipt_json(id, &stored.read(RECEIPT_FILE)?)
            .or_internal(|| format!("cannot write to the journal {}", self.folder.display()))
            .remedy(MAKE_ROOM)
    }

    /// Makes the entry or replaces its `receipt.json`. A reader sees the old or the new, never half.
    pub(super) fn write_receipt_json(&self, id: &str, json: &[u8]) -> io::Result<()> {
        let entry = self.folder.join(id);
        if entry.exists() {
            let unfinished = entry.join(format!("{PARTIAL_PREFIX}{RECEIPT_FILE}"));
            fs::write(&unfinished, json)?;
            return files::rename(&unfinished, &entry.join(RECEIPT_FILE));
        }
        fs::create_dir_all(&self.folder)?;
        let staging = staging_folder(&self.folder)?;
        fs::write(staging.path().join(RECEIPT_FILE), json)?;
        files::rename(staging.path(), &entry)
    }

    /// Links the files `names` of the receipt in `source` into its entry, and notes that the
    /// receipt belongs at `receipt_path`.
    pub(super) fn keep_files<'a>(
        &self,
        id: &str,
        source: &Path,
        names: impl Iterator<Item = &'a str>,
        receipt_path: &Path,
    ) -> io::Result<()> {
        let entry = self.folder.join(id);
        link_files(source, &entry, names)?;
        fs::write(
            entry.join(RECEIPT_PATH_FILE),
            receipt_path.to_string_lossy().as_bytes(),
        )
    }

    /// Writes the receipt with this id to `receipt_path` again. It does nothing if the entry has
    /// been dropped.
    pub(super) fn put_back(&self, id: &str, receipt_path: &Path) -> io::Result<()> {
        let entry = self.folder.join(id);
        let Ok(stored) = StoredReceipt::open(Container::Folder(entry.clone()), id) else {
            return Ok(());
        };
        let staging = staging_folder(receipt_path.parent().unwrap_or(receipt_path))?;
        link_files(
            &entry,
            staging.path(),
            stored.receipt.files.keys().map(String::as_str),
        )?;
        // This one is a copy, so that damage to the receipt cannot reach the journal.
        fs::copy(entry.join(RECEIPT_FILE), staging.path().join(RECEIPT_FILE))?;
        files::rename(staging.path(), receipt_path)
    }

    /// Removes an entry. One that cannot be removed now only takes room until the next try.
    pub fn drop_entry(&self, entry: &JournalEntry) {
        let id = entry
            .folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        // The rename keeps other processes from reading half an entry.
        let dropped = self.folder.join(format!("{PARTIAL_PREFIX}{id}"));
        if files::rename(&entry.folder, &dropped).is_ok() {
            let _ = files::remove_all(&dropped);
            let _ = fs::remove_file(self.lock_path(&id));
        }
    }

    fn lock_path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.lock"))
    }

    fn is_locked(&self, id: &str) -> bool {
        File::open(self.lock_path(id))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl JournalEntry {
    /// Where the attempt's receipt was written. An attempt that was killed has none.
    pub fn receipt_path(&self) -> Option<PathBuf> {
        let path = fs::read_to_string(self.folder.join(RECEIPT_PATH_FILE)).ok()?;
        Some(path.into())
    }
}

impl OpenEntry {
    /// Replaces what the entry says about the attempt.
    pub fn update(&self, json: &Redacted<String>) -> Result<()> {
        let journal = &self.journal;
        journal
            .write_receipt_json(&self.id, json.as_bytes())
            .or_else(|_disk_is_full| {
                self.lock.set_len(0)?;
                journal.write_receipt_json(&self.id, json.as_bytes())
            })
            .or_internal(|| format!("cannot write to the journal {}", journal.folder.display()))
    }
}

impl Drop for OpenEntry {
    fn drop(&mut self) {
        // A lock file that stays behind is no longer locked, and so does no harm.
        let _ = fs::remove_file(self.journal.lock_path(&self.id));
    }
}

fn staging_folder(parent: &Path) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new()
        .prefix(PARTIAL_PREFIX)
        .tempdir_in(parent)
}

fn link_files<'a>(from: &Path, to: &Path, names: impl Iterator<Item = &'a str>) -> io::Result<()> {
    for name in names {
        let target = to.join(name);
        if !target.exists() {
            link_or_copy(&from.join(name), &target)?;
        }
    }
    Ok(())
}

/// A hard link takes no room. Between two file systems, the file is copied instead.
pub(super) fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
}
