//! Reads an untrusted zip. No entry is ever extracted under the name that the zip gives it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use tempfile::NamedTempFile;
use zip::ZipArchive;

use crate::support::error::{Error, ErrorContext, Result};

const UNREADABLE: &str = "not a readable zip";
const MAX_PATH_BYTES: usize = 4096;

/// A zip whose entries are all plain files or folders inside it.
pub struct Archive {
    zip: ZipArchive<LazyFile>,
    /// For each file's path: its index in the zip, and the unpacked size that the zip declares.
    pub files: BTreeMap<String, (usize, u64)>,
}

impl Archive {
    /// Opens a zip, and refuses all of it if one entry is a link or leads outside it.
    pub fn open(path: impl AsRef<Path> + Send + Sync + 'static) -> Result<Self> {
        let file = LazyFile {
            path: Arc::new(path),
            opened: None,
        };
        let zip = ZipArchive::new(file).or_usage(|| UNREADABLE)?;
        let mut files = BTreeMap::new();
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index).or_usage(|| UNREADABLE)?;
            let name = entry.name().or_usage(|| UNREADABLE)?.replace('\\', "/");
            if entry.is_symlink() {
                return Err(bad_entry(&name, "is a link"));
            }
            if entry.is_dir() && name.trim_end_matches('/') == "." {
                continue;
            }
            let path = name.trim_start_matches("./").trim_end_matches('/');
            if !is_plain_path(path) {
                return Err(bad_entry(&name, "is not a plain path inside the archive"));
            }
            if name.ends_with('/') {
                continue;
            }
            if files
                .insert(path.to_owned(), (index, entry.size()))
                .is_some()
            {
                return Err(bad_entry(&name, "is there twice"));
            }
        }
        // Keeping a clone instead of the original closes the file.
        Ok(Self {
            zip: zip.clone(),
            files,
        })
    }

    /// Returns the unpacked size that the zip declares. [`Self::copy`] enforces it.
    pub fn size(&self) -> u64 {
        self.files
            .values()
            .map(|(_, size)| *size)
            .fold(0, u64::saturating_add)
    }

    /// Unpacks one file into `to`. It is an error if the file does not have its declared size.
    pub fn copy(&self, path: &str, to: &mut impl Write) -> io::Result<()> {
        let (index, size) = *self.files.get(path).ok_or(io::ErrorKind::NotFound)?;
        let mut zip = self.zip.clone();
        let mut content = zip.by_index(index)?.take(size.saturating_add(1));
        if io::copy(&mut content, to)? != size {
            return Err(io::Error::other("its size is not what the zip says"));
        }
        Ok(())
    }

    /// Opens a zip that lies inside this one.
    pub(super) fn open_nested(&self, path: &str) -> Result<Self> {
        let mut copy = NamedTempFile::new().or_internal(|| "cannot make a temporary file")?;
        self.copy(path, &mut copy).or_usage(|| "cannot unpack it")?;
        Self::open(copy.into_temp_path())
    }
}

fn bad_entry(name: &str, why: &str) -> Error {
    Error::usage(format!("its entry {name:?} {why}"))
}

/// Whether a `/`-separated path is relative, and every part of it is an ordinary name.
pub fn is_plain_path(path: &str) -> bool {
    let has_drive_letter = path.get(1..3) == Some(":/");
    !has_drive_letter && path.len() <= MAX_PATH_BYTES && path.split('/').all(is_plain_name)
}

fn is_plain_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['\\', '\0'])
}

/// A file that is opened when it is first read. A clone starts out closed, so a thousand archives
/// can be kept without a thousand file descriptors.
struct LazyFile {
    /// This may be a `TempPath`, which deletes the file when the last clone is dropped.
    path: Arc<dyn AsRef<Path> + Send + Sync>,
    opened: Option<File>,
}

impl LazyFile {
    fn file(&mut self) -> io::Result<&mut File> {
        let file = match self.opened.take() {
            Some(file) => file,
            None => File::open(&*self.path)?,
        };
        Ok(self.opened.insert(file))
    }
}

impl Clone for LazyFile {
    fn clone(&self) -> Self {
        Self {
            path: self.path.clone(),
            opened: None,
        }
    }
}

impl Read for LazyFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file()?.read(buffer)
    }
}

impl Seek for LazyFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file()?.seek(to)
    }
}
