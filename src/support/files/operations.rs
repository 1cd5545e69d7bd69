//! Writes, renames and removes files so that no reader finds one half done.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::system;
use crate::support::error::{ErrorContext, Remedy, Result};

/// Writes a file so that a reader finds all of it or none of it, and makes the folders above it.
/// A file that is replaced keeps its mode.
pub fn write(path: &Path, content: &[u8]) -> Result<()> {
    write_atomically(path, content)
        .or_internal(|| format!("cannot write {}", path.display()))
        .remedy("check the folder's permissions and the free space")
}

/// Like [`write`], but the unfinished file lies at `draft`, which nobody else may be using. If it
/// cannot be moved from there, as from another disk, this falls back to a draft beside `path`.
pub fn write_by_way_of(draft: &Path, path: &Path, content: &[u8]) -> Result<()> {
    if write_and_move(draft, path, content).is_ok() {
        return Ok(());
    }
    // There may be no draft to remove.
    let _ = fs::remove_file(draft);
    write(path, content)
}

fn write_and_move(draft: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
    // A draft that was left behind has the mode of another file.
    let _ = fs::remove_file(draft);
    let mut file = File::create_new(draft)?;
    if let Ok(replaced) = fs::metadata(path) {
        file.set_permissions(replaced.permissions())?;
    }
    file.write_all(content)?;
    // Windows would not rename the file while it is open.
    drop(file);
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    rename(draft, path)
}

fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // `create_new` gives the usual permissions, where tempfile's own default is private.
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Ok(replaced) = fs::metadata(path) {
        draft.as_file().set_permissions(replaced.permissions())?;
    }
    draft.write_all(content)?;
    move_into_place(draft, path)
}

/// Makes a new file that only its owner can read.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    system::create_private(path)?.write_all(content)
}

/// Replaces a file with one that only its owner can read. A crash leaves the old or the new one.
pub fn replace_private(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut draft = tempfile::Builder::new().make_in(folder, system::create_private)?;
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    move_into_place(draft, path)
}

fn move_into_place(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    // This closes the file, which Windows would not rename while it is open.
    let mut draft_path = draft.into_temp_path();
    rename(&draft_path, path)?;
    draft_path.disable_cleanup(true);
    Ok(())
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    system::retry_while_in_use(|| fs::rename(from, to))
}

/// Removes a folder, even if a tool has made parts of it read-only.
pub fn remove_all(root: &Path) -> io::Result<()> {
    if fs::remove_dir_all(root).is_ok() || !root.exists() {
        return Ok(());
    }
    allow_removal_below(root);
    system::retry_while_in_use(|| match fs::remove_dir_all(root) {
        Err(_) if !root.exists() => Ok(()),
        result => result,
    })
}

/// Ignores every error, because the removal that follows reports whatever is still in its way.
fn allow_removal_below(root: &Path) {
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let Ok(metadata) = path.symlink_metadata() else {
            continue;
        };
        if metadata.is_symlink() || system::allow_removal(&path, &metadata).is_err() {
            continue;
        }
        if metadata.is_dir()
            && let Ok(entries) = fs::read_dir(&path)
        {
            pending.extend(entries.flatten().map(|entry| entry.path()));
        }
    }
}
