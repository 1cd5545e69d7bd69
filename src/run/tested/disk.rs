//! Remembers the user's checkout as it was last seen, and compares it with the commit.

use std::collections::{BTreeSet, HashMap};

use super::dirty_paths::{DirtyCause, DirtyPaths};
use super::expected::ExpectedCommit;
use crate::config::{Glob, RECEIPTS_FOLDER, ShortOrLong};
use crate::fingerprint::Fingerprints;
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::files::ChangeWatcher;
use crate::sys::git::{DiskGap, Snapshot, StatSnapshot, WatchedPaths};

/// How often a folder watcher is set up. Where lanes keep writing in the checkout, setting up
/// another one costs more than it saves.
const MAX_FOLDER_WATCHERS: usize = 4;

pub struct DiskState {
    watched_paths: WatchedPaths,
    /// These are taken before `snapshot`, so that an edit between the two shows in a refresh.
    stats: StatSnapshot,
    pub snapshot: Snapshot,
    gaps: Vec<(String, DiskGap)>,
    /// `snapshot` does not list these files.
    untracked_in_submodules: BTreeSet<String>,
    /// While this has no suspects, the untracked files are still those of `snapshot`.
    folder_watcher: Option<ChangeWatcher>,
    folder_watchers_made: usize,
    /// The result of [`Self::dirty_paths`] by lane id. It is cleared when the disk changes.
    dirty_by_lane: HashMap<String, DirtyPaths>,
}

impl DiskState {
    /// Reads the disk for these lanes. `committed` is [`ExpectedCommit::fingerprints`].
    pub fn new(
        expected: &ExpectedCommit,
        committed: &mut Fingerprints,
        lanes: &[&Lane],
    ) -> Result<Self> {
        let watched_paths = WatchedPaths::new(&expected.commit, &committed.watched_files(lanes)?)?;
        let stats = watched_paths.stat_all();
        let mut disk = Self {
            snapshot: Snapshot::of_work_tree(&expected.project.repo)?,
            gaps: watched_paths.gaps(&stats)?,
            untracked_in_submodules: watched_paths.untracked_in_submodules()?,
            folder_watcher: None,
            folder_watchers_made: 0,
            dirty_by_lane: HashMap::new(),
            watched_paths,
            stats,
        };
        disk.compare_with_commit(expected, committed, lanes)?;
        Ok(disk)
    }

    /// Returns the untracked files that have come or gone since `snapshot` was taken.
    pub fn untracked_changes(&mut self, expected: &ExpectedCommit) -> Result<BTreeSet<String>> {
        if let Some(watcher) = &mut self.folder_watcher
            && watcher.suspects().is_empty()
        {
            return Ok(BTreeSet::new());
        }
        self.folder_watcher = None;
        // The watcher starts before git lists the files, so that no change falls between the two.
        let watcher = self.new_folder_watcher()?;
        let mut untracked_now = self.watched_paths.untracked_in_submodules()?;
        for entry in expected.project.repo.untracked()? {
            untracked_now.insert(entry.path);
        }
        let changes = self.came_or_went(&untracked_now);
        if changes.is_empty() {
            self.folder_watcher = watcher;
        }
        Ok(changes)
    }

    fn new_folder_watcher(&mut self) -> Result<Option<ChangeWatcher>> {
        // A folder watcher does not cover submodules.
        if self.folder_watchers_made >= MAX_FOLDER_WATCHERS || self.watched_paths.has_submodules() {
            return Ok(None);
        }
        self.folder_watchers_made += 1;
        let watcher = self.snapshot.watch_for_untracked_files(RECEIPTS_FOLDER)?;
        Ok(Some(watcher))
    }

    /// Returns the paths that are either in `other` or known as untracked, but not both.
    fn came_or_went(&self, other: &BTreeSet<String>) -> BTreeSet<String> {
        self.known_untracked()
            .symmetric_difference(other)
            .cloned()
            .collect()
    }

    fn known_untracked(&self) -> BTreeSet<String> {
        let mut paths = self.untracked_in_submodules.clone();
        for entry in &self.snapshot.entries {
            if !entry.is_tracked() {
                paths.insert(entry.path.clone());
            }
        }
        paths
    }

