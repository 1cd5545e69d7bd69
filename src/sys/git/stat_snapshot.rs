//! Finds the watched files that were written to between two moments, without running git.

use std::collections::BTreeSet;
use std::path::Path;

use super::watched_paths::{WatchedFile, WatchedPaths};
use crate::support::files::{self, ChangeWatcher, FileStamp, WatchKind};

/// The stamps of some [`WatchedPaths`] at one moment. Each list has the order of the list there,
/// and holds `None` for a path that is absent.
pub struct StatSnapshot {
    /// The watcher numbers the folders first, and then the files.
    watcher: ChangeWatcher,
    root: Option<FileStamp>,
    pub(super) files: Vec<Option<FileStamp>>,
    folders: Vec<Option<FileStamp>>,
    pub(super) indexes: Vec<Option<FileStamp>>,
}

impl StatSnapshot {
    /// Whether an index file was rewritten, so that git may now track other files.
    pub fn index_changed_since(&self, before: &Self) -> bool {
        self.indexes != before.indexes
    }
}

impl WatchedPaths {
    pub fn stat_all(&self) -> StatSnapshot {
        // The paths are watched before they are stamped, so that no change falls between the two.
        let mut watcher = ChangeWatcher::new(&self.root);
        for folder in &self.folders {
            watcher.add(&self.root.join(folder), WatchKind::Folder);
        }
        for file in &self.files {
            watcher.add(&self.root.join(&file.path), WatchKind::File);
        }
        StatSnapshot {
            watcher,
            root: files::read_stamp(&self.root),
            files: self
                .files
                .iter()
                .map(|file| self.stamp(&file.path))
                .collect(),
            folders: self
                .folders
                .iter()
                .map(|folder| self.stamp(folder))
                .collect(),
            indexes: self.index_stamps(),
        }
    }

    /// Whether nothing has been touched since `before`. It stats only the watcher's suspects.
    pub fn is_untouched_since(&self, before: &mut StatSnapshot) -> bool {
        for &number in before.watcher.suspects() {
            let is_untouched = if number < self.folders.len() {
                is_same_folder(before.folders[number], self.stamp(&self.folders[number]))
            } else {
                let index = number - self.folders.len();
                before.files[index] == self.stamp(&self.files[index].path)
            };
            if !is_untouched {
                return false;
            }
        }
        is_same_folder(before.root, files::read_stamp(&self.root))
            && before.indexes == self.index_stamps()
    }

    /// Returns the commit's entries that were written to between the snapshots, even if the write
    /// was undone.
    pub fn touched_between(&self, before: &StatSnapshot, after: &StatSnapshot) -> BTreeSet<&str> {
        let touched = self.touched_files(before, after).into_iter();
        touched.map(|file| file.entry_path.as_str()).collect()
    }

    pub(super) fn touched_files(
        &self,
        before: &StatSnapshot,
        after: &StatSnapshot,
    ) -> Vec<&WatchedFile> {
        let mut moved_folders = BTreeSet::new();
        for (index, folder) in self.folders.iter().enumerate() {
            if let Some(old) = before.folders[index]
                && let Some(new) = after.folders[index]
                && new.was_moved_since(old)
            {
                moved_folders.insert(folder.as_path());
            }
        }
        let mut touched = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            let was_moved = !moved_folders.is_empty()
                && file
                    .path
                    .ancestors()
                    .any(|folder| moved_folders.contains(folder));
            if was_moved || before.files[index] != after.files[index] {
                touched.push(file);
            }
        }
        touched
    }

    fn index_stamps(&self) -> Vec<Option<FileStamp>> {
        self.indexes.iter().map(|index| self.stamp(index)).collect()
    }

    fn stamp(&self, path: &Path) -> Option<FileStamp> {
        files::read_stamp(&self.root.join(path))
    }
}

/// Whether a folder is still the same one, or is still absent. Its contents do not matter.
fn is_same_folder(before: Option<FileStamp>, now: Option<FileStamp>) -> bool {
    match (before, now) {
        (Some(before), Some(now)) => !now.was_moved_since(before),
        (None, None) => true,
        _ => false,
    }
}
