//! Lists where some of a commit's files should be on disk, with the files of their submodules.
//!
//! The list serves to find what git does not report: that a file was touched and restored
//! (`stat_snapshot.rs`), or was never there (`gaps.rs`).

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::entry::GitEntry;
use super::folders::folders_above;
use super::snapshot::Snapshot;
use crate::support::error::Result;
use crate::support::files::slashed;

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
    pub is_in_lfs: bool,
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
                is_in_lfs: in_lfs.contains(entry.name()),
            };
            if let Some(folder) = submodule_folder {
                file.entry_path = folder.entry_path.clone();
                file.path = folder.path.join(entry.name());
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

    pub fn has_submodules(&self) -> bool {
        !self.submodules.is_empty()
    }

    /// Lists the files that the submodules neither track nor ignore.
    pub fn untracked_in_submodules(&self) -> Result<BTreeSet<String>> {
        let mut paths = BTreeSet::new();
        for submodule in &self.submodules {
            let Some(commit) = &submodule.commit else {
                continue;
            };
            let folder = slashed(&submodule.folder.path);
            for entry in commit.repo.untracked()? {
                paths.insert(format!("{folder}/{}", entry.path));
            }
        }
        Ok(paths)
    }
}
