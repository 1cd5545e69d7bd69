//! Tells which of many paths may have changed, so that the others need no second stat.
//!
//! A stat of 20,000 files takes about five times as long as a trivial lane, and pretag checks the
//! files twice for each lane.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::events::{self, EventQueue};
use super::watch_kind::WatchKind;

/// Watches paths, which it numbers from zero in the order in which they are added.
///
/// A path becomes a *suspect* at its first event, and stays one. A path that cannot be watched is a
/// suspect from the start, so the caller needs no special case for a system without inotify.
pub struct ChangeWatcher {
    /// `None` where the system cannot promise to report every change.
    queue: Option<EventQueue>,
    /// The number of each watched path, by the id of its watch.
    watched: HashMap<i32, usize>,
    suspects: BTreeSet<usize>,
}

impl ChangeWatcher {
    /// Makes a watcher for paths below `root`.
    pub fn new(root: &Path) -> Self {
        Self {
            queue: EventQueue::open(root),
            watched: HashMap::new(),
            suspects: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, path: &Path, kind: WatchKind) {
        let number = self.watched.len() + self.suspects.len();
        // A folder may be the mount point of a file system that other machines write to.
        if self.queue.is_some() && kind != WatchKind::File && events::is_remote(path) {
            self.queue = None;
        }
        let watch_id = self
            .queue
            .as_mut()
            .and_then(|queue| queue.watch(path, kind));
        let Some(watch_id) = watch_id else {
            self.suspects.insert(number);
            return;
        };
        // Two hard links to one file share a watch, which can stand for only one of them.
        if let Some(other_link) = self.watched.insert(watch_id, number) {
            self.suspects.insert(other_link);
        }
    }

    /// Returns the numbers of the paths that may have changed since they were added.
    pub fn suspects(&mut self) -> &BTreeSet<usize> {
        match self.queue.as_ref().and_then(EventQueue::fired_watches) {
            Some(watch_ids) => {
                let numbers = watch_ids.iter().filter_map(|id| self.watched.remove(id));
                self.suspects.extend(numbers);
            }
            // Events may have been missed, so no path is known to be unchanged.
            None => {
                let numbers = self.watched.drain().map(|(_, number)| number);
                self.suspects.extend(numbers);
            }
        }
        &self.suspects
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn every_way_of_changing_a_file_makes_it_a_suspect() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let files = ["written", "linked", "replaced", "moved", "twin", "still"];
        for name in files {
            fs::write(root.join(name), "one").unwrap();
        }
        fs::hard_link(root.join("twin"), root.join("other twin")).unwrap();
        fs::create_dir(root.join("folder")).unwrap();
        let mut watcher = ChangeWatcher::new(root);
        watcher.add(root, WatchKind::FolderContents);
        watcher.add(&root.join("folder"), WatchKind::Folder);
        for name in ["absent", "other twin"].into_iter().chain(files) {
            watcher.add(&root.join(name), WatchKind::File);
        }

        fs::write(root.join("written"), "two").unwrap();
        fs::hard_link(root.join("linked"), root.join("link")).unwrap();
        fs::write(root.join("link"), "two").unwrap();
        fs::rename(root.join("moved"), root.join("replaced")).unwrap();
        fs::write(root.join("twin"), "two").unwrap();
        fs::rename(root.join("folder"), root.join("elsewhere")).unwrap();

        // Only the last path, `still`, is unchanged, and only inotify can tell.
        let expected = if watcher.queue.is_some() { 0..9 } else { 0..10 };
        assert_eq!(*watcher.suspects(), expected.collect());
    }
}
