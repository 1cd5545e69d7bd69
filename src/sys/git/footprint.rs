//! Where some of a commit's files should be on disk, with those of their submodules. It finds what
//! git does not report: that a file was touched and restored, or was never there.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::entry::{Entry, FILE};
use super::snapshot::Snapshot;
use crate::support::error::Result;
use crate::support::files::tripwires::{Guard, Tripwires};
use crate::support::files::{Stamp, slashed};

/// No LFS pointer is longer.
const POINTER_LIMIT: u64 = 1024;

pub struct WatchedPaths {
    root: PathBuf,
    files: Vec<Spot>,
    /// Those above the files. Moving one leaves no mark on the files within.
    folders: Vec<PathBuf>,
    /// Each with its commit, if it is checked out and git has that.
    submodules: Vec<(Spot, Option<Snapshot>)>,
    /// The repository's index, then those of the submodules.
    indexes: Vec<PathBuf>,
}

struct Spot {
    /// The commit's entry: the file itself, or the outermost submodule that holds it.
    owner: String,
    /// From the root.
    path: PathBuf,
    mode: u32,
    is_in_lfs: bool,
}

/// What the file system says of a footprint at one moment.
pub struct StatSnapshot {
    /// For the folders, then the files. Laid first, so that no change falls between the two.
    wires: Tripwires,
    root: Option<Stamp>,
    files: Vec<Option<Stamp>>,
    folders: Vec<Option<Stamp>>,
    indexes: Vec<Option<Stamp>>,
}

impl StatSnapshot {
    /// Whether git may track other files than it did.
    pub fn has_other_index(&self, before: &Self) -> bool {
        self.indexes != before.indexes
    }
}

/// How the disk can fall short of a commit while `git status` is silent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gap {
    /// As in a sparse checkout.
    Absent,
    Submodule,
    /// An LFS pointer stands in for the content.
    Pointer,
    /// A program can be run here and not in a clone, which `core.fileMode = false` hides.
    Executable,
    /// A file within a submodule differs.
    Edited,
}

impl WatchedPaths {
    pub fn of(commit: &Snapshot, entries: &[&Entry]) -> Result<Self> {
        let mut footprint = Self {
            root: commit.repo.root().to_owned(),
            files: Vec::new(),
            folders: Vec::new(),
            submodules: Vec::new(),
            indexes: Vec::new(),
        };
        footprint.add(commit, entries, None)?;
        let mut parents: Vec<_> = footprint
            .files
            .iter()
            .filter_map(|it| it.path.parent())
            .collect();
        parents.dedup_by_key(|parent| parent.as_os_str());
        let above = parents.into_iter().flat_map(Path::ancestors);
        let folders = above.filter(|folder| !folder.as_os_str().is_empty());
        footprint.folders = BTreeSet::from_iter(folders)
            .into_iter()
            .map(Path::to_owned)
            .collect();
        Ok(footprint)
    }

    fn add(&mut self, commit: &Snapshot, entries: &[&Entry], within: Option<&Spot>) -> Result<()> {
        let repo = &commit.repo;
        self.indexes.push(repo.git_path("index")?);
        let in_lfs = commit.filters(entries)?.into_iter();
        let in_lfs = in_lfs.filter_map(|(entry, filter)| (filter == "lfs").then_some(entry.name()));
        let in_lfs: BTreeSet<_> = in_lfs.collect();
        for entry in entries {
            let spot = Spot {
                owner: within.map_or(&entry.path, |spot| &spot.owner).clone(),
                path: within.map_or(entry.name().into(), |spot| spot.path.join(entry.name())),
                mode: entry.mode,
                is_in_lfs: in_lfs.contains(entry.name()),
            };
            if !entry.is_submodule() {
                self.files.push(spot);
                continue;
            }
            let inner = repo.submodule(entry);
            let inner = inner.and_then(|inner| Snapshot::of_commit(&inner, &entry.id).ok());
            if let Some(inner) = &inner {
                self.add(inner, &Vec::from_iter(&inner.entries), Some(&spot))?;
            }
            self.submodules.push((spot, inner));
        }
        Ok(())
    }

    /// Needs no git process.
    pub fn look(&self) -> StatSnapshot {
        let stamp = |path: &PathBuf| Stamp::of(&self.root.join(path));
        let mut wires = Tripwires::new(&self.root);
        self.folders
            .iter()
            .for_each(|path| wires.lay(&self.root.join(path), Guard::Folder));
        self.files
            .iter()
            .for_each(|spot| wires.lay(&self.root.join(&spot.path), Guard::File));
        StatSnapshot {
            wires,
            root: Stamp::of(&self.root),
            files: self.files.iter().map(|spot| stamp(&spot.path)).collect(),
            folders: self.folders.iter().map(stamp).collect(),
            indexes: self.indexes.iter().map(stamp).collect(),
        }
    }

