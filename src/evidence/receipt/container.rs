//! Reads the files of one receipt from the folder or zip that holds them, within size limits.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::archive::Archive;
use crate::support::error::{Error, ErrorContext, Result};
use crate::support::files;

const UNREADABLE: &str = "cannot be read";

/// The place that holds a receipt's files.
#[derive(Clone)]
pub enum Container {
    Folder(PathBuf),
    Zip {
        archive: Arc<Archive>,
        /// The receipt's folder inside the zip. It is empty, or ends in `/`.
        prefix: String,
    },
}

impl Container {
    /// Writes the content of one file to `to`, unless it is larger than `limit` bytes.
    pub fn copy(&self, path: &str, limit: u64, to: &mut impl Write) -> Result<()> {
        match self {
            Self::Folder(folder) => copy_from_folder(folder, path, limit, to),
            Self::Zip { archive, prefix } => {
                let path = format!("{prefix}{path}");
                if let Some((_, size)) = archive.files.get(&path) {
                    check_size(*size, limit)?;
                }
                archive.copy(&path, to).or_usage(|| UNREADABLE)
            }
        }
    }

    pub fn has(&self, path: &str) -> bool {
        match self {
            Self::Folder(folder) => folder.join(path).symlink_metadata().is_ok(),
            Self::Zip { archive, prefix } => archive.files.contains_key(&format!("{prefix}{path}")),
        }
    }

    /// Returns the size of every entry that is not a folder, by its path in the receipt.
    pub fn sizes(&self) -> Result<BTreeMap<String, u64>> {
        match self {
            Self::Folder(folder) => sizes_in_folder(folder),
            Self::Zip { archive, prefix } => Ok(sizes_in_zip(archive, prefix)),
        }
    }
}

pub fn check_size(size: u64, limit: u64) -> Result<()> {
    if size > limit {
        let message = format!("larger than the limit of {} MiB", limit >> 20);
        return Err(Error::usage(message));
    }
    Ok(())
}

fn copy_from_folder(folder: &Path, path: &str, limit: u64, to: &mut impl Write) -> Result<()> {
    let real_path = files::real(folder.join(path)).or_usage(|| UNREADABLE)?;
    let metadata = real_path.metadata().or_usage(|| UNREADABLE)?;
    let path_without_links = files::real(folder).or_usage(|| UNREADABLE)?.join(path);
    if real_path != path_without_links || !metadata.is_file() {
        return Err(Error::usage("is a link, or not a regular file"));
    }
    check_size(metadata.len(), limit)?;
    let file = File::open(real_path).or_usage(|| UNREADABLE)?;
    io::copy(&mut file.take(limit), to).or_usage(|| UNREADABLE)?;
    Ok(())
}

fn sizes_in_folder(folder: &Path) -> Result<BTreeMap<String, u64>> {
    let mut sizes = BTreeMap::new();
    for entry in WalkDir::new(folder).min_depth(1) {
        let entry = entry.or_usage(|| "cannot be listed")?;
        let metadata = entry.metadata().or_usage(|| "cannot be listed")?;
        if !metadata.is_dir() {
            let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
            sizes.insert(files::slashed(path), metadata.len());
        }
    }
    Ok(sizes)
}

fn sizes_in_zip(archive: &Archive, prefix: &str) -> BTreeMap<String, u64> {
    let mut sizes = BTreeMap::new();
    // The paths are sorted, so those with the prefix follow each other.
    for (path, (_, size)) in archive.files.range(prefix.to_owned()..) {
        let Some(path) = path.strip_prefix(prefix) else {
            break;
        };
        sizes.insert(path.to_owned(), *size);
    }
    sizes
}
