//! Linux and macOS.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::Stamp;

/// Makes a new file that only its owner can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create_new(true).mode(0o600).open(path)
}

/// Makes a new folder that only its owner can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// A file that cannot outlive pretag.
pub fn create_unnamed(folder: &Path) -> io::Result<File> {
    tempfile::tempfile_in(folder)
}

/// An open file is in nobody's way here.
pub fn patiently<T>(mut work: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    work()
}

pub fn allow_removal(path: &Path, stat: &Metadata) -> io::Result<()> {
    if stat.is_dir() {
        fs::set_permissions(path, Permissions::from_mode(0o700))
    } else {
        Ok(())
    }
}

pub fn link(target: impl AsRef<Path>, path: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// The whole path, with no link in it.
pub fn real(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// Fills `buffer`. A file that is read like this must be written with [`write_at`].
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// The file's type and permissions.
pub fn mode(stat: &Metadata) -> u32 {
    stat.mode()
}

pub fn stamp(path: &Path) -> Option<Stamp> {
    let stat = path.symlink_metadata().ok()?;
    Some(Stamp {
        size: stat.size(),
        mode: stat.mode(),
        inode: stat.ino(),
        changed: (stat.ctime(), stat.ctime_nsec()),
        modified: (stat.mtime(), stat.mtime_nsec()),
    })
}

/// A path or a variable's value from the bytes that git or the environment gave.
pub fn os_string(bytes: &[u8]) -> OsString {
    OsString::from_vec(bytes.to_vec())
}
