//! Stands in for `inotify.rs` on macOS and Windows, where pretag watches no path.

use std::path::Path;

use super::watch_kind::WatchKind;

/// Treats every folder as one that another machine might write to, so that none is watched.
pub fn is_remote(_folder: &Path) -> bool {
    true
}

/// This type has no values, so its methods are never called.
pub enum EventQueue {}

impl EventQueue {
    pub fn open(_root: &Path) -> Option<Self> {
        None
    }

    pub fn watch(&mut self, _path: &Path, _kind: WatchKind) -> Option<i32> {
        match *self {}
    }

    pub fn fired_watches(&self) -> Option<Vec<i32>> {
        match *self {}
    }
}
