//! Tells the files that a check may read from those that an earlier run left behind.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::files::FoundFile;
use crate::config::Step;
use crate::evidence::produced::digest_file;
use crate::lanes::{Lane, ProducedFile};
use crate::support::files;
use crate::sys::git::Repo;

/// The longest wait for the file clock, in milliseconds. Some file systems count in steps of 2 s.
const FILE_CLOCK_WAIT: usize = 2000;
/// How many paths one git command is asked about, so that its command line stays short.
const PATHS_PER_COMMAND: usize = 50;

/// Knows where a file that a trial finds has come from.
#[derive(Debug, Clone)]
pub struct FileOrigin {
    /// This time is after that of every earlier file, and before that of any file the trial writes.
    started_at: SystemTime,
    /// All in this folder was made for the trial: its checkout, its fixtures and its scratch data.
    private_folder: PathBuf,
    /// The user's checkout.
    repo: Repo,
    /// The files that needed lanes have produced.
    produced: Arc<[ProducedFile]>,
}

/// The files that a glob matched, by whether a check may read them.
#[derive(Debug, Default)]
pub struct SortedFiles {
    /// The files that git tracks, that this trial wrote, or that a needed lane produced.
    pub current: Vec<FoundFile>,
    pub left_over: Vec<FoundFile>,
}

impl FileOrigin {
    /// Call this when the trial's folders are ready, and before its first command.
    pub fn at_trial_start(lane: &Lane, private_folder: &Path, repo: &Repo) -> Self {
        let started_at = SystemTime::now();
        if reads_files(lane) {
            // Without the wait a new file may look left over, which fails its check.
            let _ = wait_for_file_clock(started_at, private_folder);
        }
        Self {
            started_at,
            private_folder: private_folder.to_owned(),
            repo: repo.clone(),
            produced: Arc::default(),
        }
    }

    /// Lets checks read a file with the bytes of one of these, wherever it lies.
    pub fn accept_produced(&mut self, files: &[ProducedFile]) {
        self.produced = files.into();
    }

    /// Whether the file, or the file that this link leads to, was written since the trial started.
    pub fn was_written(&self, path: &Path) -> bool {
        [path.symlink_metadata(), path.metadata()]
            .iter()
            .flatten()
            .any(|metadata| is_newer_than(metadata, self.started_at))
    }

    pub fn sort(&self, found: Vec<FoundFile>) -> io::Result<SortedFiles> {
        let mut old_paths = Vec::new();
        for file in &found {
            old_paths.push(self.real_path_if_old(&file.path));
        }
        let tracked = self.tracked_among(old_paths.iter().flatten())?;

        let mut sorted = SortedFiles::default();
        for (file, old_path) in found.into_iter().zip(old_paths) {
            match old_path {
                Some(path) if !tracked.contains(&path) && !self.is_produced(&path) => {
                    sorted.left_over.push(file)
                }
                _ => sorted.current.push(file),
            }
        }
        Ok(sorted)
    }

    fn is_produced(&self, path: &Path) -> bool {
        let size = path.metadata().map(|metadata| metadata.len()).ok();
        // Comparing the sizes first spares most files the digest.
        self.produced.iter().any(|file| Some(file.size) == size)
            && digest_file(path)
                .is_ok_and(|sha256| self.produced.iter().any(|file| file.sha256 == sha256))
    }

    /// Returns the path without links, unless the file was made by the trial or for it.
    fn real_path_if_old(&self, path: &Path) -> Option<PathBuf> {
        // A broken link has no real path. It is kept, so that reading it fails.
        let real_path = files::real(path).ok()?;
        if real_path.starts_with(&self.private_folder) || self.was_written(path) {
            return None;
        }
        Some(real_path)
    }

    fn tracked_among<'p>(
        &self,
        real_paths: impl Iterator<Item = &'p PathBuf>,
    ) -> io::Result<HashSet<PathBuf>> {
        let root = files::real(self.repo.root())?;
        let names: Vec<_> = real_paths
            .filter_map(|path| path.strip_prefix(&root).ok())
            .collect();
        let mut tracked = HashSet::new();
        for some_names in names.chunks(PATHS_PER_COMMAND) {
            let mut command = self
                .repo
                .command(&["ls-files", "-z", "--recurse-submodules", "--"]);
            let listing = Repo::run_command(command.args(some_names), &[])
                .map_err(|error| io::Error::other(error.to_string()))?;
            for name in listing.split(|byte| *byte == 0) {
                tracked.insert(root.join(files::os_string(name)));
            }
        }
        Ok(tracked)
    }
}

fn reads_files(lane: &Lane) -> bool {
    let mut globs = lane.steps.iter().flat_map(Step::file_globs);
    lane.is_producer() || globs.next().is_some()
}

/// Waits until a write gets a later time than `time`. File times come from a clock that lags.
fn wait_for_file_clock(time: SystemTime, folder: &Path) -> io::Result<()> {
    let mut probe = files::create_unnamed(folder)?;
    for _ in 0..FILE_CLOCK_WAIT {
        probe.write_all(b".")?;
        if probe.metadata()?.modified()? > time {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// The time of the last write alone would mislead: an unpacked file has an old one, and a file from
/// a machine with a wrong clock has one in the future. Moving a file, or `chmod`, is no write.
fn is_newer_than(metadata: &Metadata, time: SystemTime) -> bool {
    let was_created = metadata.created().is_ok_and(|created| created > time);
    let was_modified = metadata.modified().is_ok_and(|modified| modified > time);
    (was_created || was_modified) && files::was_touched_after(metadata, time)
}
