//! Remembers the user's checkout as it was last seen, and runs git again only when it has changed.

use std::collections::BTreeSet;

use super::comparison::CheckoutComparer;
use super::expected::ExpectedCommit;
use crate::fingerprint::FileScope;
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::files::ChangeWatcher;
use crate::sys::git::{DiskGap, Snapshot, StatSnapshot, WatchedPaths};

/// How often a folder watcher is set up. Where lanes keep writing in the checkout, setting up
/// another one costs more than it saves.
const MAX_FOLDER_WATCHERS: usize = 4;

pub struct DiskState {
    tracked_paths: WatchedPaths,
    /// These are taken before `snapshot`, so that an edit between the two shows in a refresh.
    stats: StatSnapshot,
    snapshot: Snapshot,
    gaps: Vec<(String, DiskGap)>,
    /// While this has no suspects, the untracked files are still those of `snapshot`.
    folder_watcher: Option<ChangeWatcher>,
    folder_watchers_made: usize,
}

impl DiskState {
    /// Reads the files that matter to any of these lanes.
    pub fn new(expected: &ExpectedCommit, lanes: &[&Lane]) -> Result<Self> {
        let files = expected
            .fingerprints()?
            .files_in(FileScope::Readable, lanes)?;
        let tracked_paths = WatchedPaths::new(&expected.commit, &files)?;
        let stats = tracked_paths.stat_all();
        Ok(Self {
            snapshot: read_checkout(expected, &tracked_paths)?,
            gaps: tracked_paths.gaps(&stats)?,
            folder_watcher: None,
            folder_watchers_made: 0,
            tracked_paths,
            stats,
        })
    }

    /// Compares the disk, as it was last seen, with the commit.
    pub fn comparer<'a>(&'a self, expected: &'a ExpectedCommit) -> Result<CheckoutComparer<'a>> {
        CheckoutComparer::new(expected, &self.snapshot, &self.gaps)
    }

    /// Whether an untracked file has come or gone since the last refresh.
    pub fn has_other_untracked_files(&mut self, expected: &ExpectedCommit) -> Result<bool> {
        if let Some(watcher) = &mut self.folder_watcher
            && watcher.suspects().is_empty()
        {
            return Ok(false);
        }
        self.folder_watcher = None;
        // The watcher starts before git lists the files, so that no change falls between the two.
        let watcher = self.new_folder_watcher()?;
        let mut entries = expected.project.repo.untracked()?;
        entries.extend(self.tracked_paths.untracked_in_submodules()?);
        entries.retain(|entry| !expected.is_evidence(entry));
        let paths: BTreeSet<_> = entries.into_iter().map(|entry| entry.path).collect();
        if paths != untracked_paths(&self.snapshot) {
            return Ok(true);
        }
        self.folder_watcher = watcher;
        Ok(false)
    }

    fn new_folder_watcher(&mut self) -> Result<Option<ChangeWatcher>> {
        if self.folder_watchers_made >= MAX_FOLDER_WATCHERS {
            return Ok(None);
        }
        self.folder_watchers_made += 1;
        let submodules = self.tracked_paths.submodule_commits();
        Ok(Some(self.snapshot.watch_for_untracked_files(submodules)?))
    }

    /// Brings this state up to date. Returns the paths that were written, made or removed, or
    /// `None` if nothing has changed. With `is_outdated`, something is known to have changed.
    pub fn refresh(
        &mut self,
        expected: &ExpectedCommit,
        is_outdated: bool,
    ) -> Result<Option<BTreeSet<String>>> {
        if !is_outdated && self.tracked_paths.is_untouched_since(&mut self.stats) {
            return Ok(None);
        }
        let stats = self.tracked_paths.stat_all();
        let touched = self.tracked_paths.touched_between(&self.stats, &stats);
        if !is_outdated && touched.is_empty() && !stats.index_changed_since(&self.stats) {
            self.stats = stats;
            return Ok(None);
        }

        // All that can fail comes first, so that a failure leaves the old state whole.
        let snapshot = read_checkout(expected, &self.tracked_paths)?;
        let gaps = self.tracked_paths.gaps(&stats)?;

        let mut written = &untracked_paths(&self.snapshot) ^ &untracked_paths(&snapshot);
        written.extend(touched.into_iter().map(str::to_owned));
        self.stats = stats;
        self.snapshot = snapshot;
        self.gaps = gaps;
        self.folder_watcher = None;
        Ok(Some(written))
    }
}

/// Lists what a lane can find in the checkout, which includes untracked files in submodules.
fn read_checkout(expected: &ExpectedCommit, tracked_paths: &WatchedPaths) -> Result<Snapshot> {
    let mut snapshot = Snapshot::of_work_tree(&expected.project.repo)?;
    snapshot.add(tracked_paths.untracked_in_submodules()?);
    snapshot
        .entries
        .retain(|entry| !expected.is_evidence(entry));
    Ok(snapshot)
}

fn untracked_paths(snapshot: &Snapshot) -> BTreeSet<String> {
    let untracked = snapshot.entries.iter().filter(|entry| !entry.is_tracked());
    untracked.map(|entry| entry.path.clone()).collect()
}
