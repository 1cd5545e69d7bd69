//! Finds, reads and masks the files on this machine that the config says hold secrets.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Runbook;
use crate::redact::Secret;

/// Secret files are limited, because masking one takes far more memory than its own size.
const SIZE_LIMIT: u64 = 1 << 20;

impl Runbook {
    /// The file that the secret's `from` names. `root` is the repository's root.
    pub fn secret_source(&self, name: &str, root: &Path) -> Option<PathBuf> {
        let from = self.config.secrets.get(name)?.from.as_ref()?;
        match from.strip_prefix("~/") {
            Some(below_home) => in_home(below_home),
            None => Some(root.join(from)),
        }
    }

    /// Masks the content of each secret's `from`, and of its `file` in the user's own HOME. A step
    /// in a scratch HOME can still read those, and a person may quote them.
    pub fn learn_secret_files(&self, root: &Path) {
        let mut found = Vec::new();
        for (name, options) in &self.config.secrets {
            let file = options.file.as_deref().and_then(in_home);
            let from = self.secret_source(name, root);
            for path in [file, from].into_iter().flatten() {
                // A file that cannot be read is reported by the lanes that use it.
                if let Ok(content) = read_secret_file(&path) {
                    found.push(Secret::new(name, content));
                }
            }
        }
        found.retain(|secret| !secret.is_too_short());
        self.secrets.learn(found);
    }
}

fn in_home(path: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(path))
}

/// Reads a file that holds a secret, and refuses one that is too large or not a regular file.
pub fn read_secret_file(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut content = Vec::new();
    File::open(path)?
        .take(SIZE_LIMIT + 1)
        .read_to_end(&mut content)?;
    if content.len() as u64 > SIZE_LIMIT {
        let message = format!("it is past the limit of {} MiB", SIZE_LIMIT >> 20);
        return Err(io::Error::other(message));
    }
    Ok(content)
}
