//! Keeps the files of each lane's newest passes in git's own folder, which all work trees share and
//! `git clean` never touches.
//!
//! The files of one pass are a *set*. A file lies at `LANE/SET/DIGEST/NAME`, so that a file with
//! other bytes can be told from one that was changed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use chrono::Utc;

use super::digesting::{copy_regular_file, write_and_digest};
use crate::evidence::receipt::{digest, random_id};
use crate::lanes::ProducedFile;
use crate::support::error::Result;
use crate::support::files;
use crate::sys::git::Repo;

const STORE_FOLDER: &str = "pretag/produced";
/// How many sets are kept for each lane.
const KEPT_SETS: usize = 5;

#[derive(Clone)]
pub struct ProducedStore {
    folder: PathBuf,
}

/// A file that has been copied into a set which is not in the store yet.
pub struct StagedFile {
    pub path: PathBuf,
    pub sha256: String,
    pub size: u64,
}

impl ProducedStore {
    pub fn of(repo: &Repo) -> Result<Self> {
        Ok(Self::at(repo.common_git_folder()?.join(STORE_FOLDER)))
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Returns the folder in which a new set must be put together, and makes it if need be.
    pub fn staging_area(&self) -> io::Result<PathBuf> {
        let area = self.folder.join(".staging");
        fs::create_dir_all(&area)?;
        Ok(area)
    }

    /// Moves a finished set into the store, removes the lane's oldest, and returns the new place.
    pub fn keep(&self, lane: &str, staged_set: &Path) -> io::Result<PathBuf> {
        let lane_folder = self.folder.join(format!("{:.12}", digest(lane.as_bytes())));
        fs::create_dir_all(&lane_folder)?;
        let earlier_sets = subfolders(&lane_folder);
        let time = Utc::now().format("%Y%m%dT%H%M%S%3f");
        let set = lane_folder.join(format!("{time}-{}", random_id()));
        files::rename(staged_set, &set)?;
        for old_set in earlier_sets.iter().rev().skip(KEPT_SETS - 1) {
            // A set that cannot be removed now only takes room until the next try.
            let _ = files::remove_all(old_set);
        }
        Ok(set)
    }

    /// The folder of every set. All lanes are included, since a gate may have been renamed.
    pub(super) fn sets(&self) -> Vec<PathBuf> {
        let lane_folders = subfolders(&self.folder);
        lane_folders
            .iter()
            .flat_map(|folder| subfolders(folder))
            .collect()
    }

    /// Where a set has this file, if it has it.
    pub fn path_in(set: &Path, file: &ProducedFile) -> PathBuf {
        path_in_set(set, &file.sha256, &file.name)
    }
}

/// Copies a lane's file into a set, under the digest that it turns out to have.
pub fn stage_file(from: &Path, name: &str, set: &Path) -> io::Result<StagedFile> {
    let draft = set.join("draft");
    let sha256 = write_and_digest(File::create(&draft)?, |to| copy_regular_file(from, to))?;
    let path = path_in_set(set, &sha256, name);
    fs::create_dir_all(path.parent().unwrap_or(set))?;
    files::rename(&draft, &path)?;
    Ok(StagedFile {
        size: path.metadata()?.len(),
        path,
        sha256,
    })
}

fn path_in_set(set: &Path, sha256: &str, name: &str) -> PathBuf {
    let last_name = name.rsplit('/').next().unwrap_or(name);
    set.join(format!("{sha256:.16}")).join(last_name)
}

/// The folders in this one that are not hidden, sorted by name.
fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries
        .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
        .map(|entry| entry.path())
        .collect();
    folders.sort();
    folders
}
