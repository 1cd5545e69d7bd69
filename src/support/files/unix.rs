//! The file operations of Linux and macOS. `windows.rs` offers the same names.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::stamp::FileStamp;

/// Makes a new file that only its owner can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
}

/// Makes a new folder that only its owner can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// Makes a file that has no name, and so cannot outlive pretag.
pub fn create_unnamed(folder: &Path) -> io::Result<File> {
    tempfile::tempfile_in(folder)
}

/// Calls `work` once, because on Unix an open file can be renamed and removed.
pub fn retry_while_in_use<T>(mut work: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    work()
}

/// Makes a folder writable, so that its files can be removed. Their own modes do not matter.
pub fn allow_removal(path: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.is_dir() {
        fs::set_permissions(path, Permissions::from_mode(0o700))
    } else {
        Ok(())
    }
}

/// Makes a symbolic link at `path` that leads to `target`.
pub fn link(target: impl AsRef<Path>, path: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Returns the absolute path, with every link resolved.
pub fn real(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// Fills `buffer` from `offset` on. On Windows this moves the file's cursor, so a file that is read
/// like this must be written with [`write_at`].
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Returns the bits of the file's type and permissions.
pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode()
}

/// Lets all who may read the file run it too.
pub fn make_executable(path: &Path) -> io::Result<()> {
    let mode = path.metadata()?.mode();
    fs::set_permissions(path, Permissions::from_mode(mode | ((mode & 0o444) >> 2)))
}

/// Returns `None` if nothing is at `path`. A link is not followed.
pub fn read_stamp(path: &Path) -> Option<FileStamp> {
    let metadata = path.symlink_metadata().ok()?;
    Some(FileStamp {
        size: metadata.size(),
        mode: metadata.mode(),
        inode: metadata.ino(),
        changed: (metadata.ctime(), metadata.ctime_nsec()),
        modified: (metadata.mtime(), metadata.mtime_nsec()),
    })
}

/// Makes a path or a variable's value from the bytes that git or the environment gave.
pub fn os_string(bytes: &[u8]) -> OsString {
    OsString::from_vec(bytes.to_vec())
}

/// Asks the time of the last change to content or metadata, which no program can set.
pub fn was_touched_after(metadata: &Metadata, time: SystemTime) -> bool {
    let since_epoch = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    let changed = i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec());
    changed > since_epoch.as_nanos() as i128
}
