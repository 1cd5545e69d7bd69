//! Finds where the disk falls short of a commit although `git status` reports nothing.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::entry::{FILE, GitEntry};
use super::snapshot::Snapshot;
use super::stat_snapshot::StatSnapshot;
use super::watched_paths::WatchedPaths;
use crate::support::error::Result;

/// No LFS pointer has more bytes than this.
const LFS_POINTER_LIMIT: u64 = 1024;

/// How a script, an ELF file, a Mach-O file and a universal Mach-O file start.
const PROGRAM_MAGIC: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

/// A way in which the disk can fall short of a commit while `git status` is silent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DiskGap {
    /// The file is not on disk, as in a sparse checkout.
    MissingFile,
    /// The submodule is not checked out.
    MissingSubmodule,
    /// An LFS pointer stands in for the content.
    LfsPointer,
    /// A program can be run here but not in a clone, which `core.fileMode = false` hides.
    ExecutableOnlyOnDisk,
    /// A file within the submodule differs from the submodule's commit.
    EditedSubmodule,
}

impl WatchedPaths {
    /// Returns each gap, with the path of the commit's entry that it concerns.
    pub fn gaps(&self, stats: &StatSnapshot) -> Result<Vec<(String, DiskGap)>> {
        // Some file systems call every file executable, which shows in git's own index file.
        let modes_are_real = stats.indexes[0].is_some_and(|index| !index.is_executable());
        let mut gaps = Vec::new();
        for (file, stamp) in self.files.iter().zip(&stats.files) {
            let Some(stamp) = stamp else {
                gaps.push((file.entry_path.clone(), DiskGap::MissingFile));
                continue;
            };
            let may_be_pointer = file.is_in_lfs && stamp.size <= LFS_POINTER_LIMIT;
            let became_executable = modes_are_real && file.mode == FILE && stamp.is_executable();
            if may_be_pointer && is_lfs_pointer(&self.root.join(&file.path)) {
                gaps.push((file.entry_path.clone(), DiskGap::LfsPointer));
            } else if became_executable && is_program(&self.root.join(&file.path)) {
                gaps.push((file.entry_path.clone(), DiskGap::ExecutableOnlyOnDisk));
            }
        }
        for submodule in &self.submodules {
            let gap = match &submodule.commit {
                None => DiskGap::MissingSubmodule,
                Some(commit) if !matches_work_tree(commit)? => DiskGap::EditedSubmodule,
                Some(_) => continue,
            };
            gaps.push((submodule.folder.entry_path.clone(), gap));
        }
        Ok(gaps)
    }
}

/// Whether git finds this commit's files, and no other tracked ones, in the working tree.
fn matches_work_tree(commit: &Snapshot) -> Result<bool> {
    let work_tree = Snapshot::of_work_tree(&commit.repo)?;
    let tracked = work_tree.entries.iter().filter(|entry| entry.is_tracked());
    let committed = commit.entries.iter();
    Ok(tracked
        .map(GitEntry::identity)
        .eq(committed.map(GitEntry::identity)))
}

fn is_lfs_pointer(path: &Path) -> bool {
    let start = first_bytes(path);
    start.starts_with(b"version ") && memchr::memmem::find(&start, b"\noid sha256:").is_some()
}

fn is_program(path: &Path) -> bool {
    let start = first_bytes(path);
    path.extension().is_some_and(|extension| extension == "sh")
        || PROGRAM_MAGIC.iter().any(|magic| start.starts_with(magic))
}

/// An unreadable file counts as empty here, because git reports it when it compares the files.
fn first_bytes(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Ok(file) = File::open(path) {
        let _ = file.take(LFS_POINTER_LIMIT).read_to_end(&mut bytes);
    }
    bytes
}
