//! Collects the paths that a sandbox may read, without opening what must stay closed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::files;

/// Landlock can only open a folder as a whole. So a folder with something closed in it is opened
/// entry by entry.
#[derive(Clone)]
pub struct Openings {
    /// Real paths that are not opened along with a folder above them. A path inside one of them can
    /// still be opened.
    closed: Vec<PathBuf>,
    pub readable: BTreeSet<PathBuf>,
}

impl Openings {
    pub fn new(closed: Vec<PathBuf>) -> Self {
        Self {
            closed,
            readable: BTreeSet::new(),
        }
    }

    /// Whether this real path is closed, or lies above something that is.
    pub fn holds_closed(&self, path: &Path) -> bool {
        self.closed.iter().any(|closed| closed.starts_with(path))
    }

    /// Opens what the path leads to, unless that holds something closed.
    pub fn open_whole(&mut self, path: &Path) {
        if let Ok(real) = files::real(path)
            && !self.holds_closed(&real)
        {
            self.readable.insert(real);
        }
    }

    /// Opens what the path leads to, apart from what is closed in it.
    pub fn open_around_closed(&mut self, path: &Path) {
        let Ok(real) = files::real(path) else {
            return;
        };
        if !self.holds_closed(&real) {
            self.readable.insert(real);
        } else if !self.closed.contains(&real) {
            for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
                // A link would open its target, which may lie anywhere.
                if !entry.path().is_symlink() {
                    self.open_around_closed(&entry.path());
                }
            }
        }
    }
}
