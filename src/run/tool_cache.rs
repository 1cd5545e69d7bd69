//! Keeps the installed copies of one version of a tool, for all runs on a machine.
//!
//! A copy is installed in its final place, because many tools write their own path into their
//! files. It counts only once the file `ready` names it, and only while its files are unchanged.
//! So a failed install, a killed one, and a tool that has updated itself are all installed anew.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::evidence::receipt::random_id;
use crate::support::files;

const READY_FILE: &str = "ready";

/// The folder of one version. Only the run that holds its lock may look at its copies or add one.
pub struct CacheEntry {
    folder: PathBuf,
    lock: File,
}

/// An installed copy, which no other run removes for as long as this value lives.
pub struct ToolCopy {
    pub folder: PathBuf,
    _in_use: File,
}

impl CacheEntry {
    pub fn open(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let folder = files::real(folder)?;
        let lock = open_lock(&folder.join("lock"))?;
        Ok(Self { folder, lock })
    }

    /// Returns whether this run has the lock now. It keeps it until the entry is dropped.
    pub fn try_lock(&self) -> io::Result<bool> {
        match self.lock.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// The copy that was installed to its end, if its files are still as they were then.
    pub fn ready_copy(&self) -> Option<ToolCopy> {
        let ready = fs::read_to_string(self.folder.join(READY_FILE)).ok()?;
        let (name, digest) = ready.split_once(' ')?;
        let folder = self.folder.join(name);
        if digest_of_listing(&folder).ok()? != digest {
            return None;
        }
        ToolCopy::hold(folder).ok()
    }

    /// Makes an empty folder to install into, in place of the copies that no run uses.
    pub fn new_copy(&self) -> io::Result<ToolCopy> {
        self.remove_unused_copies();
        let folder = self.folder.join(random_id());
        fs::create_dir(&folder)?;
        ToolCopy::hold(folder)
    }

    pub fn mark_ready(&self, copy: &ToolCopy) -> io::Result<()> {
        let name = copy
            .folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let ready = format!("{name} {}", digest_of_listing(&copy.folder)?);
        files::replace_private(&self.folder.join(READY_FILE), ready.as_bytes())
    }

    /// What cannot be removed only takes up room, so errors are ignored.
    pub fn remove_unused_copies(&self) {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        for folder in entries
            .map(|entry| entry.path())
            .filter(|path| path.is_dir())
        {
            let lock_path = folder.with_extension("lock");
            if open_lock(&lock_path).is_ok_and(|lock| lock.try_lock().is_ok()) {
                let _ = files::remove_all(&folder);
                let _ = fs::remove_file(lock_path);
            }
        }
    }
}

impl ToolCopy {
    fn hold(folder: PathBuf) -> io::Result<Self> {
        let lock = open_lock(&folder.with_extension("lock"))?;
        lock.lock_shared()?;
        Ok(Self {
            folder,
            _in_use: lock,
        })
    }

    pub fn has_files(&self) -> bool {
        let mut entries = WalkDir::new(&self.folder)
            .min_depth(1)
            .into_iter()
            .flatten();
        entries.any(|entry| !entry.file_type().is_dir())
    }
}

fn open_lock(path: &Path) -> io::Result<File> {
    // Windows cannot lock a file that is open only for appending.
    File::options()
        .read(true)
        .append(true)
        .create(true)
        .open(path)
}

/// Digests the name, size and time of each file. Python's bytecode is left out, since merely
/// running a program writes it.
fn digest_of_listing(folder: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != "__pycache__") {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            let metadata = entry.metadata()?;
            hasher.update(entry.path().as_os_str().as_encoded_bytes());
            hasher.update(format!("\0{} {:?}\n", metadata.len(), metadata.modified()?));
        }
    }
    Ok(hex::encode(hasher.finalize()))
}
