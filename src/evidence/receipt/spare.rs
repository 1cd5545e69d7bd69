//! Second copies of results, for a gate that cleans the checkout.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use walkdir::WalkDir;

use super::random_id;
use crate::sys::process::PrivateFolder;

pub struct ResultBackup {
    /// Out of `git clean`'s reach.
    folder: PrivateFolder,
    /// Each copy, by the path where its file belongs.
    copies: Mutex<BTreeMap<PathBuf, PathBuf>>,
}

impl ResultBackup {
    pub fn new(folder: PrivateFolder) -> Self {
        Self {
            folder,
            copies: Mutex::default(),
        }
    }

    /// Keeps the file or folder at `now`, which belongs at `home`.
    pub fn keep(&self, now: &Path, home: &Path) -> io::Result<()> {
        let mut copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        for entry in WalkDir::new(now) {
            let entry = entry?;
            let below = entry.path().strip_prefix(now).unwrap_or(entry.path());
            let home = PathBuf::from_iter(home.iter().chain(below));
            if entry.file_type().is_file() && !copies.contains_key(&home) {
                let copy = self.folder.path().join(random_id());
                duplicate(entry.path(), &copy)?;
                copies.insert(home, copy);
            }
        }
        Ok(())
    }

    pub fn forget(&self, home: &Path) {
        let mut copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        copies.retain(|own, _| !own.starts_with(home));
    }

    /// Puts back what is gone, and says how many files that was.
    pub fn restore(&self) -> io::Result<usize> {
        let copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        let gone: Vec<_> = copies.iter().filter(|(home, _)| !home.exists()).collect();
        for (home, copy) in &gone {
            fs::create_dir_all(home.parent().unwrap_or(home))?;
            duplicate(copy, home)?;
        }
        Ok(gone.len())
    }
}

/// A hard link takes no room, where the file system allows one.
fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
}
