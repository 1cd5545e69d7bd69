//! Watches the folders in which git would notice an untracked file that comes or goes.

use std::collections::BTreeSet;
use std::path::Path;

use walkdir::WalkDir;

use super::entry::split_fields;
use super::snapshot::Snapshot;
use crate::support::error::Result;
use crate::support::files::{self, ChangeWatcher, WatchKind};

impl Snapshot {
    /// Returns a watcher that has no suspects for as long as git's list of untracked files stays
    /// the same. It does not cover submodules, or the untracked folder `skipped_folder`.
    pub fn watch_for_untracked_files(&self, skipped_folder: &str) -> Result<ChangeWatcher> {
        let root = self.repo.root();
        // Each folder is watched before it is read, so that no new subfolder is missed.
        let mut watcher = ChangeWatcher::new(root);
        let tracked_folders = self
            .tracked_folders()
            .into_iter()
            .map(|folder| root.join(folder));
        // `info` holds `exclude`, which decides what is ignored.
        for folder in tracked_folders.chain([self.repo.git_path("info")?]) {
            if folder.is_dir() {
                watcher.add(&folder, WatchKind::FolderContents);
            }
        }

        // With `--directory`, git names a wholly untracked folder once, with a `/` at the end.
        let args = [
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--directory",
        ];
        for name in split_fields(&self.repo.run(&args)?) {
            if let Some(folder) = name.strip_suffix(b"/")
                && folder != skipped_folder.as_bytes()
            {
                watch_recursively(&mut watcher, &root.join(files::os_string(folder)));
            }
        }
        Ok(watcher)
    }

    /// Returns the root, as an empty path, and every folder above a tracked file.
    fn tracked_folders(&self) -> BTreeSet<&Path> {
        let tracked = self.entries.iter().filter(|entry| entry.is_tracked());
        let mut folders = folders_above(tracked.map(|entry| entry.name()));
        folders.insert(Path::new(""));
        folders
    }
}

fn watch_recursively(watcher: &mut ChangeWatcher, folder: &Path) {
    for entry in WalkDir::new(folder).into_iter().flatten() {
        if entry.file_type().is_dir() {
            watcher.add(entry.path(), WatchKind::FolderContents);
        }
    }
}

/// Returns every folder above these relative paths, except for the root.
pub(super) fn folders_above<'a>(paths: impl Iterator<Item = &'a Path>) -> BTreeSet<&'a Path> {
    let mut parents: Vec<_> = paths.filter_map(Path::parent).collect();
    // Neighbours mostly share their parent, and this is far cheaper than a lookup in the set.
    parents.dedup_by_key(|parent| parent.as_os_str());
    parents
        .into_iter()
        .flat_map(Path::ancestors)
        .filter(|folder| !folder.as_os_str().is_empty())
        .collect()
}
