//! The files on this machine that the config says hold secrets.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Runbook;
use crate::redact::Secret;

/// Masking takes far more memory than the secret's own size.
const SIZE_LIMIT: u64 = 1 << 20;

impl Runbook {
    /// Where the secret's `from` leads. `root` is the repository's.
    pub fn secret_source(&self, name: &str, root: &Path) -> Option<PathBuf> {
        let from = self.config.secrets.get(name)?.from.as_ref()?;
        Some(match from.strip_prefix("~/") {
            Some(below) => std::env::home_dir()?.join(below),
            None => root.join(from),
        })
    }

    /// Masks each `from`, and each `file` in the user's own HOME: a step in a scratch HOME can still
    /// read those, and a person may quote them. One that cannot be read is a matter for the lanes that use it.
    pub fn learn_secret_files(&self, root: &Path) {
        let found = self.config.secrets.iter().flat_map(|(name, options)| {
            let at_home = options
                .file
                .as_ref()
                .and_then(|file| Some(std::env::home_dir()?.join(file)));
            let paths = at_home.into_iter().chain(self.secret_source(name, root));
            paths.filter_map(|path| Some(Secret::new(name, read_secret_file(&path).ok()?)))
        });
        self.secrets
            .learn(found.filter(|secret| !secret.is_too_short()));
    }
}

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
        Err(io::Error::other(format!(
            "it is past the limit of {} MiB",
            SIZE_LIMIT >> 20
        )))
    } else {
        Ok(content)
    }
}
