//! Lists where some of a commit's files should be on disk, with the files of their submodules.
//!
//! The list serves to find what git does not report: that a file was touched and restored
//! (`stat_snapshot.rs`), or was never there (`gaps.rs`).

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::entry::GitEntry;
use super::folders::folders_above;
use super::snapshot::Snapshot;
use crate::support::error::Result;

pub struct WatchedPaths {
    pub(super) root: PathBuf,
    pub(super) files: Vec<WatchedFile>,
    /// The folders above the files. Moving one of them leaves no mark on the files within.
    pub(super) folders: Vec<PathBuf>,
    pub(super) submodules: Vec<WatchedSubmodule>,
    /// The repository's own index file, and then those of the submodules.
    pub(super) indexes: Vec<PathBuf>,
}

pub(super) struct WatchedFile {
    /// The path of the commit's entry: the file itself, or the outermost submodule that holds it.
    pub entry_path: String,
    /// The path on disk, from the root of the outermost repository.
    pub path: PathBuf,
    pub mode: u32,
    pub id: String,
    pub is_in_lfs: bool,
}

impl WatchedFile {
    /// Returns the file as an entry of the outermost repository, even if it lies in a submodule.
    pub fn to_entry(&self) -> GitEntry {
        GitEntry::new(
            self.path.as_os_str().as_encoded_bytes(),
            self.mode,
            &self.id,
        )
    }
}

pub(super) struct WatchedSubmodule {
    pub folder: WatchedFile,
    /// The commit that it should hold. `None` if it is not checked out, or lacks that commit.
    pub commit: Option<Snapshot>,
}

impl WatchedPaths {
    /// Lists the paths of `entries`, which belong to `commit`.
    pub fn new(commit: &Snapshot, entries: &[&GitEntry]) -> Result<Self> {
        let mut paths = Self {
            root: commit.repo.root().to_owned(),
            files: Vec::new(),
            folders: Vec::new(),
            submodules: Vec::new(),
            indexes: Vec::new(),
        };
        paths.add_repository(commit, entries, None)?;
        let folders = folders_above(paths.files.iter().map(|file| file.path.as_path()));
        paths.folders = folders.into_iter().map(PathBuf::from).collect();
        Ok(paths)
    }

    /// Adds the entries of the outermost repository, or of the submodule at `submodule_folder`.
    fn add_repository(
        &mut self,
        commit: &Snapshot,
        entries: &[&GitEntry],
        submodule_folder: Option<&WatchedFile>,
    ) -> Result<()> {
        self.indexes.push(commit.repo.git_path("index")?);
        let in_lfs: BTreeSet<_> = commit
            .filters(entries)?
            .into_iter()
            .filter(|(_, filter)| filter == "lfs")
            .map(|(entry, _)| entry.name())
            .collect();
        for entry in entries {
            let mut file = WatchedFile {
                entry_path: entry.path.clone(),
                path: entry.name().to_owned(),
                mode: entry.mode,
                id: entry.id.clone(),
                is_in_lfs: in_lfs.contains(entry.name()),
            };
            if let Some(folder) = submodule_folder {
                file.entry_path = folder.entry_path.clone();
                file.path = join_with_slash(&folder.path, entry.name());
            }
            if entry.is_submodule() {
                self.add_submodule(file, commit.submodule_commit(entry))?;
            } else {
                self.files.push(file);
            }
        }
        Ok(())
    }

    fn add_submodule(&mut self, folder: WatchedFile, commit: Option<Snapshot>) -> Result<()> {
        if let Some(commit) = &commit {
            let entries: Vec<_> = commit.entries.iter().collect();
            self.add_repository(commit, &entries, Some(&folder))?;
        }
        self.submodules.push(WatchedSubmodule { folder, commit });
        Ok(())
    }

    /// Returns the commit of each submodule that is checked out.
    pub fn submodule_commits(&self) -> impl Iterator<Item = &Snapshot> {
        self.submodules
            .iter()
            .filter_map(|submodule| submodule.commit.as_ref())
    }

    /// Lists the files that the submodules neither track nor ignore, with their paths from the root.
    pub fn untracked_in_submodules(&self) -> Result<Vec<GitEntry>> {
        let mut entries = Vec::new();
        for submodule in &self.submodules {
            let Some(commit) = &submodule.commit else {
                continue;
            };
            for entry in commit.repo.untracked()? {
                let path = join_with_slash(&submodule.folder.path, entry.name());
                entries.push(GitEntry::untracked(path.as_os_str().as_encoded_bytes()));
            }
        }
        Ok(entries)
    }
}

/// Git spells a path with `/` on every system.
fn join_with_slash(folder: &Path, name: &Path) -> PathBuf {
    let mut path = folder.as_os_str().to_owned();
    path.push("/");
    path.push(name);
    path.into()
}