    /// Whether another look would find nothing touched. It stats only what may have been.
    pub fn is_as_at(&self, look: &mut StatSnapshot) -> bool {
        let stamp = |path: &PathBuf| Stamp::of(&self.root.join(path));
        let has_stayed = |before: Option<Stamp>, now: Option<Stamp>| match before.zip(now) {
            Some((before, now)) => !now.was_moved_since(before),
            None => before == now,
        };
        let is_same = |at: &usize| match at.checked_sub(self.folders.len()) {
            None => has_stayed(look.folders[*at], stamp(&self.folders[*at])),
            Some(at) => look.files[at] == stamp(&self.files[at].path),
        };
        look.wires.unguarded().iter().all(is_same)
            && has_stayed(look.root, Stamp::of(&self.root))
            && self
                .indexes
                .iter()
                .map(stamp)
                .eq(look.indexes.iter().copied())
    }

    /// The commit's entries that were written to between two looks, even if that was undone.
    pub fn touched(&self, before: &StatSnapshot, after: &StatSnapshot) -> BTreeSet<&str> {
        let folders = self
            .folders
            .iter()
            .zip(before.folders.iter().zip(&after.folders));
        let moved = folders.filter_map(|(folder, (before, after))| {
            (*after)?
                .was_moved_since((*before)?)
                .then_some(folder.as_path())
        });
        let moved: BTreeSet<_> = moved.collect();
        let was_moved =
            |spot: &Spot| !moved.is_empty() && spot.path.ancestors().any(|it| moved.contains(it));
        let pairs = self.files.iter().zip(before.files.iter().zip(&after.files));
        let touched = pairs.filter(|(spot, (before, after))| before != after || was_moved(spot));
        touched.map(|(spot, _)| spot.owner.as_str()).collect()
    }

    /// By the path of the commit's entry.
    pub fn gaps(&self, look: &StatSnapshot) -> Result<Vec<(String, Gap)>> {
        // Some file systems call every file executable.
        let has_modes = look.indexes[0].is_some_and(|index| !index.is_executable());
        let mut gaps = Vec::new();
        for (spot, stamp) in self.files.iter().zip(&look.files) {
            let path = || self.root.join(&spot.path);
            let gap = match stamp {
                None => Gap::Absent,
                Some(it) if spot.is_in_lfs && it.size <= POINTER_LIMIT && is_pointer(&path()) => {
                    Gap::Pointer
                }
                Some(it)
                    if has_modes
                        && spot.mode == FILE
                        && it.is_executable()
                        && is_program(&path()) =>
                {
                    Gap::Executable
                }
                Some(_) => continue,
            };
            gaps.push((spot.owner.clone(), gap));
        }
        for (spot, commit) in &self.submodules {
            let gap = match commit {
                None => Gap::Submodule,
                Some(commit) if !commit.is_on_disk()? => Gap::Edited,
                Some(_) => continue,
            };
            gaps.push((spot.owner.clone(), gap));
        }
        Ok(gaps)
    }

    pub fn has_submodules(&self) -> bool {
        !self.submodules.is_empty()
    }

    /// What the submodules neither track nor ignore.
    pub fn untracked_in_submodules(&self) -> Result<BTreeSet<String>> {
        let mut paths = BTreeSet::new();
        for (spot, commit) in &self.submodules {
            let Some(commit) = commit else { continue };
            let inner = commit.repo.untracked()?.into_iter();
            paths.extend(inner.map(|entry| format!("{}/{}", slashed(&spot.path), entry.path)));
        }
        Ok(paths)
    }
}

impl Snapshot {
    /// Whether git finds this commit's files, and no other tracked ones, in the working tree.
    fn is_on_disk(&self) -> Result<bool> {
        let on_disk = Self::of_work_tree(&self.repo)?;
        let tracked = on_disk.entries.iter().filter(|entry| entry.is_tracked());
        Ok(tracked
            .map(Entry::identity)
            .eq(self.entries.iter().map(Entry::identity)))
    }
}

fn beginning(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    // What cannot be read is no pointer and no program; git reports it as it compares.
    let _ = File::open(path).and_then(|file| file.take(POINTER_LIMIT).read_to_end(&mut bytes));
    bytes
}

fn is_pointer(path: &Path) -> bool {
    let text = beginning(path);
    text.starts_with(b"version ") && memchr::memmem::find(&text, b"\noid sha256:").is_some()
}

fn is_program(path: &Path) -> bool {
    const MAGIC: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    let start = beginning(path);
    path.extension().is_some_and(|it| it == "sh") || MAGIC.iter().any(|it| start.starts_with(it))
}
