//! Reads a zip that nobody vouches for. Nothing is ever extracted under a name that it gives.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use tempfile::NamedTempFile;
use zip::ZipArchive;

use crate::support::error::{Cause, Error, Result};

pub struct Archive {
    zip: ZipArchive<Reopened>,
    /// The index and size of each file, by its path.
    pub files: BTreeMap<String, (usize, u64)>,
}

impl Archive {
    /// Refuses the whole zip if one entry is a link or leads outside it.
    pub fn open(path: impl AsRef<Path> + Send + Sync + 'static) -> Result<Self> {
        let damaged = || "not a readable zip";
        let zip = ZipArchive::new(Reopened(Arc::new(path), None)).or_usage(damaged)?;
        let mut files = BTreeMap::new();
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index).or_usage(damaged)?;
            let name = entry.name().or_usage(damaged)?.replace('\\', "/");
            let refuse = |why| Err(Error::usage(format!("its entry {name:?} {why}")));
            if entry.is_symlink() {
                return refuse("is a link");
            }
            if entry.is_dir() && name.trim_end_matches('/') == "." {
                continue;
            }
            let path = name.trim_start_matches("./").trim_end_matches('/');
            if !is_plain_path(path) {
                return refuse("is not a plain path inside the archive");
            }
            let file = (index, entry.size());
            if !name.ends_with('/') && files.insert(path.to_owned(), file).is_some() {
                return refuse("is there twice");
            }
        }
        let zip = zip.clone();
        Ok(Self { zip, files })
    }

    /// The size of everything in it, as it says itself. [`Self::copy`] holds it to that.
    pub fn size(&self) -> u64 {
        let sizes = self.files.values().map(|(_, size)| *size);
        sizes.fold(0, u64::saturating_add)
    }

    pub fn copy(&self, path: &str, to: &mut impl Write) -> io::Result<()> {
        let (index, size) = *self.files.get(path).ok_or(io::ErrorKind::NotFound)?;
        let mut zip = self.zip.clone();
        if io::copy(&mut zip.by_index(index)?.take(size.saturating_add(1)), to)? == size {
            Ok(())
        } else {
            Err(io::Error::other("its size is not what the zip says"))
        }
    }

    /// A zip within this one.
    pub fn inner(&self, path: &str) -> Result<Self> {
        let mut copy = NamedTempFile::new().or_internal(|| "cannot make a temporary file")?;
        self.copy(path, &mut copy).or_usage(|| "cannot unpack it")?;
        Self::open(copy.into_temp_path())
    }
}

/// Whether every part of a `/`-separated path is an ordinary name.
pub fn is_plain_path(path: &str) -> bool {
    const LONGEST: usize = 4096;
    let drive = path.get(1..3) == Some(":/");
    let mut parts = path.split('/');
    !drive
        && path.len() <= LONGEST
        && parts.all(|part| !matches!(part, "" | "." | "..") && !part.contains(['\\', '\0']))
}

/// A file whose clones are closed until they are read, so that a thousand zips need no descriptor.
struct Reopened(Arc<dyn AsRef<Path> + Send + Sync>, Option<File>);

impl Reopened {
    fn file(&mut self) -> io::Result<&mut File> {
        let file = match self.1.take() {
            Some(file) => file,
            None => File::open(&*self.0)?,
        };
        Ok(self.1.insert(file))
    }
}

impl Clone for Reopened {
    fn clone(&self) -> Self {
        Self(self.0.clone(), None)
    }
}

impl Read for Reopened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file()?.read(buffer)
    }
}

impl Seek for Reopened {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file()?.seek(to)
    }
}