    /// Brings this state up to date, and runs git only if something has changed. `written` holds
    /// the paths that are already known to have been written, and gains those that are found here.
    pub fn refresh(
        &mut self,
        expected: &ExpectedCommit,
        written: &mut BTreeSet<String>,
    ) -> Result<()> {
        if written.is_empty() && self.watched_paths.is_untouched_since(&mut self.stats) {
            return Ok(());
        }
        let stats = self.watched_paths.stat_all();
        let touched = self.watched_paths.touched_between(&self.stats, &stats);
        written.extend(touched.into_iter().map(str::to_owned));
        if written.is_empty() && !stats.index_changed_since(&self.stats) {
            self.stats = stats;
            return Ok(());
        }

        // All that can fail comes first, so that a failure leaves the old state whole.
        let snapshot = Snapshot::of_work_tree(&expected.project.repo)?;
        let untracked_in_submodules = self.watched_paths.untracked_in_submodules()?;
        let gaps = self.watched_paths.gaps(&stats)?;

        let untracked_before = self.known_untracked();
        self.stats = stats;
        self.snapshot = snapshot;
        self.gaps = gaps;
        self.untracked_in_submodules = untracked_in_submodules;
        self.folder_watcher = None;
        self.dirty_by_lane.clear();
        written.extend(self.came_or_went(&untracked_before));
        Ok(())
    }

    /// Returns the lane's watched paths at which the disk, as last seen, differs from the commit.
    pub fn dirty_paths(&mut self, expected: &ExpectedCommit, lane: &Lane) -> Result<DirtyPaths> {
        if !self.dirty_by_lane.contains_key(&lane.id) {
            self.compare_with_commit(expected, &mut expected.fingerprints()?, &[lane])?;
        }
        Ok(self.dirty_by_lane[&lane.id].clone())
    }

    /// Fills `dirty_by_lane` for these lanes.
    fn compare_with_commit(
        &mut self,
        expected: &ExpectedCommit,
        committed: &mut Fingerprints,
        lanes: &[&Lane],
    ) -> Result<()> {
        let is_clean = self.snapshot.entries == expected.commit.entries;
        let mut on_disk = Fingerprints::new(&expected.project.runbook, &self.snapshot)?;
        for lane in lanes {
            let mut dirty = DirtyPaths::default();
            if !is_clean {
                dirty.add(
                    DirtyCause::Uncommitted,
                    on_disk.changed_files(committed, lane)?.iter(),
                );
            }
            if !self.gaps.is_empty() || !self.untracked_in_submodules.is_empty() {
                let files = committed.watched_files(&[lane])?;
                let watched: BTreeSet<_> = files.iter().map(|entry| &entry.path).collect();
                for (path, gap) in &self.gaps {
                    if watched.contains(path) {
                        dirty.add(DirtyCause::Gap(*gap), [path]);
                    }
                }
                let untracked = matching_lane_globs(lane, &self.untracked_in_submodules);
                dirty.add(DirtyCause::Uncommitted, untracked);
            }
            self.dirty_by_lane.insert(lane.id.clone(), dirty);
        }
        Ok(())
    }

    /// Returns those of `paths` that the lane watches, or would watch if they were still there.
    pub fn watched_among(
        &mut self,
        expected: &ExpectedCommit,
        lane: &Lane,
        paths: &BTreeSet<String>,
    ) -> Result<Vec<String>> {
        let committed_files = expected.fingerprints()?.watched_files(&[lane])?;
        let dirty = self.dirty_paths(expected, lane)?;
        let mut watched: Vec<_> = committed_files
            .iter()
            .map(|entry| &entry.path)
            .chain(dirty.paths())
            .filter(|path| paths.contains(*path))
            .cloned()
            .collect();
        // A file that came and went is in no snapshot, so only the lane's globs can name it.
        let not_in_commit = paths
            .iter()
            .filter(|path| expected.commit.get(path).is_none());
        watched.extend(matching_lane_globs(lane, not_in_commit));
        Ok(watched)
    }
}

/// Returns the paths that the lane's `watch` or its fixtures name, and that its `ignore` does not.
fn matching_lane_globs<'p>(
    lane: &Lane,
    paths: impl IntoIterator<Item = &'p String>,
) -> Vec<String> {
    let settings = &lane.settings;
    let fixture_patterns = settings.fixtures().map(|(_, path)| globset::escape(path));
    let watched: Vec<_> = settings
        .watch
        .iter()
        .cloned()
        .chain(fixture_patterns)
        .filter_map(|pattern| Glob::new(&pattern).ok())
        .collect();
    let ignored: Vec<_> = settings
        .ignore
        .iter()
        .filter_map(|rule| match rule {
            ShortOrLong::Short(pattern) => Glob::new(pattern).ok(),
            // The long form ignores only a part of a file.
            ShortOrLong::Long(_) => None,
        })
        .collect();
    paths
        .into_iter()
        .filter(|path| any_covers(&watched, path) && !any_covers(&ignored, path))
        .cloned()
        .collect()
}

fn any_covers(globs: &[Glob], path: &str) -> bool {
    globs.iter().any(|glob| glob.covers(path))
}
