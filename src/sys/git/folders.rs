//! Watches the folders in which git would notice an untracked file that comes or goes.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::entry::split_fields;
use super::snapshot::Snapshot;
use crate::support::error::Result;
use crate::support::files::{self, ChangeWatcher, WatchKind};

impl Snapshot {
    /// Returns a watcher that has no suspects for as long as git's list of untracked files stays
    /// the same, here and in these submodules.
    pub fn watch_for_untracked_files<'a>(
        &self,
        submodules: impl Iterator<Item = &'a Snapshot>,
    ) -> Result<ChangeWatcher> {
        let mut watcher = ChangeWatcher::new(self.repo.root());
        self.watch_folders(&mut watcher)?;
        for submodule in submodules {
            submodule.watch_folders(&mut watcher)?;
        }
        Ok(watcher)
    }

    /// Each folder is watched before it is read, so that no new subfolder is missed.
    fn watch_folders(&self, watcher: &mut ChangeWatcher) -> Result<()> {
        let root = self.repo.root();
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
            if let Some(folder) = name.strip_suffix(b"/") {
                watch_recursively(watcher, &root.join(files::os_string(folder)));
            }
        }
        Ok(())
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
    let mut walk = WalkDir::new(folder).into_iter();
    while let Some(entry) = walk.next() {
        let Some(entry) = entry.ok().filter(|entry| entry.file_type().is_dir()) else {
            continue;
        };
        // A folder of receipts gains files with every lane, and git sees none of them.
        let rules = entry.path().join(".gitignore");
        if ignores_everything(&rules) {
            watcher.add(&rules, WatchKind::FolderContents);
            watcher.add(entry.path(), WatchKind::Folder);
            walk.skip_current_dir();
        } else {
            watcher.add(entry.path(), WatchKind::FolderContents);
        }
    }
}

fn ignores_everything(gitignore: &Path) -> bool {
    const RULE: &[u8] = b"*\n";
    let metadata = gitignore.symlink_metadata();
    metadata.is_ok_and(|file| file.is_file() && file.len() == RULE.len() as u64)
        && fs::read(gitignore).is_ok_and(|rules| rules == RULE)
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
