//! Makes a temporary repository, for work that must leave the user's checkout untouched.

use std::path::Path;
use std::{fs, io};

use super::repo::Repo;
use super::snapshot::Snapshot;
use crate::support::error::{ErrorContext, Remedy, Result};
use crate::support::files;
use crate::sys::process::{Janitor, PrivateFolder};

const FREE_SPACE: &str =
    "free some space, or point TMPDIR (on Windows, TMP) at a folder that you can write to";

/// A repository in a private folder, which is removed when this value is dropped.
pub struct ScratchRepo {
    pub repo: Repo,
    _folder: PrivateFolder,
}

impl ScratchRepo {
    /// Makes an empty repository that can hold the objects of `source`.
    pub fn empty_like(source: &Repo) -> Result<Self> {
        let folder = private_temporary_folder()
            .or_internal(|| "cannot make a temporary folder")
            .remedy(FREE_SPACE)?;
        let repo = Repo::at(folder.path());
        repo.init_like(source)?;
        repo.run(&["config", "core.hooksPath", "/dev/null"])?;
        Ok(Self {
            repo,
            _folder: folder,
        })
    }

    /// Makes a repository that has the snapshot's files on disk, and its commit as HEAD.
    pub fn copy_of(snapshot: &Snapshot) -> Result<Self> {
        let scratch = Self::empty_like(&snapshot.repo)?;
        scratch.repo.borrow_objects(&snapshot.repo)?;
        if snapshot.is_work_tree {
            copy_files(snapshot, scratch.repo.root())
                .or_internal(|| "cannot copy the repository's files")
                .remedy(FREE_SPACE)?;
        }
        // `--mixed` leaves the copied files as they are, and `--hard` writes those of the commit.
        let mode = if snapshot.is_work_tree {
            "--mixed"
        } else {
            "--hard"
        };
        let mut reset = scratch
            .repo
            .command(&["reset", "-q", mode, &snapshot.commit]);
        Repo::run_command(reset.env("GIT_LFS_SKIP_SMUDGE", "1"), &[])?;
        Ok(scratch)
    }

    /// Stores a tree of every file that is on disk now and is not ignored, and returns its id.
    pub fn write_tree(&self) -> Result<String> {
        self.repo.run(&["-c", "core.safecrlf=false", "add", "-A"])?;
        self.repo.run_for_text(&["write-tree"])
    }
}

fn private_temporary_folder() -> io::Result<PrivateFolder> {
    Janitor::start()?.create_folder(&files::real(std::env::temp_dir())?)
}

fn copy_files(work_tree: &Snapshot, destination: &Path) -> io::Result<()> {
    for entry in &work_tree.entries {
        let from = work_tree.repo.root().join(entry.name());
        let to = destination.join(entry.name());
        fs::create_dir_all(to.parent().unwrap_or(&to))?;
        // A submodule is neither of these, and nor is a file that a sparse checkout leaves out.
        if from.is_symlink() {
            files::link(from.read_link()?, to)?;
        } else if from.is_file() {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}

impl Repo {
    /// Makes this folder an empty repository with the hash function of `source`.
    pub(super) fn init_like(&self, source: &Self) -> Result<()> {
        let format = source.run_for_text(&["rev-parse", "--show-object-format"])?;
        let format_option = format!("--object-format={format}");
        self.run(&["init", "-q", "--template=", &format_option])?;
        Ok(())
    }

    /// Lets this repository read every object of `source`, without copying one.
    pub(super) fn borrow_objects(&self, source: &Self) -> Result<()> {
        write_alternates(&self.root().join(".git"), &source.common_git_folder()?)
            .or_internal(|| "cannot write a temporary repository")
            .remedy(FREE_SPACE)
    }
}

fn write_alternates(git_folder: &Path, source_git_folder: &Path) -> io::Result<()> {
    let objects = source_git_folder.join("objects").into_os_string();
    fs::write(
        git_folder.join("objects/info/alternates"),
        objects.as_encoded_bytes(),
    )?;
    // Without the list of a shallow clone's oldest commits, git would look for their parents.
    let shallow_list = source_git_folder.join("shallow");
    if shallow_list.exists() {
        fs::copy(shallow_list, git_folder.join("shallow"))?;
    }
    Ok(())
}
