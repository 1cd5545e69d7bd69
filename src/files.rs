//! Writes a file so that a reader finds all of it or none of it.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::error::{Cause, Remedy, Result};

/// Makes the folders on the way. A file that is replaced keeps its mode.
pub fn write(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        if let Ok(old) = fs::metadata(path) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(content)?;
        draft.persist(path)?;
        Ok(())
    };
    write()
        .or_internal(|| format!("cannot write {}", path.display()))
        .remedy("check the folder's permissions and the free space")
}
